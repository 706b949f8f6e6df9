"""Each twin loss against a generic solver of its primal. A is a class's rows and B the others'."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, cholesky
from scipy.optimize import minimize, nnls
from sklearn.neighbors import kneighbors_graph
from sklearn.svm import LinearSVC

from automl_elm.elm import methods
from automl_elm.elm.job import Rows
from automl_elm.elm.solvers.twin.classes import solve_planes
from automl_elm.elm.solvers.twin.neighbours import fuzzy_scores
from automl_elm.elm.solvers.twin.qp import Programme, solve_programme
from tests.elm.problems import classes, job_of, layer_of, numbers, primal, recipe_of, ridge

ROWS, COST, PUSH = classes(45, 3), 2.0, 1.5
LAYER = layer_of(ROWS.x, L=6)
H, PENALTY, ZERO = LAYER(ROWS.x), np.eye(7) / COST, (0.0, 0.0)
A, B = H[ROWS.labels == 0], H[ROWS.labels != 0]
Q, COSTS = A.T @ A + PENALTY, np.full(len(B), PUSH)


def planes(loss, rows=ROWS, **fields):
    job = job_of(
        rows, solver="twin", **{"plane_loss": loss, "C": COST, "push": PUSH, "tol": 1e-10, **fields}
    )
    return next(solve_planes(job, LAYER))


def plane(loss, **fields):
    return planes(loss, **fields)[:, 0]


def assert_close(got, wanted, tolerance=1e-4):
    assert_allclose(got, wanted, atol=tolerance)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_hinge_plane_solves_its_weighted_primal(n_classes):
    rows = classes(45, n_classes, weighted=True)
    h, weights = LAYER(rows.x), rows.weights
    for label, beta in enumerate(planes("hinge", rows).T):
        own = rows.labels == label
        closeness = h[own].T * weights[own] @ h[own] + PENALTY
        assert_close(beta, primal(closeness, PUSH * weights[~own], (h[~own], 1), ZERO))


def test_a_hinge_plane_is_a_linear_svm_on_whitened_rows():
    root = cholesky(Q)
    whitened = B @ np.linalg.inv(root)
    svm = LinearSVC(loss="hinge", C=PUSH / 2, fit_intercept=False, tol=1e-9, max_iter=10**6)
    svm.fit(np.r_[-whitened, whitened], np.repeat([1, -1], len(B)))
    assert_close(root @ plane("hinge"), svm.coef_[0])


def test_a_least_squares_plane_is_weighted_ridge():
    is_other = ROWS.labels != 0
    wanted = ridge(H, -1.0 * is_other[:, None], COST, np.where(is_other, PUSH, 1))
    assert_close(plane("squares"), wanted[:, 0], 1e-9)


def test_with_equal_costs_least_squares_planes_are_the_regularised_elm():
    assert_close(planes("squares", push=1.0), ridge(H, np.eye(3)[ROWS.labels] - 1, COST), 1e-9)


def test_two_least_squares_planes_without_a_penalty_sum_to_minus_one():
    assert_close((H @ planes("squares", classes(), push=1.0, C=1e12)).sum(axis=1), -1, 1e-7)


@pytest.mark.parametrize("push", [0.01, 1.5, 1e3])
def test_a_squared_hinge_plane_solves_the_non_negative_dual(push):
    root = cholesky(B @ np.linalg.solve(Q, B.T) + np.eye(len(B)) / push)
    alpha = nnls(root, np.linalg.solve(root.T, np.ones(len(B))))[0]
    beta = plane("squared_hinge", push=push)
    assert_close(beta, -np.linalg.solve(Q, B.T @ alpha))
    assert_close((1 + B @ beta).clip(0), alpha / push)


def test_the_programme_rounds_a_corner_into_hubers_loss():
    targets = ROWS.x[:, 0] ** 3
    programme = Programme(PENALTY, H, targets, np.full(len(H), 0.5), low=-0.5, delta=1.0)

    def objective(beta):
        sizes = np.abs(targets - H @ beta)
        return np.where(sizes < 0.5, sizes**2, sizes - 0.25).sum() / 2 + beta @ PENALTY @ beta / 2

    assert_close(
        solve_programme(programme, job_of(ROWS, solver="twin", tol=1e-10)),
        minimize(objective, A[0]).x,
    )


@pytest.mark.parametrize(("tau", "epsilon"), [(0.4, 0.2), (1.0, 0.0), (0.0, 0.3), (0.0, 0.0)])
def test_pinball_plane(tau, epsilon):
    wanted = primal(Q, COSTS, (B, 1 - epsilon), (-tau * B, -tau - epsilon), ZERO)
    assert_close(plane("pinball", tau=tau, epsilon=epsilon), wanted)


def test_margin_distribution_plane():
    spread = 0.3 * len(B) * np.cov(B.T, bias=True)
    wanted = primal(Q + spread, COSTS, (B, 1), ZERO, q=0.2 * B.sum(axis=0))
    assert_close(plane("hinge", margin_variance=0.3, margin_mean=0.2), wanted)


def test_fuzzy_plane_weighs_the_hinge_by_the_scores():
    scores = fuzzy_scores(H, ROWS.labels, lambda: None)
    wanted = primal(Q, PUSH * scores[ROWS.labels != 0], (B, 1), ZERO)
    assert_close(plane("hinge", fuzzy=True), wanted)


@pytest.mark.parametrize("nu", [0.5, 0.8])
def test_projection_plane_and_its_share_of_violators(nu):
    own, others = (side[:, 1:] - A[:, 1:].mean(axis=0) for side in (A, B))
    closeness = block_diag(own.T @ own + PENALTY[1:, 1:], 0)
    pieces, q = [(np.c_[others, np.ones(len(B))], 0), ZERO], np.r_[np.zeros(6), -nu * len(B)]
    direction = primal(closeness, np.ones(len(B)), *pieces, q=q)[:-1]
    values = B @ plane("projection", nu=nu)
    assert np.abs(values).max() > 0.1
    assert_close(values, others @ direction)


def test_moments_plane_maximises_the_worst_case_probability():
    apart, spread = (
        (A.mean(axis=0) - B.mean(axis=0))[1:],
        (np.cov(A.T, bias=True) + PENALTY)[1:, 1:],
    )

    def minus_kappa(w):
        return -(apart @ w) / np.sqrt(w @ spread @ w)

    beta = plane("moments")
    assert_close(minus_kappa(beta[1:]), minimize(minus_kappa, apart).fun, 1e-7)
    assert_close([(A @ beta).mean(), (B @ beta).mean()], [0, -1], 1e-9)


@pytest.mark.parametrize("smoothness", [0.0, 3.0])
def test_parametric_plane_with_a_graph_over_unlabelled_rows_too(smoothness):
    is_labelled = np.arange(len(H)) < 30
    distances = kneighbors_graph(ROWS.x, 10, mode="distance")
    distances.data = np.exp(-(distances.data**2) / (2 * np.mean(distances.data**2)))
    edges = (distances + distances.T).toarray() / 2
    penalty = PENALTY + smoothness * H.T @ (np.diag(edges.sum(axis=1)) - edges) @ H / len(H)
    own, others = H[is_labelled & (ROWS.labels == 0)], H[is_labelled & (ROWS.labels != 0)]
    q = PUSH * 0.7 * others.mean(axis=0)
    wanted = primal(penalty, np.full(len(own), PUSH / len(own)), (-own, 0), ZERO, q=q)
    rows = replace(ROWS, weights=is_labelled * 1.0)
    assert_close(plane("parametric", rows=rows, smoothness=smoothness, nu=0.7), wanted)


def test_no_round_raises_the_capped_objective():
    def objective(beta):
        sizes = np.abs(np.r_[A @ beta, 1 + B @ beta])
        losses = np.where(sizes < 1e-3, sizes**2 / 2e-3 + 5e-4, sizes).clip(max=0.6)
        return np.r_[np.ones(len(A)), COSTS] @ losses + beta @ PENALTY @ beta / 2

    values = [objective(plane("capped", cap=0.6, max_iter=rounds)) for rounds in range(12)]
    assert all(later <= earlier + 1e-9 for earlier, later in pairwise(values))
    assert values[-1] < 0.95 * values[0]


def test_without_a_cap_the_loss_is_the_absolute_value():
    rows, targets = np.r_[A, B], np.r_[np.zeros(len(A)), np.ones(len(B))]
    wanted = primal(PENALTY, np.r_[np.ones(len(A)), COSTS], (rows, targets), (-rows, -targets))
    assert_close(plane("capped", cap=1e9, max_iter=2000), wanted, 0.01)


def test_correntropy_plane_descends_from_the_hinge_to_a_fixed_point():
    def objective(beta):
        closeness = 0.5 * (1 - np.exp(-np.abs(A @ beta) / 0.5)).sum()
        return closeness + COSTS @ (1 + B @ beta).clip(0) + beta @ PENALTY @ beta / 2

    beta = plane("correntropy", cap=0.5)
    assert objective(beta) < objective(plane("hinge"))
    costs, edges = np.r_[np.exp(-np.abs(A @ beta) / 0.5), COSTS], np.r_[0 * A[:, 0], B[:, 0]]
    assert_close(beta, primal(PENALTY, costs, (np.r_[A, B], edges), (np.r_[-A, 0 * B], 0)), 1e-3)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "pinball", "projection"])
@pytest.mark.parametrize("cost", [0.01, 1e5])
def test_float32_rows_at_the_default_tolerance_give_nearly_the_same_planes(loss, cost):
    single = planes(loss, classes(3000, dtype=np.float32), C=cost, tol=1e-3)
    double = planes(loss, classes(3000), C=cost, tol=1e-8)
    assert_close(H @ single, H @ double, 0.05 * np.abs(H @ double).max() + 1e-3)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "squares"])
def test_twin_regression_is_the_mean_of_its_two_bounds(loss):
    rows = numbers(40, 2)
    recipe = recipe_of(
        solver="twin", C=COST, L=6, plane_loss=loss, push=PUSH, epsilon=0.2, tol=1e-10
    )
    network = methods.fit(recipe, rows)
    h = network.layer(rows.x)

    def bound(y, sign):
        shifted, closeness = y - 0.2 * sign, h.T @ h + PENALTY
        if loss == "hinge":
            pieces = (sign * h, -sign * shifted), ZERO
            return primal(closeness, np.full(40, PUSH), *pieces, q=-h.T @ shifted)

        def objective(beta):
            excess = (sign * (h @ beta - shifted)).clip(-np.inf if loss == "squares" else 0)
            return beta @ closeness @ beta / 2 - shifted @ h @ beta + PUSH * excess @ excess / 2

        return minimize(objective, np.zeros(7)).x

    assert_close(network.beta.T, [(bound(y, 1) + bound(y, -1)) / 2 for y in rows.targets.T])


def test_twin_regression_without_a_push_is_ridge():
    rows = Rows(ROWS.x, np.sin(ROWS.x[:, :1]))
    network = methods.fit(recipe_of(solver="twin", C=COST, L=6, push=1e-9), rows)
    assert_close(network.beta, ridge(H, rows.targets, COST), 1e-6)

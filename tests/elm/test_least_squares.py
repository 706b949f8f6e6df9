"""ELM, RELM, WELM, RVFL, EELM and C-ELM, and the shortcuts of the ridge solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from automl_elm.elm import methods
from automl_elm.elm.job import Rows
from automl_elm.elm.layers.maps import MAPS
from automl_elm.elm.linalg.gram import gram_of
from automl_elm.elm.solvers.ridge import leave_one_out_errors, ridge_fold_paths, ridge_leave_one_out
from automl_elm.elm.solvers.variants import bumps_along
from tests.elm.problems import classes, job_of, layer_of, left_out_scores, numbers, recipe_of, ridge

SWEEP = {"L": [3, 10, 25], "C": [0.1, 100.0]}


@pytest.mark.parametrize("n", [12, 80, 5000])
def test_elm_is_the_solution_of_least_norm_even_with_repeated_columns(n):
    rows = numbers(n, 2)
    rows = Rows(np.c_[rows.x, rows.x[:, 0]], rows.targets)
    network = methods.fit(recipe_of(solver="pseudo_inverse", L=20, direct=True), rows)
    assert_allclose(
        network.beta, np.linalg.lstsq(network.layer(rows.x), rows.targets)[0], atol=1e-8
    )


@pytest.mark.parametrize("kind", MAPS)
def test_every_point_of_a_sweep_is_the_weighted_ridge_fit(kind):
    rows, fields = numbers(n_outputs=2, weighted=True), {"map": kind, "activation": "gaussian"}
    job = job_of(rows, SWEEP, **fields)
    steps = list(methods.path(job))
    assert len(steps) == 6
    for step in steps:
        layer = layer_of(rows.x, **fields, **step.point)
        beta = ridge(layer(rows.x), rows.targets, step.point["C"], rows.weights)
        assert_allclose(step.scores, layer(job.held_out) @ beta, atol=1e-8)
        assert_allclose(step.build().scores(job.held_out), step.scores, atol=1e-8)


def test_a_fold_taken_off_the_sums_equals_a_fit_without_it():
    rows, folds = numbers(weighted=True), [np.arange(0, 60, 2), np.arange(1, 30, 2)]
    for fold, path in zip(folds, ridge_fold_paths(job_of(rows, SWEEP), folds), strict=True):
        train = rows.take(np.setdiff1d(np.arange(len(rows)), fold))
        for step in path:
            layer = layer_of(rows.x, **step.point)
            beta = ridge(layer(train.x), train.targets, step.point["C"], train.weights)
            assert_allclose(step.scores, layer(rows.x[fold]) @ beta, atol=1e-8)


@pytest.mark.parametrize("cost", [1.0, 1e3, 1e7])
def test_float32_rows_keep_their_accuracy_at_any_cost(cost):
    rows = numbers(3000, d=2, dtype=np.float32)
    network = methods.fit(recipe_of(L=80, C=cost), rows)
    h = network.layer(rows.x.astype(float))
    assert_allclose(h @ network.beta, h @ ridge(h, rows.targets, cost), atol=2e-3)


@pytest.mark.parametrize("n_nodes", [10, 70])
def test_leave_one_out_equals_a_refit_for_each_row(n_nodes):
    rows, costs, ones = numbers(30, 2, weighted=True), [0.1, 30.0], np.ones(30)
    h = layer_of(rows.x, L=n_nodes)(rows.x)
    gram, hidden = gram_of(h, rows.targets, rows.weights), Rows(h, rows.targets, rows.weights)
    errors = leave_one_out_errors(gram, costs, hidden, ones, rows.weights)
    for cost, error in zip(costs, errors, strict=True):
        wanted = left_out_scores(h, rows.targets, cost, rows.weights)
        assert_allclose(ridge_leave_one_out(gram, 1 / cost, hidden, ones), wanted, atol=1e-8)
        assert_allclose(error, rows.weights @ np.square(wanted - rows.targets).sum(axis=1))


def test_weighted_elm_is_ridge_with_balanced_classes():
    rows = classes(90, 3)
    rows = rows.take((rows.labels == 0) | (np.arange(90) < 30))
    network = methods.fit(recipe_of(solver="weighted", L=15, C=2.0), rows)
    weights = compute_sample_weight("balanced", rows.labels)
    assert_allclose(network.beta, ridge(network.layer(rows.x), rows.targets, 2, weights), atol=1e-9)


def test_rvfl_without_nodes_is_linear_ridge():
    rows = numbers(n_outputs=2)
    network = methods.fit(recipe_of(L=0, direct=True, bias=False, C=0.2), rows)
    assert_allclose(network.beta.T, Ridge(5, fit_intercept=False).fit(rows.x, rows.targets).coef_)


@pytest.mark.parametrize("count", [2, 10, 40])
def test_eelm_is_diagonally_dominant_on_its_own_rows(count):
    x = numbers().x
    weights, offsets = bumps_along(np.arange(1.0, 5), x, count)
    h = np.exp(-np.square(x @ weights + offsets))
    own = h[h.argmax(axis=0)]
    assert_allclose(own.diagonal(), np.ones(count))
    assert (own.sum(axis=1) - 1 < 0.5 + 1e-9).all()


@pytest.mark.parametrize("is_complex", [False, True])
def test_complex_elm_is_ridge_in_complex_arithmetic(is_complex):
    rows = numbers(n_outputs=2)
    recipe = recipe_of(
        solver="complex", C=3.0, L=12, scale=0.5, complex_inputs=is_complex
    )  # far from the poles
    network = methods.fit(recipe, rows)
    z, nodes = rows.x[:, :2] + 1j * rows.x[:, 2:] if is_complex else rows.x, network.layer.nodes
    h = np.c_[np.ones(len(z)), np.tanh(z @ nodes.weights[: z.shape[1]] + nodes.offsets)]
    assert_allclose(network.scores(rows.x), (h @ ridge(h, rows.targets, 3)).real, atol=1e-8)

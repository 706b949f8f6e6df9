"""I-, EI-, EM-, P-, OP-, CS- and TS-ELM against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab
from sklearn.linear_model import lars_path
from sklearn.metrics import mutual_info_score

from automl_elm.elm import methods
from automl_elm.elm.linalg.forward_selection import select_forward
from automl_elm.elm.linalg.gram import accumulate
from automl_elm.elm.solvers.pruned import (
    CRITERIA,
    N_BINS,
    RANKINGS,
    Pool,
    delete_backward,
    least_angle,
    relevance,
)
from tests.elm.problems import (
    classes,
    job_of,
    layer_of,
    left_out_scores,
    numbers,
    penalised_error,
    recipe_of,
    ridge,
)

ROWS, COST = numbers(60, 2), 20.0
T = ROWS.targets


def columns(pool, nodes):
    return np.r_[: pool.layer.n_leading, pool.layer.n_leading + nodes]


def pool_of(size, **fields):
    job = job_of(ROWS, solver="pruned", L=size, C=COST, **fields)
    layer = job.layer()
    return Pool(job, layer, accumulate(layer, ROWS), 1 / COST), layer(ROWS.x)


def press(h):
    return np.square(left_out_scores(h, T, COST) - T).sum()


@pytest.mark.parametrize("candidates", [1, 5])
def test_each_incremental_node_is_the_best_candidate_and_takes_its_score_off(candidates):
    job = job_of(ROWS, {"L": range(1, 9)}, solver="incremental", candidates=candidates)
    drawn = layer_of(ROWS.x, L=8 * candidates, bias=False)(ROWS.x)
    left = T - T.mean(axis=0)
    for step, group in zip(methods.path(job), np.split(drawn, 8, axis=1), strict=True):
        scores = np.square(group.T @ left).sum(axis=1) / np.square(group).sum(axis=0)
        network, before = step.build(), np.square(left).sum()
        left = T - network.scores(ROWS.x)
        assert_allclose(np.square(left).sum(), before - scores.max())
        assert np.square(left).sum() >= np.linalg.lstsq(network.layer(ROWS.x), T)[1].sum()


def test_every_stage_of_em_elm_is_batch_ridge():
    job = job_of(ROWS, {"L": [1, 6, 20]}, solver="pruned", selection="as_drawn", C=COST)
    for step in methods.path(job):
        h = layer_of(ROWS.x, **step.point)(ROWS.x)
        assert_allclose(step.build().beta, ridge(h, T, COST), atol=1e-9)


@pytest.mark.parametrize("solver", ["pruned", "incremental"])
def test_growth_stops_at_the_target_error(solver):
    recipe = recipe_of(
        solver=solver, C=1e9, L=300, selection="as_drawn", candidates=5, target_error=0.55
    )
    network = methods.fit(recipe, ROWS)
    smaller = methods.fit(recipe.changed(L=network.layer.nodes.width - 1, target_error=0), ROWS)
    met, missed = (np.square(each.scores(ROWS.x) - T).mean() ** 0.5 for each in (network, smaller))
    assert met <= 0.55 < missed


def test_p_elm_scores_are_the_chi_square_and_the_mutual_information():
    rows = classes(100, 3)
    bins = rows.x.argsort(axis=0).argsort(axis=0).T * N_BINS // 100
    tables = [crosstab(column, rows.labels).count for column in bins]
    wanted = {
        "chi2": [chi2_contingency(table, correction=False).statistic for table in tables],
        "information": [mutual_info_score(column, rows.labels) for column in bins],
    }
    for measure, scores in wanted.items():
        assert_allclose(relevance(rows.x, rows.labels, np.ones(100), measure), scores)


def test_op_elm_on_one_output_ranks_as_least_angle_regression():
    rows = numbers(200, d=8)
    x = rows.x + 0.4 * np.roll(rows.x, 1, axis=1)
    x /= np.linalg.norm(x, axis=0)
    _, wanted, path = lars_path(x, rows.targets[:, 0])
    assert (path[:, :-1] * path[:, 1:] >= 0).all()  # scikit-learn differs once a weight crosses 0
    assert least_angle(x.T @ x, x.T @ rows.targets, 8) == wanted


def test_op_elm_admits_the_column_whose_pull_first_equals_the_active_ones():
    h = pool_of(12)[1][:, 1:]
    order = least_angle(h.T @ h, h.T @ T, 8)
    h, left = h / np.linalg.norm(h, axis=0), T
    for count in range(1, 8):
        active = h[:, order[:count]]
        moves = np.linspace(0, 1, 20_001)[:, None, None] * (
            active @ np.linalg.lstsq(active, left)[0]
        )
        pulls = np.linalg.norm(h.T @ (left - moves), axis=2)
        shared, pulls[:, order[:count]] = pulls[:, order[:count]], 0
        at = (pulls.max(axis=1) >= shared.max(axis=1)).argmax()
        assert pulls[at].argmax() == order[count]
        assert np.ptp(shared[at]) < 1e-3
        left = left - moves[at]


@pytest.mark.parametrize("selection", ["forward", "two_stage"])
def test_forward_selection_is_greedy_refitting(selection):
    (pool, h), chosen = pool_of(24, candidates=4), []
    for step in range(6):
        offered = range(24) if selection == "forward" else range(4 * step, 4 * step + 4)
        errors = {
            node: penalised_error(h[:, columns(pool, np.array([*chosen, node]))], T, COST)
            for node in offered
            if node not in chosen
        }
        chosen.append(min(errors, key=errors.get))
    assert RANKINGS[selection](pool, 6) == chosen


@pytest.mark.parametrize("rank", [select_forward, least_angle])
def test_a_repeated_column_is_chosen_once(rank):
    h = np.tile(ROWS.x, 2)
    assert sorted(column % 4 for column in rank(h.T @ h, h.T @ T, 8)) == [0, 1, 2, 3]


def test_criteria_equal_their_formulas_on_every_prefix():
    (pool, h), n, p = pool_of(10), len(T), np.arange(1, 12)
    rss = np.array([penalised_error(h[:, :width], T, COST) for width in p])
    wanted = {
        "press": [press(h[:, :width]) for width in p],
        "aic": n * np.log(rss / n) + 2 * p,
        "cp": rss / (rss[-1] / (n - 11)) - n + 2 * p,
        "fpe": rss / n * (n + p) / (n - p),
    }
    for name, values in wanted.items():
        assert_allclose(CRITERIA[name](pool), values)


def test_ts_elm_deletes_the_cheapest_node_while_leave_one_out_falls():
    (pool, h), kept = pool_of(25), np.arange(25)
    while True:
        smaller = (np.delete(kept, at) for at in range(len(kept)))
        best = min(smaller, key=lambda nodes: penalised_error(h[:, columns(pool, nodes)], T, COST))
        if press(h[:, columns(pool, best)]) >= press(h[:, columns(pool, kept)]):
            break
        kept = best
    assert len(kept) < 25 and delete_backward(pool).tolist() == kept.tolist()

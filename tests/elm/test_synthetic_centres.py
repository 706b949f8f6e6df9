"""Attempts to read rows back: they succeed on stored rows, and fail on synthetic centres."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from automl_elm.elm.job import Rows
from automl_elm.elm.layers.ramps import knot_candidates
from automl_elm.elm.layers.synthetic_centres import synthetic_centres
from automl_elm.elm.methods import fit
from automl_elm.elm.network import Chain
from tests.elm.forms import error, in_onnx, numbers
from tests.elm.problems import recipe_of, ridge

KERNEL = {"solver": "kernel", "activation": "laplace", "L": 1000, "C": 10.0}
METRIC = {**KERNEL, "C": 1.0, "metric": "full", "steps": 2, "metric_steps": 10}
MODELS = {
    "kernel": KERNEL,
    "cells": {**KERNEL, "L": 100},
    "metric": METRIC,
    "rbf": {"map": "rbf"},
    "reduced": {"map": "reduced", "activation": "gaussian"},
    "logistic": {**METRIC, "solver": "logistic", "map": "nystrom", "L": 200},
    "twin": {"solver": "twin", "map": "nystrom", "activation": "gaussian", "L": 60},
    "pruned": {"solver": "pruned", "map": "rbf", "L": 30, "pool": 100},
}


def centres_read_back(model, d):
    """In the units of the inputs, with a learned metric undone."""
    if isinstance(model, Chain):
        centres, change = centres_read_back(model.then, None), model.first
        if hasattr(change, "matrix"):
            centres = np.linalg.solve(change.matrix.T, centres.T).T + change.centre
        return centres[:, :d]
    networks = getattr(model, "networks", [getattr(model, "network", model)])
    return np.vstack([network.layer.nodes.centres for network in networks])


def labelled(x):
    return Rows.of_classes(x, (x[:, 0] + x[:, 1] > np.median(x[:, 0] + x[:, 1])).astype(int), 2)


@pytest.mark.parametrize("name", MODELS)
def test_rows_come_back_from_stored_centres_only(name):
    x = np.random.default_rng(0).normal(size=(200, 8))
    x[:80] = x[:2].repeat(40, axis=0)
    for centres in ("rows", "synthetic"):
        recipe = recipe_of(**MODELS[name], centres=centres)
        model = fit(recipe, labelled(x))
        nearest = cdist(centres_read_back(model, 8), x).min(axis=1)
        assert nearest.max() < 1e-6 if centres == "rows" else nearest.min() > 0.3
        assert model.stores_rows == recipe.stores_rows == (centres == "rows")
    assert_allclose(in_onnx(model.emit, x), model.scores(x), atol=1e-5)


@pytest.mark.parametrize("name", ["kernel", "metric"])
def test_rounding_discrete_inputs_finds_rows_no_more_often_than_chance(name):
    random = np.random.default_rng(0)
    x, others = np.eye(10)[random.integers(10, size=(2, 300, 3))].reshape(2, 300, 30)
    model = fit(recipe_of(**MODELS[name], centres="synthetic"), labelled(x))
    guesses = centres_read_back(model, 30).round().clip(0, 1)
    found, by_chance = (np.mean(cdist(rows, guesses).min(axis=1) == 0) for rows in (x, others))
    assert found <= by_chance + 0.01


@pytest.mark.parametrize("n_distinct", [2, 3, 9, 25])
@pytest.mark.parametrize(("n_copies", "jitter"), [(1, 0), (50, 0), (50, 1e-5)])
def test_a_few_rows_and_their_copies_are_no_centres(n_distinct, n_copies, jitter):
    random = np.random.default_rng(0)
    distinct = random.normal(size=(n_distinct, 12))
    x = distinct.repeat(n_copies, axis=0)
    centres = synthetic_centres(x + jitter * random.normal(size=x.shape), 500, seed=0)
    assert cdist(centres, distinct).min() > 0.5


def test_a_lone_row_is_no_centre():
    assert np.abs(synthetic_centres(np.ones((3, 12)), 9, seed=0) - 1).max(axis=1).min() > 0.5


def test_the_seed_alone_does_not_give_the_draws():
    x = np.random.default_rng(0).normal(size=(15, 4))
    first, again, doubled = (synthetic_centres(each, 30, seed=0) for each in (x, x, 2 * x))
    assert np.array_equal(first, again) and not np.allclose(2 * first, doubled, atol=0.5)
    assert_allclose(synthetic_centres(x, 7, seed=0), first[:7])


def test_the_solve_is_nystroms_and_nearly_as_good_as_the_exact_one():
    train, test = (numbers(lambda x: np.sin(x[:, 0]) * x[:, 1], 200, seed=seed) for seed in (0, 1))
    exact, model = (fit(recipe_of(**KERNEL, centres=c), train) for c in ("rows", "synthetic"))
    centres, unit = model.layer.nodes.centres, np.sqrt(2 * train.x.var(axis=0).sum())
    values, vectors = np.linalg.eigh(np.exp(-cdist(centres, centres) / unit))
    h = np.c_[np.ones(200), np.exp(-cdist(train.x, centres) / unit) @ (vectors / np.sqrt(values))]
    assert_allclose(model.scores(train.x), h @ ridge(h, train.targets, 10), atol=1e-5)
    assert error(model, test) < 1.1 * error(exact, test)


def test_ramps_end_only_at_values_that_rows_share():
    x = np.c_[np.random.default_rng(0).normal(size=50), np.arange(50) % 3]
    continuous, discrete = knot_candidates(x.T)
    assert not np.isin(continuous, x[:, 0]).any()
    assert np.array_equal(discrete, np.sort(x[:, 1]))


@pytest.mark.parametrize("centres", ["rows", "synthetic"])
def test_projected_nodes_lie_on_the_values_of_one_input_only_if_rows_are_stored(centres):
    x = np.random.default_rng(0).normal(size=(60, 1))
    recipe = recipe_of(solver="projected", L=20, C=100.0, centres=centres)
    model = fit(recipe, Rows(x, np.sin(2 * x)))
    nodes = model.layer.nodes
    nearest = cdist((-nodes.offsets / nodes.weights).T, x).min(axis=1)
    assert nearest.max() < 1e-9 if centres == "rows" else nearest.min() > 1e-5
    assert model.stores_rows == recipe.stores_rows == (centres == "rows")
    assert np.square(model.scores(x) - np.sin(2 * x)).mean() < 0.1

"""Tables with more inputs than rows, and weights in the billions."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import f_regression

from automl_elm.elm.features.screening import rank_inputs
from automl_elm.elm.job import Rows
from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.methods import fit
from automl_elm.elm.solvers.table import SOLVERS
from tests.elm.forms import in_onnx
from tests.elm.problems import classes, numbers, recipe_of

SMALL = {"activation": "gaussian", "L": 12, "pool": 30, "direct": True}


def two_inputs_matter(n, d, seed=0):
    x = np.random.default_rng(seed).standard_normal((n, d), np.float32)
    return Rows.of_classes(x, (x[:, 3] + x[:, 7] > 0).astype(int), 2)


@pytest.mark.parametrize("solver", ["ridge", "logistic", "robust", "twin", "pruned", "projected"])
def test_direct_links_on_the_span_of_the_rows_give_the_same_model(solver, monkeypatch):
    rows, new = classes(20, 3, d=50, weighted=True), np.random.default_rng(1).normal(size=(9, 50))
    recipe = recipe_of(solver=solver, **SMALL, tol=1e-12, max_iter=300)
    model = fit(recipe, rows)
    assert_allclose(in_onnx(model.emit, new), model.scores(new), atol=1e-6)
    monkeypatch.setattr(Layer, "on_span_of", lambda layer, x: layer)
    assert_allclose(model.scores(new), fit(recipe, rows).scores(new), atol=1e-4)


@pytest.mark.parametrize(
    "params",
    [
        *({"solver": solver} for solver in SOLVERS),
        {"solver": "kernel", "metric": "full", "metric_steps": 5, "centres": "synthetic"},
    ],
    ids=lambda params: "-".join(map(str, params.values())),
)
def test_no_solver_makes_a_matrix_of_inputs_by_inputs(params):
    rows = two_inputs_matter(30, 4000)
    tracemalloc.start()
    try:
        fit(recipe_of(**SMALL, **params), rows)
        assert tracemalloc.get_traced_memory()[1] < 4000**2 * 4 / 3
    finally:
        tracemalloc.stop()


def test_screening_finds_the_few_inputs_that_matter():
    train, test = two_inputs_matter(100, 3000), two_inputs_matter(200, 3000, seed=1)
    model = fit(recipe_of(L=20, direct=True, max_inputs=5), train)
    assert np.mean((in_onnx(model.emit, test.x)[:, 0] > 0) == test.labels) > 0.8


def test_inputs_are_ranked_for_numbers_as_by_an_f_test():
    rows = numbers(d=12)
    assert_array_equal(rank_inputs(rows), np.argsort(-f_regression(rows.x, rows.targets[:, 0])[0]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("solver", SOLVERS)
def test_huge_weights_on_dependent_inputs_break_no_solver(solver, dtype):
    random = np.random.default_rng(0)
    x = np.c_[random.normal(size=150), np.eye(3)[random.integers(3, size=150)]].astype(dtype)
    rows = Rows.of_classes(x, (x[:, 0] + x[:, 1] > 0).astype(int), 2)
    recipe = recipe_of(solver=solver, **SMALL | {"L": 40})
    model = fit(recipe, replace(rows, weights=random.uniform(1e9, 5e9, 150)))
    assert np.mean((model.scores(x)[:, 0] > 0) == rows.labels) > 0.85

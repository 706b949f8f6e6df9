"""Flat names and the types that own them; the sums that solvers hand back."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from automl_elm.elm.job import Job
from automl_elm.elm.recipe import DEFAULTS, PARAMETERS, Recipe
from automl_elm.elm.solvers.robust import RobustParams
from automl_elm.elm.solvers.table import SOLVERS
from tests.elm.problems import classes, numbers, recipe_of, ridge


def test_flat_names_reach_the_parts_that_own_them():
    recipe = Recipe.of({"solver": "robust", "L": 7, "steps": 2, "tol": 0.5, "depth": 9})
    assert recipe.layer.L == 7 and recipe.solver_params == RobustParams(tol=0.5)
    assert recipe.param("steps") == 2 and recipe.param("depth") == DEFAULTS["depth"]
    assert recipe.changed(solver="twin").param("tol") == 0.5
    with pytest.raises(TypeError, match="nodes"):
        Recipe.of({"nodes": 7})


def test_every_default_is_valid_and_every_number_and_word_is_limited():
    for name, parameter in PARAMETERS.items():
        assert parameter.fault(parameter.default) is None, name
        assert parameter.kind is bool or parameter.fault(-1), name


@pytest.mark.parametrize("d", [4, 30])
@pytest.mark.parametrize(
    ("params", "cost"),
    [
        ({"solver": "ridge"}, 2),
        ({"solver": "twin", "plane_loss": "squares", "push": 0.5}, 3),
        ({"solver": "pseudo_inverse"}, 1e14),
    ],
)
def test_sums_with_more_rows_give_the_fit_on_all(params, cost, d):
    rows = numbers(d=d, weighted=True)
    recipe = recipe_of(**params, L=8, C=2.0, direct=True)
    sums = SOLVERS[recipe.solver].sums(Job(recipe, rows.take(slice(20)), rows.x[:0]))
    model = pickle.loads(pickle.dumps(sums)).plus(rows.take(slice(20, None))).model()
    assert_allclose(model.beta, ridge(model.layer(rows.x), rows.targets, cost, rows.weights), 1e-6)


@pytest.mark.parametrize("d", [4, 30])
def test_the_sums_of_twin_planes_take_more_rows(d):
    rows = classes(90, 3, d)
    recipe = recipe_of(solver="twin", plane_loss="squares", L=8, C=2.0, direct=True)
    sums = SOLVERS[recipe.solver].sums(Job(recipe, rows.take(slice(20)), rows.x[:0]))
    network = sums.plus(rows.take(slice(20, None))).model().network
    wanted = ridge(network.layer(rows.x), np.minimum(rows.targets, 0), 2)
    assert_allclose(network.beta, wanted, atol=1e-8)

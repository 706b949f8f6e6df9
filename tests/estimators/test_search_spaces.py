"""Every model of every built-in search space is an estimator, fitted by the same solver."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from automl_elm import InputError, from_params
from automl_elm.elm import methods
from automl_elm.elm.recipe import DEFAULTS, Recipe
from automl_elm.elm.solvers.table import SOLVERS
from automl_elm.estimators.arrays import Arrays, distinct_rows
from automl_elm.search.space.loading import load_space
from tests.estimators.data import outputs, run_converted, table

SMALL = {"L": 40, "pool": 60, "metric_steps": 5, "depth": 2}


def ends(choices):
    """The first and last that a parameter can be."""
    if isinstance(choices, list):
        return choices[0], choices[-1]
    return (choices.low, choices.high) if hasattr(choices, "low") else (choices, choices)


def models():
    """Each entry with its first and with its last choices, with and without stored rows."""
    found = {}
    for path in sorted((Path(__file__).parents[2] / "search_spaces").glob("*.yaml")):
        space = load_space(path.stem)
        for end, entries in enumerate([space.entries, space.without_stored_rows().entries]):
            for name, entry in entries.items():
                params = {key: ends(choices)[end] for key, choices in entry.params.items()}
                for task in entry.tasks:
                    found[f"{name}-{task}-{end}"] = params | SMALL | {"C": 1.0}, task
    return found


MODELS = models()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", MODELS)
def test_the_estimator_fits_the_trials_model_and_converts(name):
    (params, task), n_classes = MODELS[name], 3 * (MODELS[name][1] == "classification")
    x, y = table(n_classes, 60)
    model = from_params(params, task).set_params(random_state=0).fit(x, y)

    fitted, inside = model.fitted_, {key: params[key] for key in params if key in DEFAULTS}
    recipe = Recipe.of(inside | {"seed": fitted.recipe.seed})
    targets = np.searchsorted(model.classes_, y) if n_classes else y
    order = distinct_rows(Arrays(x, targets[:, None], np.ones(60)))[0]
    rows = fitted.targets.rows(fitted.scaling(x[order]), targets[order, None], np.ones(60))
    trial = methods.fit(recipe, rows)
    assert_allclose(model.scores(x), trial.scores(fitted.scaling(x)), atol=1e-6)
    assert fitted.model.stores_rows == recipe.stores_rows and model.n_hidden_ >= 0
    wanted = outputs(model, x).reshape(60, -1)
    assert_allclose(run_converted(model, x)[-1], wanted, rtol=1e-6, atol=1e-6)


def test_the_spaces_reach_every_solver():
    assert {params.get("solver", "ridge") for params, _ in MODELS.values()} == set(SOLVERS)


@pytest.mark.parametrize(
    ("params", "message"),
    [({"solver": "logistic"}, "no form for regression"), ({"members": []}, "blend=False")],
)
def test_what_is_no_estimator_is_refused(params, message):
    with pytest.raises(InputError, match=message):
        from_params(params, "regression")

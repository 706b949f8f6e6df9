import numpy as np
import pytest

from automl_elm.elm.job import Job
from automl_elm.elm.methods import fit, path
from tests.elm.forms import classes, error, in_onnx, numbers
from tests.elm.problems import recipe_of


def corner(x):
    return 2.0 * (x[:, 0] > 0.2) * (x[:, 1] < -0.1)


def test_the_output_layer_is_the_ridge_solution_on_the_grown_nodes():
    rows = numbers(corner)
    model = fit(recipe_of(solver="grown", L=36, C=0.5), rows)
    h = model.layer(rows.x)
    penalty = np.diag([0.01] + [1] * (h.shape[1] - 1)) / 0.5  # the constant is hardly held back
    wanted = h @ np.linalg.solve(h.T @ h + penalty, h.T @ rows.targets)
    np.testing.assert_allclose(model.scores(rows.x), wanted, atol=1e-6)


def test_it_learns_thresholds_that_random_nodes_blur():
    train, test = numbers(corner, 1000, 8), numbers(corner, 1000, 8, seed=1)
    grown, plain = fit(recipe_of(solver="grown", L=60), train), fit(recipe_of(L=300), train)
    assert error(grown, test) < 0.5 * error(plain, test)


def test_it_finds_the_few_inputs_that_matter_among_many():
    train, test = (numbers(lambda x: x[:, 7] - x[:, 900], 400, 1500, seed=seed) for seed in (0, 1))
    assert error(fit(recipe_of(solver="grown", L=12), train), test) < 0.5


def test_a_step_of_the_path_is_the_model_that_was_scored():
    rows, held_out = classes(3), classes(3, seed=1).x
    steps = list(path(Job(recipe_of(solver="grown", L=48), rows, held_out)))
    assert [step.point["L"] for step in steps] == [12, 24, 36, 48]
    for step in steps:
        np.testing.assert_allclose(step.build().scores(held_out), step.scores, atol=1e-8)


@pytest.mark.parametrize("depth", [1, 4])
def test_it_equals_its_onnx_form(depth):
    rows = classes(2)
    model = fit(recipe_of(solver="grown", L=24, depth=depth), rows)
    np.testing.assert_allclose(in_onnx(model.emit, rows.x), model.scores(rows.x), atol=1e-9)

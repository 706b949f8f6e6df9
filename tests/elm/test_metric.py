import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from automl_elm.elm.features.metric_learning import (
    MetricParams,
    learn_metric,
    leave_one_out_gradient,
)
from automl_elm.elm.job import Job
from automl_elm.elm.methods import fit
from tests.elm.forms import error, in_onnx, numbers
from tests.elm.problems import recipe_of

KERNEL = {"solver": "kernel", "activation": "laplace", "L": 2000}


def refitted_without_each_row(u, targets, noise, power):
    kernel, total = np.exp(-(cdist(u, u) ** power)) + 1, 0.0
    for row in range(len(u)):
        rest = np.arange(len(u)) != row
        alpha = np.linalg.solve(kernel[rest][:, rest] + np.diag(noise[rest]), targets[rest])
        total += np.square(targets[row] - kernel[row, rest] @ alpha).sum()
    return np.log(total)


@pytest.mark.parametrize("power", [1.0, 1.4, 2.0])
def test_the_gradient_is_that_of_refitting_without_each_row(power):
    random = np.random.default_rng(0)
    u, targets, noise = random.random((12, 3)), random.random((12, 2)), random.random(12) + 0.1

    def objective(flat):
        scaled = noise * np.exp(flat[-1])
        return refitted_without_each_row(flat[:-1].reshape(u.shape), targets, scaled, power)

    by_inputs, by_noise = leave_one_out_gradient(u, targets, noise, power)
    wanted = approx_fprime(np.r_[u.ravel(), 0], objective, 1e-7)
    np.testing.assert_allclose(np.r_[by_inputs.ravel(), by_noise], wanted, atol=1e-4)


def test_inputs_that_matter_weigh_most():
    rows = numbers(lambda x: np.sin(2 * x[:, 0]) * x[:, 1], n=800, d=8)
    sizes = learn_metric(
        Job(recipe_of(**KERNEL), rows, rows.x[:0]), MetricParams("diagonal")
    ).matrix
    assert sizes[:2].min() > 3 * sizes[2:].max()


def test_a_full_metric_finds_a_slanted_direction():
    train, test = (numbers(lambda x: np.sin(x.sum(axis=1)), 600, 6, seed=seed) for seed in (0, 1))
    full, diagonal = (fit(recipe_of(metric=kind, **KERNEL), train) for kind in ("full", "diagonal"))
    assert error(full, test) < 0.8 * error(diagonal, test)


@pytest.mark.parametrize("metric", ["diagonal", "full"])
def test_steps_and_a_metric_equal_their_onnx_form(metric):
    rows = numbers(lambda x: x[:, 0] > 0.3, n=150)
    model = fit(recipe_of(metric=metric, steps=4, metric_steps=10, **KERNEL), rows)
    np.testing.assert_allclose(in_onnx(model.emit, rows.x), model.scores(rows.x), atol=1e-5)

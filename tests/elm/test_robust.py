import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from statsmodels.robust import norms
from statsmodels.robust.robust_linear_model import RLM

from automl_elm.elm import methods
from automl_elm.elm.job import Rows
from tests.elm.problems import numbers, recipe_of

RECIPE = recipe_of(solver="robust", L=8, C=2.0, tol=1e-16, max_iter=2000)


def with_outliers(**options):
    rows = numbers(121, **options)
    rows.targets[::8] += 6
    return rows


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize(
    ("loss", "norm"), [("huber", norms.HuberT), ("bisquare", norms.TukeyBiweight)]
)
def test_at_its_scale_the_fit_is_what_a_generic_minimiser_finds(loss, norm, n_outputs):
    rows = with_outliers(n_outputs=n_outputs)
    huber = methods.fit(RECIPE, rows)
    h = huber.layer(rows.x)

    def sizes(beta):
        return np.linalg.norm(rows.targets - h @ beta.reshape(-1, n_outputs), axis=1)

    scale = np.median(sizes(huber.beta)) / (0.6745 if n_outputs == 1 else 1)
    found = minimize(
        lambda beta: scale**2 * norm().rho(sizes(beta) / scale).sum() + beta @ beta / 2 / RECIPE.C,
        huber.beta.ravel() + 0.02,
    )
    fitted = methods.fit(RECIPE.changed(robust_loss=loss), rows)
    assert_allclose(fitted.beta.ravel(), found.x, atol=1e-4)


def test_huber_without_a_penalty_is_the_robust_linear_model():
    rows = with_outliers()
    network = methods.fit(RECIPE.changed(C=1e12), rows)
    peer = RLM(rows.targets[:, 0], network.layer(rows.x), norms.HuberT())
    assert_allclose(network.beta[:, 0], peer.fit(conv="coefs", maxiter=500).params, atol=1e-4)


def test_the_bisquare_keeps_a_minority():
    labels = (np.arange(600) < 40).astype(int)
    x = np.random.default_rng(0).normal(size=(600, 3)) + 2.0 * labels[:, None]
    network = methods.fit(
        recipe_of(solver="robust", L=30, robust_loss="bisquare"), Rows.of_classes(x, labels, 2)
    )
    assert (network.scores(x[:40]) > 0).mean() > 0.7


def test_an_exact_fit_does_not_divide_by_its_scale():
    x = numbers().x
    network = methods.fit(recipe_of(solver="robust", robust_loss="bisquare"), Rows(x, 0 * x[:, :1]))
    assert not network.beta.any()

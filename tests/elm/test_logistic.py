from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from automl_elm.elm.methods import fit
from automl_elm.elm.solvers.logistic import per_class
from tests.elm.forms import classes
from tests.elm.problems import recipe_of


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_output_layer_is_scikit_learns_on_the_same_nodes(n_classes):
    weights = np.random.default_rng(0).uniform(0.5, 2, 400)
    rows = replace(classes(n_classes), weights=weights)
    model = fit(recipe_of(solver="logistic", L=15, C=0.3), rows)
    h = model.layer(rows.x)
    cost = 0.3 * (4 if n_classes == 2 else 1)  # two classes share a score: the logit is twice it
    oracle = LogisticRegression(C=cost, fit_intercept=False, tol=1e-10, max_iter=2000)
    wanted = oracle.fit(h, rows.labels, weights).predict_proba(h)
    got = softmax(per_class(model.scores(rows.x).T), axis=0).T
    np.testing.assert_allclose(got, wanted, atol=1e-4)

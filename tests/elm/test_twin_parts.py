"""Decision rules, fuzzy scores, learned nodes and selected inputs."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.feature_selection import f_classif

from automl_elm.elm import methods
from automl_elm.elm.features.screening import rank_inputs
from automl_elm.elm.solvers.twin.neighbours import fuzzy_scores
from automl_elm.elm.solvers.twin.planes import PLANES, RULES, Planes
from tests.elm.problems import classes, layer_of, recipe_of

ROWS = classes(90, 3)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("rule", RULES)
def test_rules_choose_the_class_of_their_formula(rule, n_classes):
    layer = layer_of(ROWS.x, L=6)
    beta = np.random.default_rng(0).normal(size=(7, n_classes)) * np.arange(1, n_classes + 1)
    values, norms = layer(ROWS.x) @ beta, np.linalg.norm(beta[1:], axis=0)
    wanted = {
        "value": -np.abs(values),
        "distance": -np.abs(values) / norms,
        "signed_value": values,
        "signed_distance": values / norms,
    }[rule]
    scores = Planes.of(layer, beta, rule).scores(ROWS.x)
    assert_array_equal(scores.argmax(1) if n_classes > 2 else scores[:, 0] > 0, wanted.argmax(1))


def test_fuzzy_scores_row_by_row():
    x, labels, distances = ROWS.x, ROWS.labels, cdist(ROWS.x, ROWS.x)
    radius, wanted = np.median(np.sort(distances, axis=1)[:, 5]), []
    for row, label, apart in zip(x, labels, distances, strict=True):
        own = x[labels == label]
        reach = np.linalg.norm(own - own.mean(axis=0), axis=1).max()
        mu = 1 - np.linalg.norm(row - own.mean(axis=0)) / (reach + 1e-4)
        nu = (1 - mu) * np.mean(labels[apart <= radius] != label)
        wanted.append(mu if nu == 0 else 0 if mu <= nu else (1 - nu) / (2 - mu - nu))
    scores = fuzzy_scores(x, labels, lambda: None)
    assert_allclose(scores, wanted)
    assert scores.min() == 0 and scores.max() <= 1


def test_elstsvm_without_nodes_is_linear_lstsvm_and_its_first_nodes_are_those_planes():
    linear = recipe_of(solver="twin", L=0, direct=True, plane_loss="squares")
    plain = methods.fit(linear, ROWS)
    without, stacked = (methods.fit(linear.changed(plane_nodes=True, L=L), ROWS) for L in (0, 8))
    assert_allclose(without.scores(ROWS.x), plain.scores(ROWS.x))
    nodes, values = stacked.network.layer.nodes, plain.network.scores(ROWS.x)
    sums = ROWS.x @ nodes.weights + nodes.offsets
    assert nodes.width == 8
    assert_allclose(np.corrcoef(sums.T[:3], values.T).diagonal(3), 1)


def test_inputs_rank_as_by_the_analysis_of_variance():
    rows = classes(90, 3, d=9)
    assert_array_equal(rank_inputs(rows), np.argsort(-f_classif(rows.x, rows.labels)[0]))


def test_fstbsvm_drops_noise_and_is_twsvm_on_the_inputs_it_keeps():
    rows, twsvm = (
        classes(150, 3),
        recipe_of(solver="twin", C=10.0, map="nystrom", activation="gaussian", L=40),
    )
    noisy = replace(rows, x=np.c_[np.random.default_rng(2).normal(size=(150, 36)), rows.x])
    model = methods.fit(twsvm.changed(select_inputs=True), noisy)
    kept = model.first.positions
    assert len(kept) <= 18 and 36 + rank_inputs(rows)[0] in kept
    plain = methods.fit(twsvm, replace(rows, x=noisy.x[:, kept]))
    assert_allclose(model.scores(noisy.x), plain.scores(noisy.x[:, kept]))


@pytest.mark.parametrize("loss", PLANES)
def test_a_class_that_a_fold_lacks_has_finite_scores(loss):
    model = methods.fit(
        recipe_of(solver="twin", L=10, plane_loss=loss), ROWS.take(ROWS.labels != 1)
    )
    assert np.isfinite(model.scores(ROWS.x)).all()

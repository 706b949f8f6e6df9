"""From scores to answers: calibration, the way back from a warped target, and bounds."""

import numpy as np
import pytest
from scipy.special import softmax

from automl_elm.elm.heads.bounds import fit_bounds
from automl_elm.elm.heads.calibration import fit_calibrator
from automl_elm.elm.heads.targets import TRANSFORMS, TargetScaler, Warp, fit_line
from tests.elm.forms import in_onnx


def drawn(n_classes, n=8000):
    random = np.random.default_rng(0)
    logits = 2 * random.standard_normal((n, n_classes))
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def test_distorted_logits_get_their_true_probabilities_back():
    logits, labels = drawn(3)
    distorted = 5 * logits + [3, 0, -2]
    head = fit_calibrator(distorted, labels, np.ones(len(labels)), "logits")
    assert np.abs(head(distorted) - softmax(logits, axis=1)).mean() < 0.01


@pytest.mark.parametrize("n_classes", [2, 4])
def test_least_squares_scores_get_their_true_probabilities_back(n_classes):
    logits, labels = drawn(n_classes)
    truth = softmax(logits, axis=1)
    scores = (2 * truth - 1)[:, 1:] if n_classes == 2 else 2 * truth - 1
    head = fit_calibrator(scores, labels, np.ones(len(labels)), "targets")
    assert np.abs(head(scores) - truth).mean() < 0.02
    extreme = np.vstack([scores[:50], 1e3 * scores[:5]])
    np.testing.assert_allclose(in_onnx(head.emit, extreme), head(extreme), atol=1e-6)


def test_separable_classes_keep_some_doubt():
    scores, labels = np.array([[-1.0], [1.0]] * 20), np.array([0, 1] * 20)
    assert 0.95 < fit_calibrator(scores, labels, np.ones(40), "targets")(scores).max() < 0.999


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_warp_is_undone(transform):
    values = np.random.default_rng(0).lognormal(size=200)
    units = TargetScaler.of(values)
    y = units.standardise(values)
    warp = Warp.of(transform, y, -units.centre / units.spread)
    scores = warp(y)[:, None]
    head = fit_line(scores, y, np.ones(200), warp, absolute=False)
    np.testing.assert_allclose(units.restore(head(scores)[:, 0]), values, atol=1e-9)
    np.testing.assert_allclose(in_onnx(head.emit, scores), head(scores), atol=1e-9)


def test_bounds_hold_on_new_rows_and_widen_with_the_noise():
    random = np.random.default_rng(0)
    x = random.standard_normal((12_000, 3)).astype(np.float32)
    errors = np.exp(0.7 * x[:, 0]) * random.standard_normal(len(x))
    bounds = fit_bounds(
        x[:2000],
        np.zeros(2000),
        errors[:2000],
        np.ones(2000),
        np.arange(2000) % 4,
        np.zeros(2000, int),
        0.9,
    )
    half = in_onnx(lambda v: bounds.emit_half_width(v, v.take([0], axis=1) * 0), x[2000:])[:, 0]
    holds, is_noisy = np.abs(errors[2000:]) <= half, x[2000:, 0] > 0
    assert 0.88 < holds.mean() < 0.92
    assert 0.85 < holds[is_noisy].mean() < 0.95
    assert half[is_noisy].mean() > 2 * half[~is_noisy].mean()


def test_bounds_hold_for_their_share_of_the_weight():
    random = np.random.default_rng(0)
    x, is_heavy = random.standard_normal((8000, 2), np.float32), random.random(8000) < 0.2
    errors, weights = random.normal(0, np.where(is_heavy, 5, 1)), np.where(is_heavy, 50, 1)
    bounds = fit_bounds(
        x, np.zeros(8000), errors, weights, np.arange(8000) % 4, np.zeros(8000, int), 0.9
    )
    half = in_onnx(lambda v: bounds.emit_half_width(v, v.take([0], axis=1) * 0), x)[:, 0]
    assert np.average(np.abs(errors) <= half, weights=weights) == pytest.approx(0.9, abs=0.02)

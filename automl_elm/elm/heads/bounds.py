"""Conformal bounds for numbers: the prediction ± a width that a small ELM learns from errors."""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.job import Job, Predictor, Rows
from automl_elm.elm.methods import fit
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.ridge import ridge_fold_paths
from automl_elm.encode.numbers import SOFT_LIMIT
from automl_elm.onnx import Value, concat

_PARAMS = {"L": 64, "scale": 1.5}
_COSTS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_LIMITS = (-2.5, 2.5)  # of the logarithm of a row's width over the typical one
_SATURATED = 1e-7  # float32 tells no softly clipped values apart beyond this
_MOST_GROWTH = 2.0  # of the errors, from one window of time to the next


@dataclass(frozen=True)
class Bounds:
    log_width: Predictor  # from the inputs and the standardised prediction
    factor: float

    def emit_half_width(self, x: Value, prediction: Value) -> Value:
        inputs = concat([x, (prediction.clip(-4, 4) * 2).cast(x.dtype)])
        return self.log_width.emit(inputs).cast(np.float64).clip(*_LIMITS).op("Exp") * self.factor


def fit_bounds(
    x: np.ndarray,
    predictions: np.ndarray,
    errors: np.ndarray,
    weights: np.ndarray,
    parts: np.ndarray,
    windows: np.ndarray,
    coverage: float,
) -> Bounds:
    """From held-out predictions and errors. Each row's width is learned from the other parts.

    `windows` numbers the spans of time that the rows lie in; it is all 0 without a time order.
    """
    scales = np.bincount(windows, weights * np.abs(errors)) / np.bincount(windows, weights) + 1e-12
    errors = errors * (_next_scale(scales) / scales[windows])
    inputs = np.column_stack([x, predictions.clip(-4, 4) * 2]).astype(np.float32)
    sizes = np.log(np.abs(errors) + 0.2 * np.abs(errors).mean() + 1e-12)
    rows = Rows(inputs, (sizes - sizes.mean()).astype(np.float32)[:, None])
    folds = [np.flatnonzero(parts == part) for part in np.unique(parts)]
    recipe = Recipe.of(_PARAMS | {"direct": inputs.shape[1] <= 200})
    paths = ridge_fold_paths(Job(recipe, rows, inputs[:0], {"C": _COSTS}), folds)
    guesses = np.empty((len(rows), len(_COSTS)))
    for fold, steps in zip(folds, paths, strict=True):
        guesses[fold] = np.hstack([step.scores for step in steps])
    best = int(np.square(guesses - rows.targets).sum(axis=0).argmin())
    ratios = np.abs(errors) / np.exp(guesses[:, best].clip(*_LIMITS))
    one_more_row = np.square(weights / weights.sum()).sum()  # 1/n if the weights are equal
    share = min(1.0, coverage * (1 + one_more_row))
    factor = np.quantile(ratios, share, weights=weights, method="inverted_cdf")
    return Bounds(fit(recipe.changed(C=_COSTS[best]), rows), float(factor))


def _next_scale(scales: np.ndarray) -> float:
    """The errors' size in the window to come: the worst so far, grown as they have been growing."""
    logs = np.log(scales)
    growth = np.clip(np.diff(logs).mean(), 0, np.log(_MOST_GROWTH)) if len(logs) > 1 else 0
    return float(np.exp(logs.max() + growth))


@dataclass(frozen=True)
class Extrapolation:
    """Outside the training range a model levels off, and its held-out errors say nothing.

    So the bounds grow by what each column's straight trend would add, and with the distance.
    """

    low: np.ndarray  # (d,) in standard deviations
    high: np.ndarray
    slopes: np.ndarray  # the standardised target's, on each column alone

    @classmethod
    def of(cls, z: np.ndarray, y: np.ndarray, earlier: np.ndarray | slice) -> Extrapolation:
        """The range runs on as far as the typical validation row lay beyond the `earlier` ones."""
        ends = np.array([[each.min(axis=0), each.max(axis=0)] for each in (z, z[earlier])], float)
        now, before = ends / np.sqrt(np.maximum(1 - (ends / SOFT_LIMIT) ** 2, _SATURATED))
        low, high = now + (now - before) / 2
        some = slice(None, None, len(z) // 5000 + 1)
        centred = z[some] - z[some].mean(axis=0)
        spreads = np.maximum(np.square(centred).sum(axis=0), 0.1 * len(centred))
        return cls(low, high, np.abs(y[some] @ centred) / spreads)

    def emit_widened(self, z: Value, half_width: Value) -> Value:
        z = z.cast(np.float64)
        x = z / (1 - z * z * SOFT_LIMIT**-2).op("Max", _SATURATED).op("Sqrt")  # undoes the clipping
        beyond = (x - self.high).op("Max", self.low - x).op("Relu")
        per_range = 1 / np.maximum(self.high - self.low, 1)
        return half_width * (beyond @ per_range[:, None] + 1) + beyond @ self.slopes[:, None]

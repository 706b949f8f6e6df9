"""Conformal bounds for numbers: the prediction ± a width that a small ELM learns from errors."""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import Job, Predictor, Rows
from automl_elm.elm.methods import fit
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.ridge import ridge_fold_paths
from automl_elm.onnx import Value, concat

_RECIPE = Recipe(L=64, scale=1.5, direct=True)
_COSTS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_LIMITS = (-2.5, 2.5)  # of the logarithm of a row's width over the typical one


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
    coverage: float,
) -> Bounds:
    """From held-out predictions and errors. Each row's width is learned from the other parts."""
    inputs = np.column_stack([x, predictions.clip(-4, 4) * 2]).astype(np.float32)
    sizes = np.log(np.abs(errors) + 0.2 * np.abs(errors).mean() + 1e-12)
    rows = Rows(inputs, (sizes - sizes.mean()).astype(np.float32)[:, None])
    folds = [np.flatnonzero(parts == part) for part in np.unique(parts)]
    recipe = replace(_RECIPE, direct=inputs.shape[1] <= 200)
    paths = ridge_fold_paths(Job(recipe, rows, inputs[:0], {"C": _COSTS}), folds)
    guesses = np.empty((len(rows), len(_COSTS)))
    for fold, steps in zip(folds, paths, strict=True):
        guesses[fold] = np.hstack([step.scores for step in steps])
    best = int(np.square(guesses - rows.targets).sum(axis=0).argmin())
    ratios = np.abs(errors) / np.exp(guesses[:, best].clip(*_LIMITS))
    one_more_row = np.square(weights / weights.sum()).sum()  # 1/n if the weights are equal
    share = min(1.0, coverage * (1 + one_more_row))
    factor = np.quantile(ratios, share, weights=weights, method="inverted_cdf")
    return Bounds(fit(replace(recipe, C=_COSTS[best]), rows), float(factor))

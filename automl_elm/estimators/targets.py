"""A user's labels or numbers as a solver takes them, and the way back from its scores."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.heads.calibration import Calibrator, fit_calibrator
from automl_elm.elm.job import Predictor, Rows
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.table import SOLVERS
from automl_elm.estimators.arrays import Arrays, Scaling
from automl_elm.estimators.validation import leading_of_each_class
from automl_elm.onnx import Value


def _unless_ones(weights: np.ndarray) -> np.ndarray | None:
    return None if (weights == 1).all() else weights


@dataclass(frozen=True)
class Classes:
    weights: np.ndarray  # (classes,), from `class_weight`
    calibrates: bool
    calibrator: Calibrator
    totals: np.ndarray  # (classes,) the weight of all rows so far
    scored: Arrays | None = None  # what the calibrator was fitted to

    @classmethod
    def of(cls, weights: np.ndarray, calibrates: bool) -> Classes:
        zeros = np.zeros(len(weights))
        softmax = Calibrator("logits", np.ones(1), zeros, len(weights) == 2)
        return cls(weights, calibrates, softmax, zeros)

    def rows(self, z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Rows:
        """A row without a label gets the weight 0."""
        weights = weights * np.r_[self.weights, 0][y[:, 0]]
        return Rows.of_classes(z, np.maximum(y[:, 0], 0), len(self.weights), _unless_ones(weights))

    def calibrated(self, rows: Rows, scored: Arrays, recipe: Recipe) -> Classes:
        """With these rows too. Each class's scored rows are weighed up to that class's total."""
        assert rows.labels is not None
        totals = self.totals + np.bincount(rows.labels, rows.weights_or_ones, rows.n_classes)
        if self.scored:  # the newest rows of each class, in a bounded number
            scored += self.scored
            scored = scored.take(leading_of_each_class(scored.y[:, 0]))
        labels, scores = scored.y[:, 0], scored.x.astype(np.float64)
        weights = scored.weights * totals[labels] / np.bincount(labels, scored.weights)[labels]
        kind = SOLVERS[recipe.solver].class_scores
        fitted = fit_calibrator(scores, labels, weights, kind)
        if not fitted.slopes.any():  # held-out rows show nothing: let the scores still break ties
            slope = 0.01 / max(float(np.abs(scores).max()), 1.0)
            fitted = replace(fitted, slopes=np.r_[slope, fitted.slopes[1:]])
        return replace(self, calibrator=fitted, totals=totals, scored=scored)

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        return self.calibrator(scores)

    def emit(self, scores: Value) -> Value:
        return self.calibrator.emit(scores)


@dataclass(frozen=True)
class Numbers:
    centre: np.ndarray  # (K,)
    unit: np.ndarray  # (K,)

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray, is_robust: bool) -> Numbers:
        centre = np.median(y, axis=0) if is_robust else np.average(y, axis=0, weights=weights)
        return cls(centre, Scaling.of(y, np.arange(len(y)), np.arange(y.shape[1])).unit)

    def rows(self, z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Rows:
        return Rows(z, ((y - self.centre) / self.unit).astype(z.dtype), _unless_ones(weights))

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        return scores * self.unit + self.centre

    def emit(self, scores: Value) -> Value:
        return scores * self.unit + self.centre

    def warn_if_flat(self, model: Predictor, rows: Rows) -> None:
        """Where most targets equal their median, a robust loss takes all others for outliers."""
        is_tied = np.average(rows.targets == 0, axis=0, weights=rows.weights) > 0.5
        if not is_tied.any():
            return
        explained = np.abs(model.scores(rows.x[:: len(rows) // 1000 + 1])).mean(axis=0)
        if (is_flat := is_tied & (explained < 0.05 * np.abs(rows.targets).mean(axis=0))).any():
            message = (
                f"Most targets are {self.centre[is_flat][0]:g}, so the robust loss takes the rest "
                "for outliers and predicts about that for every row. ELMRegressor fits the mean."
            )
            warnings.warn(message, UserWarning, stacklevel=5)

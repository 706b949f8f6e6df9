"""Scores out-of-fold predictions: (n, K) probabilities, or (n, 1) standardised values."""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.heads.calibration import Calibrator, fit_calibrator
from automl_elm.elm.heads.targets import LinearCalibrator, TargetScaler, Warp, fit_line
from automl_elm.metrics import METRICS, SMALLEST_PROBABILITY, Answers, Metric
from automl_elm.search.problem import Problem
from automl_elm.search.validation.plan import Plan

Head = Calibrator | LinearCalibrator
"""Turns a model's scores into predictions."""


@dataclass(frozen=True)
class Scorer:
    truth: np.ndarray  # class positions, or standardised values
    weights: np.ndarray
    parts: np.ndarray
    metric: Metric
    n_classes: int
    positive: int | None
    units: TargetScaler | None
    # Later rows may lie at another level. A head must not learn that from them: it would inflate
    # the score, and shift the final model, which learns from those rows too, a second time.
    may_shift: bool = True

    @classmethod
    def of(cls, problem: Problem, plan: Plan) -> Scorer:
        y, units = problem.y[plan.scored], None if problem.n_classes else problem.units
        return cls(
            units.standardise(y) if units else y,
            np.ones(len(y)) if problem.weights is None else problem.weights[plan.scored],
            plan.parts,
            METRICS[problem.metric],
            problem.n_classes,
            problem.positive,
            units,
            may_shift=not plan.looks_ahead,
        )

    def take(self, rows: np.ndarray | slice) -> Scorer:
        return replace(
            self, truth=self.truth[rows], weights=self.weights[rows], parts=self.parts[rows]
        )

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """(fitting rows, scored rows) for each part."""
        masks = [self.parts == part for part in np.unique(self.parts)]
        return [(~mask if len(masks) > 1 else mask, mask) for mask in masks]

    def fit_head(self, scores: np.ndarray, kind: str | Warp, start: Head | None = None) -> Head:
        if isinstance(kind, Warp) and not self.may_shift:
            return LinearCalibrator(kind, slope=1.0, intercept=0.0)
        if isinstance(kind, Warp):
            return fit_line(scores, self.truth, self.weights, kind, self.metric.uses_absolute_error)
        assert not isinstance(start, LinearCalibrator)
        return fit_calibrator(scores, self.truth, self.weights, kind, start, self.may_shift)

    # The smooth loss steers sweeps and blends. A count such as accuracy is too noisy for that.

    def row_scores(self, predictions: np.ndarray) -> np.ndarray:
        """(n,): the true class's probability, or the error. A blend's is its members' mean."""
        if self.n_classes:
            return predictions[np.arange(len(self.truth)), self.truth]
        return (predictions[:, 0] - self.truth).astype(np.float32)

    def row_losses(self, row_scores: np.ndarray) -> np.ndarray:
        if self.n_classes:
            return -np.log(np.maximum(row_scores, SMALLEST_PROBABILITY))
        return np.abs(row_scores) if self.metric.uses_absolute_error else np.square(row_scores)

    def smooth_loss(self, predictions: np.ndarray) -> float:
        """Squared errors count by their root, so that one margin suits every task."""
        mean = np.average(self.row_losses(self.row_scores(predictions)), weights=self.weights)
        return float(mean if self.n_classes or self.metric.uses_absolute_error else mean**0.5)

    # The user's metric decides the winner.

    def answers(self, predictions: np.ndarray, class_weights: np.ndarray | None = None) -> Answers:
        """`class_weights` multiplies each class's probability before the likeliest is taken."""
        if self.units:
            truth, predicted = self.units.restore(self.truth), self.units.restore(predictions[:, 0])
        else:
            truth, predicted = (
                self.truth,
                (predictions if class_weights is None else predictions * class_weights).argmax(1),
            )
        return Answers(truth, predicted, self.weights, predictions, self.positive)

    def fit_class_weights(self, predictions: np.ndarray) -> np.ndarray | None:
        """The threshold for two classes; for more, how much to weigh the rare ones."""
        if not self.metric.has_threshold:
            return None
        rarity = -np.log(
            np.bincount(self.truth, self.weights, self.n_classes) + self.weights.mean()
        )
        logs = [rarity * power for power in np.linspace(0, 1.2, 7)]
        if self.n_classes == 2:
            middle = (rarity[1] - rarity[0]) / 2
            shifts = np.linspace(-1, 1, 21) * (1.5 + abs(middle))
            logs = [np.array([0, middle + shift]) for shift in sorted(shifts, key=abs)]
        candidates = np.exp(logs - np.max(logs, axis=1, keepdims=True))
        return max(
            candidates,
            key=lambda class_weights: self.metric.score(self.answers(predictions, class_weights)),
        )

    def fair_answers(self, predictions: np.ndarray) -> Answers:
        """Each row's threshold comes from the other parts."""
        answers = self.answers(predictions)
        for fitting, scored in self.splits() if self.metric.has_threshold else []:
            class_weights = self.take(fitting).fit_class_weights(predictions[fitting])
            answers.predicted[scored] = (predictions[scored] * class_weights).argmax(axis=1)
        return answers

    def loss(self, predictions: np.ndarray) -> float:
        return self.metric.loss(self.metric.score(self.fair_answers(predictions)))

    def metrics(self, predictions: np.ndarray) -> dict[str, float]:
        answers = self.fair_answers(predictions)
        names = self.metric.name, "accuracy" if self.n_classes else "r2"
        scores = {name: METRICS[name].score(answers) for name in names}
        return {**scores, "loss": self.metric.loss(scores[self.metric.name])}

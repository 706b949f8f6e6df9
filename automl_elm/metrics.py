"""The metrics that a search can optimise and `evaluate` reports.

To add one, write a function of `Answers` and decorate it with `@metric`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify, suggest

SMALLEST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Answers:
    """A model's answers beside the truth."""

    truth: np.ndarray  # (n,) class positions, or values
    predicted: np.ndarray  # (n,) likewise
    weights: np.ndarray  # (n,)
    probabilities: np.ndarray  # (n, K); unused for numbers
    positive: int | None = None  # the class that F1 is about; None averages over classes

    def take(self, rows: np.ndarray) -> Answers:
        parts = self.truth, self.predicted, self.weights, self.probabilities
        truth, predicted, weights, probabilities = (part[rows] for part in parts)
        return Answers(truth, predicted, weights, probabilities, self.positive)

    @property
    def counted(self) -> np.ndarray:
        """The truth of the rows that have a weight."""
        return self.truth[self.weights > 0]

    def mean(self, values: np.ndarray) -> float:
        return float(values @ self.weights / self.weights.sum())

    def per_class(self, classes: np.ndarray, counted: np.ndarray | float = 1.0) -> np.ndarray:
        return np.bincount(classes, self.weights * counted, self.probabilities.shape[1])


type Score = Callable[[Answers], float]


@dataclass(frozen=True)
class Metric:
    """A score, and what the search needs to know about it.

    The search fits and blends by a smooth loss: log loss for classes, and squared or absolute
    error for numbers.
    """

    score: Score
    task: str
    higher_is_better: bool = False  # and then 1 is perfect; otherwise 0 is
    has_threshold: bool = False  # the likeliest class is not always its best answer
    weighs_classes_alike: bool = False  # so validation needs rows of every rare class
    uses_absolute_error: bool = False  # as its smooth loss
    ranks_as_smooth_loss: bool = False  # of two models, both prefer the same one
    sorts_rows: bool = False  # which makes it slow to resample
    why_undefined: Callable[[Answers], str | None] = lambda _: None

    @property
    def name(self) -> str:
        return self.score.__name__

    def reported(self, answers: Answers, notify: Notify) -> float:
        """The score to show a user. Where it has no meaning: NaN, and a notice of the reason."""
        if why := self.why_undefined(answers):
            notify(f"{self.name} has no value here: {why}.")
            return math.nan
        return self.score(answers)

    def constant_score(self, answers: Answers) -> float:
        """The best score that one and the same answer for all these rows can get."""
        truth, weights = answers.truth, answers.weights
        if self.task == "regression":
            median = np.quantile(truth, 0.5, weights=weights, method="inverted_cdf")
            guesses = {answers.mean(truth), float(median)}
        else:
            shares = answers.per_class(truth) / weights.sum()
            alike = np.broadcast_to(shares, answers.probabilities.shape)
            answers = replace(answers, probabilities=alike)
            guesses = {int(shares.argmax())}
            guesses |= set() if answers.positive is None else {answers.positive}
        constants = (replace(answers, predicted=np.full(len(truth), guess)) for guess in guesses)
        return min(map(self.score, constants), key=self.loss)

    def loss(self, score: float) -> float:
        """Lower is better and 0 is perfect. It is its own inverse."""
        return 1 - score if self.higher_is_better else score


METRICS: dict[str, Metric] = {}


def metric(task: str, **traits: Any) -> Callable[[Score], Score]:
    """Offer a function as a metric, under its name. `traits` are the fields of `Metric`."""

    def register(score: Score) -> Score:
        METRICS[score.__name__] = Metric(score, task, **traits)
        return score

    return register


def metrics_for(task: str) -> dict[str, Metric]:
    """The task's metrics by name, the default first."""
    return {name: each for name, each in METRICS.items() if each.task == task}


def choose_metric(name: object, task: str) -> Metric:
    fitting = metrics_for(task)
    if name is None:
        return next(iter(fitting.values()))
    if not isinstance(name, str):
        given = getattr(name, "__name__", repr(name))
        raise InputError(
            f"metric takes the name of a metric, not the {type(name).__name__} {given}. "
            f"Choose from {', '.join(map(repr, fitting))}."
        )
    if name not in fitting:
        raise InputError(f"--metric {name!r} is not a metric for {task}. {suggest(name, fitting)}")
    return fitting[name]


@metric("classification", ranks_as_smooth_loss=True)
def log_loss(answers: Answers) -> float:
    likelihood = answers.probabilities[np.arange(len(answers.truth)), answers.truth]
    return answers.mean(-np.log(np.maximum(likelihood, SMALLEST_PROBABILITY)))


@metric("classification", higher_is_better=True)
def accuracy(answers: Answers) -> float:
    return answers.mean(answers.predicted == answers.truth)


@metric("classification", higher_is_better=True, has_threshold=True, weighs_classes_alike=True)
def balanced_accuracy(answers: Answers) -> float:
    present = answers.per_class(answers.truth)
    found = answers.per_class(answers.truth, answers.predicted == answers.truth)
    return float(np.mean(found[present > 0] / present[present > 0]))


def _why_no_f1(answers: Answers) -> str | None:
    is_met = answers.positive in (None, *np.union1d(answers.counted, answers.predicted))
    return None if is_met else "the positive class neither occurs nor is predicted"


@metric(
    "classification",
    higher_is_better=True,
    has_threshold=True,
    weighs_classes_alike=True,
    why_undefined=_why_no_f1,
)
def f1(answers: Answers) -> float:
    found = answers.per_class(answers.truth, answers.predicted == answers.truth)
    either = answers.per_class(answers.truth) + answers.per_class(answers.predicted)
    scores = 2 * found / np.where(either > 0, either, 1)
    return float(np.mean(scores[either > 0 if answers.positive is None else answers.positive]))


def _why_no_roc_auc(answers: Answers) -> str | None:
    if np.ptp(answers.counted) == 0:
        return "all rows are of one class"
    if answers.positive is not None and answers.positive not in answers.counted:
        return "no row is of the positive class"
    return None


@metric(
    "classification",
    higher_is_better=True,
    weighs_classes_alike=True,
    sorts_rows=True,
    why_undefined=_why_no_roc_auc,
)
def roc_auc(answers: Answers) -> float:
    """One class against the rest: the positive one, or the mean over those that occur.

    NaN where no row of the class can be paired with a row of another.
    """
    n_classes = answers.probabilities.shape[1]
    named = 1 if n_classes == 2 else answers.positive
    areas = []
    for k in range(n_classes) if named is None else [named]:
        _, rank = np.unique(answers.probabilities[:, k], return_inverse=True)
        hits = np.bincount(rank, answers.weights * (answers.truth == k))
        misses = np.bincount(rank, answers.weights * (answers.truth != k))
        if pairs := hits.sum() * misses.sum():
            areas.append(hits @ (misses.cumsum() - misses / 2) / pairs)
    return float(np.mean(areas)) if areas else math.nan


@metric("regression", ranks_as_smooth_loss=True)
def rmse(answers: Answers) -> float:
    errors = np.abs(answers.predicted - answers.truth)
    largest = float(errors.max()) or 1.0  # squares of huge or tiny errors leave the float range
    return largest * answers.mean((errors / largest) ** 2) ** 0.5


@metric("regression", uses_absolute_error=True, ranks_as_smooth_loss=True)
def mae(answers: Answers) -> float:
    return answers.mean(np.abs(answers.predicted - answers.truth))


def _why_no_r2(answers: Answers) -> str | None:
    return "all rows have the same target" if np.ptp(answers.counted) == 0 else None


@metric("regression", higher_is_better=True, ranks_as_smooth_loss=True, why_undefined=_why_no_r2)
def r2(answers: Answers) -> float:
    spread = rmse(replace(answers, predicted=np.array(answers.mean(answers.truth))))
    return 1 - (rmse(answers) / spread) ** 2 if spread else float(rmse(answers) == 0)

"""The winner's score on new rows, corrected for selection bias and for its last rows.

Bootstrap bias correction (Tsamardinos et al. 2018): in each resample of whole groups the winner,
blend and threshold are chosen again, and then scored on the rows that the resample left out.
The final model also learns from more rows than the folds' models did; see `LearningCurve`.
"""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.metrics import Answers, Metric
from automl_elm.search.ensemble.blend import Shares, mix, select_blend
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.validation.scorer import Scorer

_OUT_OF_BAG_SPREAD = 1.3  # a score on left-out rows varies so much more than one on all rows
_EVEN_ODDS = 2.7  # standard errors at which a gain over a constant is as likely real as not


@dataclass(frozen=True)
class Estimate:
    score: float
    interval: tuple[float, float]  # approximately 95%


@dataclass(frozen=True)
class LearningCurve:
    """Of the winner's main member, taken to be a power law."""

    ratio: float = 1.0  # its loss with the folds' rows, over that with half of them
    doublings: float = 0.0  # from the folds' rows to the final model's

    def factor(self, bias: float) -> float:
        """`bias` allows for the member's loss having been chosen, and the halved one's not."""
        return float(np.clip(self.ratio * bias, 0.5, 1) ** np.clip(self.doublings, 0, 1))


def estimate(
    board: Leaderboard, groups: np.ndarray, score: float, curve: LearningCurve
) -> Estimate:
    """`groups` are those of the scored rows, and `score` is the winner's on them."""
    assert board.choice
    metric, answers = board.scorer.metric, board.scorer.fair_answers(mix(board.choice.winner))
    losses, gains, biases = _resample(board, groups, answers)
    seen = metric.loss(score)
    fair = seen + max(0.0, float(np.mean(biases or [0.0])))
    loss = fair * curve.factor(fair / seen) if seen else fair
    n_telling = len(np.unique(groups))
    if board.scorer.n_classes:  # the commonest class alone tells nothing
        n_telling = min(n_telling, 2 * (len(groups) - int(np.bincount(answers.truth).max())) + 1)
    # Resamples of a few rows overstate the error. By chance it is at most that of coin tosses.
    gain_error = min(_spread(gains) / _OUT_OF_BAG_SPREAD, 0.5 / n_telling**0.5)
    loss = _towards_chance(loss, fair, gain_error, metric, answers)
    # Left-out rows keep their wider spread here: it stands for the difference between the folds'
    # models and the final one, which no resample shows. Corrections are as uncertain as large.
    error = float(np.hypot(_spread(losses), (fair - seen) + abs(fair - loss)))
    low, high = sorted(map(metric.loss, _interval(loss, error, board.scorer)))
    return Estimate(metric.loss(loss), (low, high))


def _resample(
    board: Leaderboard, groups: np.ndarray, answers: Answers
) -> tuple[list[float], list[float], list[float]]:
    """On left-out rows: the winner's loss, its gain over a constant, and its selection bias."""
    scorer, metric, random = board.scorer, board.scorer.metric, np.random.default_rng(0)
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() < 4:  # too few to resample
        groups = np.arange(len(groups))
    n_groups, n_choices = groups.max() + 1, int(np.clip(2e5 / len(groups), 16, 50))
    losses, gains, biases = [], [], []
    for draw in range(n_choices if metric.sorts_rows else 200):
        counts = np.bincount(random.integers(n_groups, size=n_groups), minlength=n_groups)[groups]
        inside, outside = np.flatnonzero(counts), np.flatnonzero(counts == 0)
        left_out = answers.take(outside)
        if len(outside) < 2 or metric.why_undefined(left_out):
            continue
        losses.append(metric.loss(metric.score(left_out)))
        if draw < n_choices:
            if np.ptp(left_out.truth):  # else a constant is perfect
                gains.append(_gain(losses[-1], metric, left_out))
            chooser = replace(scorer.take(inside), weights=(scorer.weights * counts)[inside])
            again = mix(_choose_again(chooser, inside, board), nested=True)
            chosen = scorer.take(outside).answers(
                again[outside], chooser.fit_class_weights(again[inside])
            )
            biases.append(metric.loss(metric.score(chosen)) - losses[-1])
    return losses, gains, biases


def _choose_again(scorer: Scorer, rows: np.ndarray, board: Leaderboard) -> Shares:
    trials, metric = board.shortlist, scorer.metric
    if len(board.members) > 1:
        return select_blend(scorer, trials, board.admits, rows)
    is_dear = metric.sorts_rows and scorer.n_classes > 2  # a sort for every class
    if is_dear or metric.ranks_as_smooth_loss:
        losses = [scorer.row_losses(each.row_scores[rows]) @ scorer.weights for each in trials]
    else:
        class_weights = scorer.fit_class_weights(trials[0].predictions[rows])
        answers = (scorer.answers(each.predictions[rows], class_weights) for each in trials)
        losses = [metric.loss(metric.score(each)) for each in answers]
    return {trials[int(np.argmin(losses))]: 1.0}


def _gain(loss: float, metric: Metric, answers: Answers) -> float:
    """Over a constant guess, from −1 to 1. A share varies less than a difference on few rows."""
    constant = metric.loss(metric.constant_score(answers))
    return (constant - loss) / (constant + loss) if constant + loss else 0.0


def _towards_chance(
    loss: float, validated: float, error: float, metric: Metric, answers: Answers
) -> float:
    """A mean of the loss and a constant guess's, by the odds that there is anything to learn.

    A pattern that is in the table by chance is in every fold and resample, so neither shows it.
    """
    gain = _gain(validated, metric, answers)
    z = min(abs(gain) / error, 10) if error else 10 * bool(gain)
    by_chance = 1 / (1 + np.exp((z**2 - _EVEN_ODDS**2) / 2))
    if metric.task == "classification":  # so may a class's lead be
        totals = answers.per_class(answers.truth)
        even = np.where(totals > 0, totals.sum() / np.count_nonzero(totals), 0)
        n_effective = totals.sum() ** 2 / np.square(answers.weights).sum()
        chi_squared = n_effective * np.square(totals - even).sum() / even.max() / totals.sum()
        kept = max(0.0, 1 - np.count_nonzero(totals) / (chi_squared + 1e-12))  # James and Stein
        factors = (even + kept * (totals - even))[answers.truth] / totals[answers.truth]
        answers = replace(answers, weights=answers.weights * factors)
    return float(loss + by_chance * (metric.loss(metric.constant_score(answers)) - loss))


def _spread(values: list[float]) -> float:
    """The standard deviation, of values whose squares may overflow."""
    largest = max(map(abs, values), default=0.0)
    return float(np.std(np.divide(values, largest)) * largest) if largest else 0.0


def _interval(loss: float, error: float, scorer: Scorer) -> tuple[float, float]:
    """Symmetric in the logarithm, as losses are skewed; in the log-odds, if they end at 1."""
    if not scorer.n_classes or not scorer.metric.higher_is_better:
        reach = np.exp(min(1.96 * error / loss, 3)) if loss else 1.0
        low, high = loss / reach, loss * reach
    else:
        reach = np.exp(min(1.96 * error / (loss * (1 - loss)), 3)) if 0 < loss < 1 else 1.0
        low, high = (loss * r / (1 - loss + loss * r) for r in (1 / reach, reach))
    if scorer.n_classes:  # no error among n rows still allows a rate of 3/n
        high = max(high, loss + 3 / len(scorer.truth))
        high = min(high, 1.0) if scorer.metric.higher_is_better else high
    return float(low), float(high)

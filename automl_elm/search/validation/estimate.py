"""The winner's score on new rows, corrected for its being the best of many and for its last rows.

Bootstrap bias correction (Tsamardinos et al. 2018): in each resample of whole groups the winner,
blend and threshold are chosen again, and then scored on the rows that the resample left out.
The final model also learns from more rows than the folds' models did; see `Growth`.
"""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.search.ensemble.blend import Candidate, Rules, Shares, mix, select_blend
from automl_elm.search.validation.scorer import Scorer


@dataclass(frozen=True)
class Estimate:
    score: float
    interval: tuple[float, float]  # approximately 95%


@dataclass(frozen=True)
class Growth:
    """The learning curve of the winner's main member, taken to be a power law."""

    ratio: float = 1.0  # its loss with the folds' rows, over that with half of them
    doublings: float = 0.0  # from the folds' rows to the final model's

    def factor(self, flattery: float) -> float:
        """`flattery` allows for the member's loss having been chosen, and the halved one's not."""
        return float(np.clip(self.ratio * flattery, 0.5, 1) ** np.clip(self.doublings, 0, 1))


def estimate(
    scorer: Scorer,
    groups: np.ndarray,
    candidates: list[Candidate],
    winner: Shares,
    rules: Rules,
    score: float,
    growth: Growth,
) -> Estimate:
    """`groups` are those of the scored rows, and `score` is the winner's on them."""
    metric, random = scorer.metric, np.random.default_rng(0)
    final = scorer.fair_answers(mix(winner, {c.index: c.predictions for c in candidates}))
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() < 4:  # too few to resample
        groups = np.arange(len(groups))
    n_groups, flattery, spread = groups.max() + 1, [0.0], [0.0]
    n_choices = int(np.clip(2e5 / len(groups), 16, 50))
    for draw in range(200):
        counts = np.bincount(random.integers(n_groups, size=n_groups), minlength=n_groups)[groups]
        inside, outside = np.flatnonzero(counts), np.flatnonzero(counts == 0)
        if len(outside) < 2:
            continue
        if draw >= n_choices and metric.name == "roc_auc":  # each of its scores takes a sort
            break
        plain = metric.loss(metric.score(final.take(outside)))
        spread.append(plain)
        if draw < n_choices:
            chooser = replace(scorer.take(inside), weights=(scorer.weights * counts)[inside])
            shares = _choose_again(chooser, inside, candidates, rules, len(winner) > 1)
            again = mix(shares, {c.index: c.nested for c in candidates})
            answers = scorer.take(outside).answers(
                again[outside], chooser.fit_favour(again[inside])
            )
            flattery.append(metric.loss(metric.score(answers)) - plain)
    seen = metric.loss(score)
    fair = seen + max(0.0, float(np.mean(flattery[1:] or flattery)))
    loss = fair * growth.factor(fair / seen) if seen else fair
    corrections = (fair - seen) + (fair - loss)
    low, high = _interval(loss, np.array(spread[1:] or spread), corrections, scorer)
    ends = sorted([metric.loss(low), metric.loss(high)])
    return Estimate(metric.loss(loss), (ends[0], ends[1]))


def _choose_again(
    scorer: Scorer, rows: np.ndarray, candidates: list[Candidate], rules: Rules, blended: bool
) -> Shares:
    if blended:
        return select_blend(scorer, candidates, rules, rows)
    metric = scorer.metric
    is_dear = metric.name == "roc_auc" and scorer.n_classes > 2  # a sort for every class
    if is_dear or metric.name in ("log_loss", "rmse", "mae", "r2"):  # which rank as the smooth loss
        losses = [scorer.row_losses(c.evidence[rows]) @ scorer.weights for c in candidates]
    else:
        favour = scorer.fit_favour(candidates[0].predictions[rows])
        answers = (scorer.answers(c.predictions[rows], favour) for c in candidates)
        losses = [metric.loss(metric.score(each)) for each in answers]
    return {candidates[int(np.argmin(losses))].index: 1.0}


def _interval(
    loss: float, resampled: np.ndarray, corrections: float, scorer: Scorer
) -> tuple[float, float]:
    """Symmetric in the logarithm, as losses are skewed.

    Left-out rows vary 1.3 times as much as the whole score does. That margin is kept: it stands
    for the difference between the folds' models and the final one, which no resample shows.
    The corrections are taken to be as uncertain as they are large.
    """
    largest = float(resampled.max()) or 1.0
    error = float(np.hypot((resampled / largest).std() * largest, corrections))
    reach = 1.96 * error / loss if loss else 0.0
    low, high = loss * np.exp(-min(reach, 3)), loss * np.exp(min(reach, 3))
    if scorer.n_classes:  # no error among n rows still allows a rate of 3/n
        high = max(high, loss + 3 / len(scorer.truth))
        high = min(high, 1.0) if scorer.metric.higher_is_better else high
    return float(low), float(high)

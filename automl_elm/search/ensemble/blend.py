"""Chooses the winner among finished trials: the best one, or a weighted mean of a few."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from automl_elm.search.trial import Trial
from automl_elm.search.validation.scorer import Scorer

type Shares = dict[Trial, float]
"""Weights that sum to 1, the largest first."""

type Admits = Callable[[Sequence[Trial]], bool]
"""Whether these trials may form a blend."""

MOST_MEMBERS = 8
_ROUNDS = 14
# The share of the loss that a member must save to pay for itself, and for each of its megabytes.
_MARGIN, _MARGIN_A_MEGABYTE = 5e-4, 4e-4


@dataclass(frozen=True)
class Choice:
    winner: Shares
    blend: Shares  # the best blend, whether or not it won; may have one member
    loss: float


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The best first, with a handicap on each further one of an entry: unlike ones blend best."""
    seen, places = Counter[str](), {}
    by_loss = sorted(trials, key=lambda each: (each.metrics["loss"], each.smooth_loss, each.index))
    for rank, trial in enumerate(by_loss):
        places[trial] = min(rank, 30) + 3 * seen[trial.name]
        seen[trial.name] += 1
    return sorted(places, key=places.__getitem__)


def mix(shares: Shares, nested: bool = False) -> np.ndarray:
    """The members' weighted out-of-fold predictions."""
    parts = [np.float32(s) * (t.nested if nested else t.predictions) for t, s in shares.items()]
    return np.sum(parts, 0)


def select_blend(
    scorer: Scorer, trials: Sequence[Trial], admits: Admits, rows: np.ndarray | slice = slice(None)
) -> Shares:
    """Greedy selection with replacement (Caruana et al. 2004), on the scorer's rows.

    Whole votes keep the weights coarse, which guards against fitting the validation rows.
    """
    weights = scorer.weights.astype(np.float32)
    scores = np.array([each.row_scores[rows] for each in trials])
    megabytes = np.array([each.metrics.get("fold_model_megabytes", 0.0) for each in trials])
    margins = _MARGIN + _MARGIN_A_MEGABYTE * megabytes
    votes, total = np.zeros(len(scores)), np.zeros_like(scores[0])
    best, lowest = votes, np.inf
    for n_votes in range(1, _ROUNDS + 1):
        members = [trial for trial, count in zip(trials, votes, strict=True) if count]
        losses = scorer.row_losses((total + scores) / np.float32(n_votes)) @ weights
        losses = losses * (1 + margins @ (votes > 0) + margins * (votes == 0))
        chosen = next(
            at
            for at in map(int, losses.argsort(kind="stable"))
            if votes[at] or not members or admits([*members, trials[at]])
        )
        votes[chosen] += 1
        total = total + scores[chosen]
        if losses[chosen] < lowest * (1 - 1e-6):
            best, lowest = votes / n_votes, losses[chosen]
    members_at = sorted(
        map(int, np.flatnonzero(best)), key=lambda at: (-best[at], trials[at].index)
    )
    return {trials[at]: float(best[at]) for at in members_at}


def choose(scorer: Scorer, trials: Sequence[Trial], admits: Admits | None) -> Choice:
    """`trials` are ranked. Without `admits` there is no blend."""
    single, least = {trials[0]: 1.0}, trials[0].metrics["loss"]
    if admits is None:
        return Choice(single, single, least)
    blend = select_blend(scorer, trials, admits)
    if len(blend) > 1 and (loss := scorer.loss(mix(blend))) <= least:
        return Choice(blend, blend, loss)
    return Choice(single, blend, least)

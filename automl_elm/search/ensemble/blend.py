"""Chooses the winner among finished trials: the best one, or a weighted mean of a few."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from automl_elm.search.validation.scorer import Scorer

Shares = dict[int, float]
"""Weights that sum to 1, by trial index."""

MOST_MEMBERS = 8
_CANDIDATES = 24
_ROUNDS = 14
# The share of the loss that a member must save to pay for itself, and for each of its megabytes.
_MARGIN, _MARGIN_A_MEGABYTE = 5e-4, 4e-4


@dataclass(frozen=True)
class Candidate:
    index: int
    name: str  # its entry in the search space
    loss: tuple[float, float]  # by the user's metric, then by the smooth loss to break ties
    evidence: np.ndarray  # see Scorer.evidence
    predictions: np.ndarray
    nested: np.ndarray
    megabytes: float = 0.0


@dataclass(frozen=True)
class Rules:
    may_blend: bool = True
    fits: Callable[[list[int]], bool] = lambda members: len(members) <= MOST_MEMBERS


def shortlist(candidates: list[Candidate]) -> list[Candidate]:
    return [each for each in ranked(candidates) if len(each.predictions)][:_CANDIDATES]


def ranked(candidates: list[Candidate]) -> list[Candidate]:
    """The best first, with a handicap on each further one of an entry: unlike ones blend best."""
    seen, handicapped = Counter[str](), []
    for rank, candidate in enumerate(sorted(candidates, key=lambda c: (c.loss, c.index))):
        handicapped.append((min(rank, 30) + 3 * seen[candidate.name], rank, candidate))
        seen[candidate.name] += 1
    return [candidate for *_, candidate in sorted(handicapped)]


def mix(shares: Shares, predictions: Mapping[int, np.ndarray]) -> np.ndarray:
    return np.sum([np.float32(share) * predictions[index] for index, share in shares.items()], 0)


def weightiest_first(shares: Shares) -> list[int]:
    return sorted(shares, key=lambda index: (-shares[index], index))


def select_blend(
    scorer: Scorer,
    candidates: list[Candidate],
    rules: Rules,
    rows: np.ndarray | slice = slice(None),
) -> Shares:
    """Greedy selection with replacement (Caruana et al. 2004), on the scorer's rows.

    Whole votes keep the weights coarse, which guards against fitting the validation rows.
    """
    weights, indices = scorer.weights.astype(np.float32), [each.index for each in candidates]
    evidence = np.array([each.evidence[rows] for each in candidates])
    margins = np.array([_MARGIN + _MARGIN_A_MEGABYTE * each.megabytes for each in candidates])
    votes, total = np.zeros(len(evidence)), np.zeros_like(evidence[0])
    best, lowest = votes, np.inf
    for n_votes in range(1, _ROUNDS + 1):
        members = [indices[at] for at in np.flatnonzero(votes)]
        losses = scorer.row_losses((total + evidence) / np.float32(n_votes)) @ weights
        losses = losses * (1 + margins @ (votes > 0) + margins * (votes == 0))
        chosen = next(
            at
            for at in losses.argsort(kind="stable")
            if votes[at] or not members or rules.fits([*members, indices[at]])
        )
        votes[chosen] += 1
        total = total + evidence[chosen]
        if losses[chosen] < lowest * (1 - 1e-6):
            best, lowest = votes / n_votes, losses[chosen]
    return {indices[at]: float(best[at]) for at in np.flatnonzero(best)}


@dataclass(frozen=True)
class Choice:
    winner: Shares
    blend: Shares  # the best blend, whether or not it won; may have one member
    loss: float


def choose(scorer: Scorer, candidates: list[Candidate], rules: Rules) -> Choice:
    """`candidates` are a shortlist, the best first."""
    single = {candidates[0].index: 1.0}
    if not rules.may_blend:
        return Choice(single, single, candidates[0].loss[0])
    blend = select_blend(scorer, candidates, rules)
    loss = scorer.loss(mix(blend, {c.index: c.predictions for c in candidates}))
    if len(blend) > 1 and loss <= candidates[0].loss[0]:
        return Choice(blend, blend, loss)
    return Choice(single, blend, candidates[0].loss[0])

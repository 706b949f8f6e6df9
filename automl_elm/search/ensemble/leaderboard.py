"""The trials so far as competitors: who leads, what blends, and what fits the limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_elm.search.ensemble.blend import (
    MOST_MEMBERS,
    Candidate,
    Choice,
    Rules,
    Shares,
    choose,
    ranked,
    shortlist,
)
from automl_elm.search.footprint import Footprint, combined
from automl_elm.search.space.proposer import Result
from automl_elm.search.trial import Outcome
from automl_elm.search.validation.scorer import Scorer

_MOST_IN_THE_RUNNING = 60  # well beyond a shortlist, so that the order of arrival cannot matter
_RECENT_TABLES = 16


def footprint_of(outcome: Outcome) -> Footprint | None:
    """Measured only in a search that has limits."""
    if "file_bytes" not in outcome.metrics:
        return None
    return Footprint(outcome.metrics["file_bytes"], outcome.metrics["latency_seconds"])


@dataclass(frozen=True)
class Table:
    candidates: list[Candidate]  # a shortlist, the best first
    choice: Choice | None


class Leaderboard:
    def __init__(self, scorer: Scorer, may_blend: bool, limit: Footprint) -> None:
        self.scorer, self.limit, self.rules = scorer, limit, Rules(may_blend, self._fit_together)
        self.outcomes: dict[int, Outcome] = {}  # by index
        self.footprints: dict[int, Footprint] = {}
        self._candidates: dict[int, Candidate] = {}
        self._smooth_losses: dict[int, float] = {}
        self._most_members = MOST_MEMBERS
        self._tables: dict[tuple[int, ...], Table] = {}

    def add(self, index: int, outcome: Outcome) -> None:
        self.outcomes[index] = outcome
        if footprint := footprint_of(outcome):
            self.footprints[index] = footprint
        if outcome.state != "finished" or self._is_oversized(index):
            return
        scorer, evidence = self.scorer, self.scorer.evidence(outcome.predictions)
        smooth = scorer.smooth_loss(outcome.predictions)
        # Squared errors are compared by their root, so that one margin suits every task.
        is_squared = not scorer.n_classes and scorer.metric.name != "mae"
        self._smooth_losses[index] = math.sqrt(smooth) if is_squared else smooth
        loss = outcome.metrics["loss"], smooth
        size = outcome.metrics.get("fold_model_megabytes", 0.0)
        self._candidates[index] = Candidate(
            index, outcome.spec.name, loss, evidence, outcome.predictions, outcome.nested, size
        )
        for behind in ranked(list(self._candidates.values()))[_MOST_IN_THE_RUNNING:]:
            if len(behind.predictions):
                self._retire(behind.index)

    def _retire(self, index: int) -> None:
        """With many classes, each trial's predictions run to tens of megabytes."""
        outcome = self.outcomes[index] = self.outcomes[index].without_predictions()
        arrays: dict[str, Any] = dict.fromkeys(
            ("evidence", "predictions", "nested"), outcome.nested
        )
        self._candidates[index] = replace(self._candidates[index], **arrays)  # it keeps its rank
        self._tables = dict(list(self._tables.items())[-_RECENT_TABLES:])

    def withdraw(self, index: int) -> None:
        del self._candidates[index]

    def rule_out(self, winner: Shares, footprint: Footprint) -> None:
        """The winner's file broke a limit. A blend gets fewer members; a single model is out."""
        if len(winner) > 1:
            self._most_members = len(winner) - 1
            self._tables.clear()
        else:
            (index,) = winner
            self.footprints[index] = footprint
            self.withdraw(index)

    def table(self, up_to: float = math.inf) -> Table:
        """Among the trials with an index up to the one given."""
        key = tuple(index for index in sorted(self._candidates) if index <= up_to)
        if key not in self._tables:
            best = shortlist([self._candidates[index] for index in key])
            self._tables[key] = Table(best, choose(self.scorer, best, self.rules) if best else None)
        return self._tables[key]

    def results(self, up_to: float) -> list[Result]:
        choice = self.table(up_to).choice
        useful = {*choice.winner, *choice.blend} if choice else set()
        return [
            Result(outcome.spec, self._smooth_losses.get(index, math.inf), index in useful)
            for index, outcome in sorted(self.outcomes.items())
            if index <= up_to
            and not self._is_oversized(index)  # its entry may do well when smaller
        ]

    def _is_oversized(self, index: int) -> bool:
        return index in self.footprints and self.footprints[index].excess(self.limit) > 1

    def leader_losses(self, up_to: float, n_rows: int) -> np.ndarray | None:
        best = self.table(up_to).candidates
        return self.scorer.row_losses(best[0].evidence[:n_rows]) if best else None

    def most_nodes(self, name: str, up_to: float) -> float:
        """How large the entry's next model may be, going by those that broke a limit."""
        sizes = [
            self.outcomes[index].metrics["n_nodes"] * 0.9 / footprint.excess(self.limit) ** 1.3
            for index, footprint in self.footprints.items()
            if index <= up_to
            and self.outcomes[index].spec.name == name
            and self._is_oversized(index)
        ]
        return min(sizes, default=math.inf)

    def _fit_together(self, members: Sequence[int]) -> bool:
        if len(members) > self._most_members or not self.footprints:
            return len(members) <= self._most_members
        blend = combined([self.footprints[index] for index in members], [*self.footprints.values()])
        return blend.excess(self.limit) <= 1

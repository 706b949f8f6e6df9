"""The trials so far as competitors: who leads, what blends, and what fits the limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from automl_elm.search.ensemble.blend import MOST_MEMBERS, Admits, Choice, choose, ranked
from automl_elm.search.footprint import Footprint, combined
from automl_elm.search.trial import Fitted, Trial
from automl_elm.search.validation.scorer import Scorer

_SHORTLIST = 24
_MOST_WITH_PREDICTIONS = 60  # well beyond the shortlist, so that the order of arrival cannot matter


@dataclass(frozen=True)
class Leaderboard:
    scorer: Scorer
    most_members: int = MOST_MEMBERS
    limit: Footprint = Footprint()  # noqa: RUF009  (it is frozen)
    final_fit_admits: Admits = lambda members: True
    trials: tuple[Trial, ...] = ()  # by index, whatever their state

    def with_trial(self, trial: Trial) -> Leaderboard:
        """In the place of any with the same index. Those far behind give up their memory."""
        if trial.state == "finished" and len(trial.predictions):
            trial = replace(
                trial,
                row_scores=self.scorer.row_scores(trial.predictions),
                smooth_loss=self.scorer.smooth_loss(trial.predictions),
            )
        trials = [trial, *(each for each in self.trials if each.index != trial.index)]
        ranking = ranked(filter(self._competes, trials))
        lighter = {t: t.without_arrays() for t in ranking[_MOST_WITH_PREDICTIONS:] if len(t.nested)}
        if not self.limit.is_limited:  # else a measured model may have to stand in
            behind = ranking[_SHORTLIST:_MOST_WITH_PREDICTIONS]
            lighter |= {each: replace(each, model=None) for each in behind if each.model}
        by_index = sorted(trials, key=lambda each: each.index or 0)
        return replace(self, trials=tuple(lighter.get(each, each) for each in by_index))

    def with_model(self, trial: Trial, model: Fitted | None) -> Leaderboard:
        """A trial that could get no final model is out."""
        if model is None:
            return self.with_trial(replace(trial, state="failed", note="the final fit failed"))
        return self.with_trial(replace(trial, model=replace(model, is_final=True)))

    def without_winner(self, footprint: Footprint) -> Leaderboard:
        """The winner's file broke a limit. A blend gets fewer members; a single model is out."""
        if len(self.members) > 1:
            return replace(self, most_members=len(self.members) - 1)
        return self.with_trial(self.members[0].with_footprint(footprint))

    def up_to(self, index: float) -> Leaderboard:
        earlier = tuple(each for each in self.trials if (each.index or 0) <= index)
        return self if len(earlier) == len(self.trials) else replace(self, trials=earlier)

    @cached_property
    def shortlist(self) -> list[Trial]:
        """The best first."""
        ranking = ranked(filter(self._competes, self.trials))
        return [each for each in ranking if len(each.predictions)][:_SHORTLIST]

    @cached_property
    def choice(self) -> Choice | None:
        admits = self.admits if self.most_members > 1 else None
        return choose(self.scorer, self.shortlist, admits) if self.shortlist else None

    @property
    def members(self) -> list[Trial]:
        """The winner's, the weightiest first."""
        return list(self.choice.winner) if self.choice else []

    def admits(self, members: Sequence[Trial]) -> bool:
        if len(members) > self.most_members or not self.final_fit_admits(members):
            return False
        if not (own := [each.footprint for each in members if each.footprint]):
            return True
        measured = [each.footprint for each in self.trials if each.footprint]
        return combined(own, measured).excess(self.limit) <= 1

    def excess(self, trial: Trial) -> float:
        """Its file's size or latency as a multiple of the limit. Up to 1 fits."""
        return trial.footprint.excess(self.limit) if trial.footprint else 0.0

    def most_nodes(self, name: str) -> float:
        """How large the entry's next model may be, going by those that broke a limit."""
        broke = (each for each in self.trials if each.name == name and self.excess(each) > 1)
        sizes = (each.metrics["n_nodes"] * 0.9 / self.excess(each) ** 1.3 for each in broke)
        return min(sizes, default=math.inf)

    def _competes(self, trial: Trial) -> bool:
        return trial.state == "finished" and self.excess(trial) <= 1

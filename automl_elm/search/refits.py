"""What the winner needs once the trials end: its members' final fits, and its learning curve."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from automl_elm.search import trial
from automl_elm.search.budget import Budget, with_rows
from automl_elm.search.ensemble.blend import weightiest_first
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.trial import Context, Fitted, Limits, Outcome
from automl_elm.search.validation.estimate import Growth

_CURVE_SHARE = 0.6  # a trial on half the rows takes about so much of its time
_CURVE_AFTER = 8  # a search of fewer trials has no time to set aside for the curve


@dataclass(frozen=True)
class Task:
    call: tuple[Any, ...]  # for Workers.submit
    end: Callable[[Any], None]  # takes the result, or None if the worker was lost
    seconds: float  # expected
    is_vital: bool = False  # without it there would be no model


class Refits:
    def __init__(self, context: Context, leaderboard: Leaderboard, budget: Budget) -> None:
        self.context, self.leaderboard, self.budget = context, leaderboard, budget
        self.models: dict[int, Fitted | None] = {}  # by index; None while being fitted
        self.is_hurried = False  # the user has interrupted the search
        self.wants_curve = not context.plan.looks_ahead  # later rows may differ from earlier ones
        self._halved: dict[int, Outcome | None] = {}  # a trial again, on half its rows

    def seconds_owed(self) -> float:
        """If the search ended now."""
        problem, budget, outcomes = self.context.problem, self.budget, self.leaderboard.outcomes
        specs = (outcomes[index].spec for index in self._waiting())
        cut = (budget.cut_refit(spec, problem, budget.trial_seconds) for spec in specs)
        fits = sum(budget.expected(spec, spec.fit_cost(problem, len(problem))) for spec in cut)
        has_curve = self.wants_curve and len(outcomes) >= _CURVE_AFTER and self._members()
        return fits + (_CURVE_SHARE * outcomes[self._members()[0]].seconds if has_curve else 0)

    def next_task(self, n_workers: int) -> Task | None:
        while waiting := self._waiting():
            if task := self._fit(waiting[0], min(0.9, n_workers / len(waiting))):
                return task
        return self._curve(self._members()[0]) if self._members() else None

    def release_losers(self) -> None:
        """Frees the models of trials that are out of the running. One that returns is refitted."""
        leaderboard = self.leaderboard
        if leaderboard.limit.is_limited:  # a measured model may have to stand in
            return
        for index in leaderboard.outcomes.keys() - {
            c.index for c in leaderboard.table().candidates
        }:
            leaderboard.outcomes[index] = replace(leaderboard.outcomes[index], model=None)
            self.models.pop(index, None)

    def growth(self) -> Growth:
        index = self._members()[0]
        halved, model = self._halved.get(index), self.models[index]
        if not halved or not model or not halved.metrics.get("loss"):
            return Growth()
        ratio = self.leaderboard.outcomes[index].metrics["loss"] / halved.metrics["loss"]
        return Growth(ratio, math.log2(model.n_rows / (2 * halved.spec["rows"])))

    def _members(self) -> list[int]:
        choice = self.leaderboard.table().choice
        return weightiest_first(choice.winner if choice else {})

    def _waiting(self) -> list[int]:
        return [index for index in self._members() if index not in self.models]

    def _left(self) -> float:
        return 0.0 if self.is_hurried else self.budget.left()

    def _fit(self, index: int, share: float) -> Task | None:
        """None if the model from the folds will have to do."""
        outcome, problem, left = (
            self.leaderboard.outcomes[index],
            self.context.problem,
            self._left(),
        )
        spec, stand_in = outcome.spec, outcome.model
        if self.context.updatable:  # later updates take every row as seen
            spec, stand_in = with_rows(spec, len(problem)), None
        elif not (self.leaderboard.limit.is_limited and spec.method.sized_by_rows):
            spec = self.budget.cut_refit(spec, problem, left * share)
        seconds = self.budget.expected(spec, spec.fit_cost(problem, len(problem)))
        lacks_latest_rows = self.context.plan.looks_ahead
        if stand_in and (
            seconds > left or (spec["rows"] <= stand_in.n_rows and not lacks_latest_rows)
        ):
            self.models[index] = stand_in
            return None
        self.models[index] = None
        deadline = left if stand_in else math.inf
        end = partial(self._end_fit, index, stand_in, self.is_hurried)
        return Task((trial.refit, spec, deadline), end, seconds, stand_in is None)

    def _end_fit(
        self, index: int, stand_in: Fitted | None, was_hurried: bool, fitted: Fitted | None
    ) -> None:
        self.models[index] = fitted or stand_in
        if self.models[index] is None and self.is_hurried and not was_hurried:
            del self.models[index]  # to be started again
        elif self.models[index] is None:
            self.leaderboard.withdraw(index)

    def _curve(self, index: int) -> Task | None:
        outcome, plan, left = self.leaderboard.outcomes[index], self.context.plan, self._left()
        seconds = _CURVE_SHARE * outcome.seconds
        if index in self._halved or not self.wants_curve or seconds > 1.3 * left:
            return None
        self._halved[index] = None
        spec = with_rows(
            outcome.spec, max(1, min(outcome.spec["rows"], len(plan.folds[0].train)) // 2)
        )
        keep = partial(self._halved.__setitem__, index)
        return Task((trial.run, spec, Limits(deadline=left)), keep, seconds)

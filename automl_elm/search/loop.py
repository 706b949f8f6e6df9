"""The search: keeps the workers busy with trials, then with the final fits of the best."""

import itertools
import math
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from automl_elm.search import trial
from automl_elm.search.budget import Budget, with_nodes, with_rows
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.executors.processes import Pool, WorkerLost
from automl_elm.search.footprint import Footprint
from automl_elm.search.log import Logged, TrialLog
from automl_elm.search.refits import Refits, Task
from automl_elm.search.space.proposer import Proposer, Ticket
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Context, Fitted, Limits, Outcome

_GAIN = 0.002  # a smaller share of the loss does not count as an improvement
_LUCK = 4  # nor does the log-likelihood that the best of some fifty equal trials gains by chance
_TRIALS_WITHOUT_GAIN = 12
_CHEAP = 0.15  # of the time that a trial may take
_REFIT_SHARE = 0.4  # of a trial's time. A dearer final fit is left out if need be: it gains little.


@dataclass(frozen=True)
class Hooks:
    on_trial: Callable[[Logged], None]
    on_tick: Callable[[], None]  # called several times a second; may raise
    is_interrupted: Callable[[], bool]
    measure: Callable[[Outcome], Footprint]  # of a single model's exported file


@dataclass(frozen=True)
class _Running:
    task: Task
    due: float
    index: int | None  # with `number`, None unless it is a trial
    number: int | None


class Search:
    def __init__(
        self,
        context: Context,
        proposer: Proposer,
        leaderboard: Leaderboard,
        budget: Budget,
        workers: Pool,
        log: TrialLog,
        hooks: Hooks,
    ) -> None:
        self.context, self.proposer, self.leaderboard = context, proposer, leaderboard
        self.budget, self.workers, self.log, self.hooks = budget, workers, log, hooks
        self.problem, self.plan = context.problem, context.plan
        self.refits = Refits(context, leaderboard, budget)
        self.ending = ""  # why no more trials are started
        self._has_ended = False  # a later `run` only makes the final fits of another winner
        self._tickets: dict[int, Ticket] = {}
        self._running: dict[Future[Any], _Running] = {}
        self._gained = (math.inf, 0, time.perf_counter())  # the loss, after how many trials, when
        self._began = time.perf_counter()
        for logged in log.trials:
            hooks.on_trial(logged)
            if logged.index is not None:
                self._tickets[logged.index] = logged.ticket
                leaderboard.add(logged.index, logged.outcome)

    def run(self) -> None:
        """Afterwards every member of the leaderboard' winner has a model."""
        while True:
            if self.hooks.is_interrupted() and self.ending != "interrupted":
                self.ending, self.refits.is_hurried = "interrupted", True
                self._stop_workers()
            elif self._running and self._may_stop_late_work():
                self.ending = self.ending or "time"
                self._stop_workers()
            while len(self._running) < self.workers.count and self._start_something():
                pass
            if not self._running:
                self._has_ended = True
                return
            if done := wait(self._running, 0.05, FIRST_COMPLETED).done:
                self._collect(done)
                self._go_on_if_time_is_left()
            self.hooks.on_tick()

    def next_number(self) -> int:
        taken = {t.number for t in self.log.trials} | {r.number for r in self._running.values()}
        return next(number for number in itertools.count() if number not in taken)

    def _go_on_if_time_is_left(self) -> None:
        """Work that was under way may have taken far less time than was set aside for it."""
        is_ample = self.ending == "time" and self._spare_seconds() > self.budget.trial_seconds
        if is_ample and not self._has_ended:
            self.ending = ""

    def _may_stop_late_work(self) -> bool:
        is_vital = any(running.task.is_vital for running in self._running.values())
        return self.budget.is_overdue() and not is_vital

    def _stop_workers(self) -> None:
        self.workers.interrupt()
        self._collect(wait(self._running).done)

    def _start_something(self) -> bool:
        index = next(index for index in itertools.count() if index not in self._tickets)
        self.ending = self.ending or self._reason_to_end(index)
        if self.ending:
            if task := self.refits.next_task(self.workers.count):
                self._submit(task)
            return task is not None
        # Without a clock, trial k sees just the trials up to k − jobs, however they are timed.
        up_to = index - self.workers.count if self.budget.deadline is None else math.inf
        if up_to < math.inf and any(
            at not in self.leaderboard.outcomes for at in range(int(up_to) + 1)
        ):
            return False
        if not self._start_trial(index, up_to):
            self.ending = "time"
        return True

    def _reason_to_end(self, index: int) -> str:
        if self.budget.n_trials is not None:
            return "trials" if index >= self.budget.n_trials else ""
        _, n_then, then = self._gained
        stale = time.perf_counter() - then
        has_waited = stale > max(
            self.budget.patience * self.budget.seconds, 0.5 * (then - self._began)
        )
        has_tried = len(self.leaderboard.outcomes) - n_then >= _TRIALS_WITHOUT_GAIN
        is_past_starts = index > 0 and self._tickets[index - 1].start is None
        return "plateau" if has_waited and has_tried and is_past_starts else ""

    def _start_trial(self, index: int, up_to: float) -> bool:
        budget, leaderboard = self.budget, self.leaderboard
        spare, is_first = (
            self._spare_seconds(),
            not self._running and not leaderboard.table().choice,
        )
        if spare <= 0 and (not is_first or len(self._tickets) > 10):
            return False
        # Near the end a somewhat smaller trial is still worth running, but a tiny one is not.
        least_seconds = 0.02 if is_first else budget.trial_seconds / 2
        seconds = min(budget.trial_seconds, max(spare / (1 + _REFIT_SHARE), least_seconds))
        earlier = [self._tickets[at] for at in range(index)]
        for ticket in self.proposer.proposals(index, earlier, leaderboard.results(up_to)):
            spec = self._within_limits(ticket.spec, up_to)
            spec = budget.cut_trial(spec, self.problem, self.plan, seconds)
            # A growing model ends when told to, so it only needs the time for a useful size.
            least = with_nodes(spec, 200) if spec.method.grows else spec
            needed = budget.expected(spec, least.trial_cost(self.problem, self.plan))
            refit_share = min(_REFIT_SHARE, trial.refit_share(least, self.context))
            if is_first or needed * (1 + refit_share) <= spare:
                break
        else:
            return False
        has_clock = budget.deadline is not None
        aim = min(seconds, 0.9 * spare / (1 + refit_share)) if has_clock else math.inf
        leader = self._leader_to_keep_up_with(spec, needed, up_to)
        limits = Limits(aim, math.inf if is_first else budget.left(), leader)
        job = trial.run_to_the_end if leaderboard.limit.is_limited else trial.run
        self._tickets[index] = replace(ticket, spec=spec)
        needed = max(needed, 0.7 * aim) if spec.method.grows and has_clock else needed
        number = self.next_number()
        end = partial(self._end_trial, index, number, time.time())
        task = Task((job, spec, limits), end, needed * (1 + refit_share), is_first)
        self._submit(task, index, number)
        return True

    def _leader_to_keep_up_with(
        self, spec: Spec, seconds: float, up_to: float
    ) -> np.ndarray | None:
        """A family's first trial is never pruned, nor an entry's first if that is cheap."""
        tried = [outcome.spec for at, outcome in self.leaderboard.outcomes.items() if at <= up_to]
        is_cheap = seconds < _CHEAP * self.budget.trial_seconds
        if any(s.name == spec.name if is_cheap else s["family"] == spec["family"] for s in tried):
            return self.leaderboard.leader_losses(up_to, len(self.plan.folds[0].valid))
        return None

    def _within_limits(self, spec: Spec, up_to: float) -> Spec:
        most = self.leaderboard.most_nodes(spec.name, up_to)
        if most == math.inf:
            return spec
        cut = with_rows if spec.method.sized_by_rows else with_nodes
        return cut(spec, max(4, int(most)))

    def _spare_seconds(self) -> float:
        """What a new trial and its final fit may take, after all that is already promised."""
        left, now = self.budget.left(), time.time()
        running = sum(max(0.0, each.due - now) for each in self._running.values())
        return min(left, (left * self.workers.count - running - self.refits.seconds_owed()) * 0.9)

    def _submit(self, task: Task, index: int | None = None, number: int | None = None) -> None:
        running = _Running(task, time.time() + task.seconds, index, number)
        self._running[self.workers.submit(*task.call)] = running

    def _collect(self, futures: set[Future[Any]]) -> None:
        for future in [future for future in self._running if future in futures]:  # as started
            running, loss = self._running.pop(future), future.exception()
            if loss is not None and not isinstance(loss, WorkerLost):
                raise loss
            running.task.end(self._lost(running, loss) if loss else future.result())

    def _lost(self, running: _Running, loss: BaseException) -> Outcome | None:
        if running.index is None:
            return None
        spec = self._tickets[running.index].spec
        seconds = time.time() - (running.due - running.task.seconds)
        if self.ending == "interrupted":
            return Outcome(spec, "stopped", seconds, "interrupted")
        if self.budget.is_overdue():
            return Outcome(spec, "stopped", seconds, "time ran out")
        return Outcome(spec, "failed", seconds, str(loss))

    def _end_trial(self, index: int, number: int, started_at: float, outcome: Outcome) -> None:
        ticket, models = self._tickets[index], self.refits.models
        if outcome.state == "finished":
            grown = outcome.path.get("path_L") if outcome.spec.method.grows else None
            ran = with_nodes(ticket.spec, int(grown[-1])) if grown else ticket.spec
            self.budget.observe(ran, ran.trial_cost(self.problem, self.plan), outcome.seconds)
            if self.leaderboard.limit.is_limited and outcome.model:
                model, outcome = outcome.model, self._measured(outcome, outcome.model)
                # More rows would change an exact kernel's size, and no other model's.
                if outcome.spec.method.sized_by_rows or model.n_rows >= len(self.problem):
                    models[index] = model
            elif trial.is_final(outcome, self.context):
                models[index] = outcome.model
        counts = outcome.note != "interrupted"
        logged = Logged(number, index if counts else None, started_at, ticket, outcome)
        self.log.append(logged)
        self.leaderboard.add(index, outcome)
        if not self.ending:  # afterwards final fits are under way
            self.refits.release_losers()
        self.hooks.on_trial(logged)
        choice = self.leaderboard.table().choice
        if choice and choice.loss + self._least_gain(choice.loss) < self._gained[0]:
            self._gained = choice.loss, len(self.leaderboard.outcomes), time.perf_counter()

    def _least_gain(self, loss: float) -> float:
        by_chance = _LUCK / len(self.plan.scored) * (1 if self.problem.n_classes else loss)
        return max(_GAIN * loss, by_chance)

    def _measured(self, outcome: Outcome, model: Fitted) -> Outcome:
        footprint, spec = self.hooks.measure(outcome), outcome.spec
        sizes = {
            "file_bytes": footprint.bytes,
            "latency_seconds": footprint.seconds,
            "n_nodes": model.n_rows if spec.method.sized_by_rows else spec.size,
        }
        return replace(outcome, metrics=outcome.metrics | sizes)

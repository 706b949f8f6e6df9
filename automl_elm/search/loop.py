"""The search: keeps the workers busy with trials until the budget or the gains run out."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.search import objective
from automl_elm.search.budget import Budget, with_nodes, with_rows
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.executors.processes import Pool, WorkerLost
from automl_elm.search.final_fit import refit_seconds
from automl_elm.search.footprint import Footprint
from automl_elm.search.objective import Context, Limits
from automl_elm.search.space.proposer import Proposer
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial

_GAIN = 0.002  # a smaller share of the loss does not count as an improvement
_LUCK = 4  # nor does the log-likelihood that the best of some fifty equal trials gains by chance
_TRIALS_WITHOUT_GAIN = 12
_CHEAP = 0.15  # of the time that a trial may take
_REFIT_SHARE = 0.4  # of a trial's time. A dearer final fit is left out if need be: it gains little.


@dataclass(frozen=True)
class Callbacks:
    on_trial: Callable[[Trial, Leaderboard], None]
    is_interrupted: Callable[[], bool]  # called several times a second; may raise
    measure: Callable[[Trial], Footprint]  # of a single model's exported file


@dataclass(frozen=True)
class Study:
    """A search that has ended."""

    leaderboard: Leaderboard
    history: tuple[Trial, ...]  # all that were logged, without their arrays
    budget: Budget  # with the machine's measured speed
    ending: str  # time, trials, plateau or interrupted


def search(
    context: Context,
    proposer: Proposer,
    leaderboard: Leaderboard,
    budget: Budget,
    workers: Pool,
    earlier: Sequence[Trial],
    callbacks: Callbacks,
) -> Study:
    """`earlier` are the trials of a search that is resumed."""
    for trial in earlier:
        if trial.index is not None:
            leaderboard = leaderboard.with_trial(trial)
    history = [trial.without_arrays() for trial in earlier]
    return _Loop(context, proposer, leaderboard, budget, workers, history, callbacks).run()


def first_free(taken: Iterable[int | None]) -> int:
    numbers = set(taken)
    return next(number for number in itertools.count() if number not in numbers)


class _Loop:
    def __init__(
        self,
        context: Context,
        proposer: Proposer,
        leaderboard: Leaderboard,
        budget: Budget,
        workers: Pool,
        history: list[Trial],
        callbacks: Callbacks,
    ) -> None:
        self.context, self.problem, self.plan = context, context.problem, context.plan
        self.proposer, self.leaderboard, self.budget = proposer, leaderboard, budget
        self.workers, self.history, self.callbacks = workers, history, callbacks
        self.running: dict[Future[Trial], Trial] = {}
        self.began = time.perf_counter()
        self.last_gain = (math.inf, 0, self.began)  # the loss, after how many trials, and when

    def run(self) -> Study:
        while not self.callbacks.is_interrupted():
            ending = self._fill_workers()
            if not self.running:
                return self._ended(ending)
            while not (done := wait(self.running, 0.05, FIRST_COMPLETED).done):
                if self.callbacks.is_interrupted():
                    return self._ended("interrupted")
                if self.budget.is_overdue() and self.leaderboard.shortlist:
                    return self._ended("time")
            self._collect(done)
        return self._ended("interrupted")

    def _ended(self, ending: str) -> Study:
        if self.running:
            self.workers.interrupt()
            self._collect(wait(self.running).done, ending)
        return Study(self.leaderboard, tuple(self.history), self.budget, ending)

    def _fill_workers(self) -> str:
        """Starts trials on the idle workers. Returns what keeps it from starting more."""
        while len(self.running) < self.workers.count:
            known = {
                each.index: each for each in (*self.leaderboard.trials, *self.running.values())
            }
            index = first_free(known)
            earlier = [known[at] for at in range(index)]
            if self.budget.n_trials is not None and index >= self.budget.n_trials:
                return "trials"
            if self.budget.n_trials is None and self._has_plateaued(earlier):
                return "plateau"
            # Without a clock, trial k sees just the trials up to k − jobs, however they are timed.
            last = index - self.workers.count if self.budget.deadline is None else math.inf
            if last < math.inf and any((t.index or 0) <= last for t in self.running.values()):
                break
            if not self._start(earlier, self.leaderboard.up_to(last)):
                return "time"
        return ""

    def _has_plateaued(self, earlier: list[Trial]) -> bool:
        _, n_then, then = self.last_gain
        patience = max(self.budget.patience * self.budget.seconds, 0.5 * (then - self.began))
        has_tried = len(self.leaderboard.trials) - n_then >= _TRIALS_WITHOUT_GAIN
        is_past_starts = bool(earlier) and earlier[-1].start is None
        return time.perf_counter() - then > patience and has_tried and is_past_starts

    def _start(self, earlier: list[Trial], seen: Leaderboard) -> bool:
        """False if there is no time for any trial."""
        budget, has_clock = self.budget, self.budget.deadline is not None
        is_first = not self.running and not self.leaderboard.shortlist
        left = budget.left()
        owed = refit_seconds(self.context, seen, budget, self.workers.count) if has_clock else 0
        if left <= owed and (not is_first or len(earlier) > 10):
            return False
        # Near the end a somewhat smaller trial is still worth running, but a tiny one is not.
        room = min(left - owed, left / (1 + _REFIT_SHARE))
        least_seconds = 0.02 if is_first else budget.trial_seconds / 2
        seconds = min(budget.trial_seconds, max(room, least_seconds))
        blended = {*seen.choice.winner, *seen.choice.blend} if seen.choice else set()
        # An entry whose model was too large may do well when smaller.
        ended = [each for each in seen.trials if seen.excess(each) <= 1]
        for trial in self.proposer.proposals(earlier, ended, blended):
            spec = _within_limits(trial.spec, seen)
            spec = budget.cut_trial(spec, self.problem, self.plan, seconds)
            # A growing model ends when told to, so it only needs the time for a useful size.
            least = with_nodes(spec, 200) if spec.solver.grows else spec
            needed = budget.expected(spec, least.trial_cost(self.problem, self.plan))
            refit_share = min(_REFIT_SHARE, objective.refit_share(least, self.context))
            room = min(left - owed, left / (1 + refit_share))
            if is_first or needed <= room:
                break
        else:
            return False
        limits = Limits(
            aim=min(seconds, 0.9 * room) if has_clock else math.inf,
            deadline=math.inf if is_first else left - owed / 2,
            leader=self._leader_to_keep_up_with(spec, needed, seen),
        )
        number = first_free(each.number for each in (*self.history, *self.running.values()))
        trial = replace(trial, proposed=spec, number=number, started_at=time.time())
        run = objective.run_and_refit if seen.limit.is_limited else objective.run
        self.running[self.workers.submit(run, trial, limits)] = trial
        return True

    def _leader_to_keep_up_with(
        self, spec: Spec, seconds: float, seen: Leaderboard
    ) -> np.ndarray | None:
        """A family's first trial is never pruned, nor an entry's first if that is cheap."""
        is_cheap = seconds < _CHEAP * self.budget.trial_seconds
        tried = (each.spec for each in seen.trials)
        alike = (s.name == spec.name if is_cheap else s["family"] == spec["family"] for s in tried)
        if not seen.shortlist or not any(alike):
            return None
        return seen.scorer.row_losses(seen.shortlist[0].row_scores[: len(self.plan.folds[0].valid)])

    def _collect(self, done: set[Future[Trial]], ending: str = "") -> None:
        for future in [future for future in self.running if future in done]:  # as started
            trial = self.running.pop(future)
            try:
                trial = future.result()
            except WorkerLost as loss:
                trial = _lost(trial, loss, ending)
            self._add(trial)

    def _add(self, trial: Trial) -> None:
        if trial.state == "finished":
            grown = trial.path.get("path_L") if trial.spec.solver.grows else None
            ran = with_nodes(trial.proposed, int(grown[-1])) if grown else trial.proposed
            cost = ran.trial_cost(self.problem, self.plan)
            self.budget = self.budget.with_timing(ran, cost, trial.seconds)
            if self.leaderboard.limit.is_limited and trial.model:
                trial = trial.with_footprint(self.callbacks.measure(trial))
        if trial.index is not None:
            self.leaderboard = self.leaderboard.with_trial(trial)
        self.history.append(trial.without_arrays())
        self.callbacks.on_trial(trial, self.leaderboard)
        if choice := self.leaderboard.choice:
            luck = _LUCK / len(self.plan.scored) * (1 if self.problem.n_classes else choice.loss)
            if choice.loss + max(_GAIN * choice.loss, luck) < self.last_gain[0]:
                self.last_gain = choice.loss, len(self.leaderboard.trials), time.perf_counter()


def _within_limits(spec: Spec, seen: Leaderboard) -> Spec:
    if (most := seen.most_nodes(spec.name)) == math.inf:
        return spec
    cut = with_rows if spec.solver.sized_by_rows else with_nodes
    return cut(spec, max(4, int(most)))


def _lost(trial: Trial, loss: WorkerLost, ending: str) -> Trial:
    trial = replace(trial, seconds=time.time() - trial.started_at)
    if ending == "interrupted":  # without an index, a resumed search runs it again
        return replace(trial, state="stopped", note="interrupted", index=None)
    if ending == "time":
        return replace(trial, state="stopped", note="time ran out")
    return replace(trial, state="failed", note=str(loss))

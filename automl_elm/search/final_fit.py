"""After the search: the winner's members on all rows, and its learning curve."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from automl_elm.search import objective
from automl_elm.search.budget import Budget, with_rows
from automl_elm.search.ensemble.estimate import LearningCurve
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.executors.processes import Pool, WorkerLost
from automl_elm.search.objective import Context, Limits
from automl_elm.search.trial import Trial

_CURVE_SHARE = 0.6  # a trial on half the rows takes about so much of its time
_CURVE_AFTER = 8  # a search of fewer trials has no time to set aside for the curve
_GRACE = 0.1  # seconds; a small table gets all its rows, even if that runs a little late


@dataclass(frozen=True)
class Refitted:
    leaderboard: Leaderboard  # each member of its winner has its final model
    context: Context  # with the rows that the leaderboard's predictions are for
    curve: LearningCurve = LearningCurve()  # noqa: RUF009  (it is frozen)
    n_rows: int | None = None  # in a large table, if a pass has counted them
    streaming_scores: tuple[float, float] | None = None  # before and after the passes


type FinalFit = Callable[[Budget, Pool, Callable[[], bool], Context, Leaderboard], Refitted]
"""The third argument tells whether the user has interrupted."""


@dataclass(frozen=True, eq=False)
class _Call:
    member: Trial
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    is_vital: bool = False  # without it the member would have no model


def refit_seconds(context: Context, board: Leaderboard, budget: Budget, n_workers: int) -> float:
    """How long `fit_in_memory` would take if the search ended now."""
    problem, waiting = context.problem, (m.spec for m in board.members if not m.has_final_model)
    cut = (budget.cut_refit(spec, problem, budget.trial_seconds) for spec in waiting)
    seconds = [budget.expected(spec, spec.fit_cost(problem, len(problem))) for spec in cut]
    if board.members and len(board.trials) >= _CURVE_AFTER and _has_curve(context):
        seconds.append(_CURVE_SHARE * board.members[0].seconds)
    return max([sum(seconds) / n_workers / 0.9, *seconds])


def fit_in_memory(
    budget: Budget,
    workers: Pool,
    is_interrupted: Callable[[], bool],
    context: Context,
    board: Leaderboard,
) -> Refitted:
    """A fold's model stands in where there is no time. A member without either drops out."""

    def left() -> float:
        return 0.0 if is_interrupted() else budget.left() + _GRACE

    halved: dict[int | None, Trial | None] = {}  # a trial again, on half its rows
    while board.members:
        waiting, leader = [m for m in board.members if not m.has_final_model], board.members[0]
        curve = [leader] if _has_curve(context) and leader.index not in halved else []
        if not waiting and not curve:
            break
        calls = _calls(context, waiting, curve, board.limit.is_limited, budget, workers.count, left)
        results = _run_all(calls, workers, lambda: is_interrupted() or budget.is_overdue())
        halved |= {each.index: results.get((each, objective.run)) for each in curve}
        for member in waiting:
            board = board.with_model(member, results.get((member, objective.refit)) or member.model)
    fitted = Refitted(board, context)
    if board.members and (half := halved.get(board.members[0].index)) and half.metrics.get("loss"):
        leader = board.members[0]
        assert leader.model
        doublings = math.log2(leader.model.n_rows / (2 * half.spec["rows"]))
        ratio = leader.metrics["loss"] / half.metrics["loss"]
        return replace(fitted, curve=LearningCurve(ratio, doublings))
    return fitted


def _has_curve(context: Context) -> bool:
    """Later rows may differ from earlier ones, and a streamed model is scored itself."""
    return not context.plan.looks_ahead and len(context.plan.everything) == len(context.problem)


def _calls(
    context: Context,
    waiting: list[Trial],
    curve: list[Trial],
    is_limited: bool,
    budget: Budget,
    n_workers: int,
    left: Callable[[], float],
) -> Iterator[_Call]:
    """Each is cut to the time that is left when a worker is free for it."""
    problem, plan = context.problem, context.plan
    for done, member in enumerate(waiting):
        spec, stand_in, seconds = member.spec, member.model, left()
        if context.updatable:  # later updates take every row as seen
            spec = with_rows(spec, len(problem))
        elif not (is_limited and spec.solver.sized_by_rows):
            share = min(0.9, n_workers / (len(waiting) - done))
            spec = budget.cut_refit(spec, problem, seconds * share)
        if stand_in is None:
            yield _Call(member, objective.refit, (spec,), is_vital=True)
        elif budget.expected(spec, spec.fit_cost(problem, len(problem))) <= seconds and (
            spec["rows"] > stand_in.n_rows or plan.looks_ahead  # else it lacks the latest rows
        ):
            yield _Call(member, objective.refit, (spec, seconds))
    for member in curve:
        if _CURVE_SHARE * member.seconds <= 1.3 * left():
            n_rows = max(1, min(member.spec["rows"], len(plan.folds[0].train)) // 2)
            half = Trial(with_rows(member.spec, n_rows))
            yield _Call(member, objective.run, (half, Limits(deadline=left())))


def _run_all(
    calls: Iterator[_Call], workers: Pool, is_late: Callable[[], bool]
) -> dict[tuple[Trial, object], Any]:
    """The results by member and function. A call that was stopped or lost has none."""
    running, results = dict[Future[Any], _Call](), dict[tuple[Trial, object], Any]()
    while True:
        while len(running) < workers.count and (call := next(calls, None)):
            running[workers.submit(call.function, *call.arguments)] = call
        if not running:
            return results
        done = wait(running, 0.05, FIRST_COMPLETED).done
        if not done and is_late() and not any(each.is_vital for each in running.values()):
            workers.interrupt()
        for future in done:
            call = running.pop(future)
            with suppress(WorkerLost):
                results[call.member, call.function] = future.result()

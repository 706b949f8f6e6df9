"""What a search may spend, and trials cut to fit it."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from automl_elm.elm.cost import Cost
from automl_elm.elm.solvers.cells import OVERLAP
from automl_elm.search.problem import Problem
from automl_elm.search.space.spec import Spec
from automl_elm.search.validation.plan import Plan

_TRIAL_SHARE = 0.22  # of the whole time, for one trial
_FEWEST_ROWS = 200
_FEWEST_NODES = 16
_FEWEST_STEPS = 18
_MOST_CELLS = 40
# Below this many nodes (rows in a solve, for an exact kernel), fewer rows cost less accuracy.
_ENOUGH_NODES = {"kernel": 1000, "grown": 300}


@dataclass(frozen=True)
class Budget:
    seconds: float  # for the whole command; without a deadline it only sizes the trials
    deadline: float | None  # by time.perf_counter. Without one, no decision looks at a clock.
    n_trials: int | None
    worker_bytes: float
    patience: float  # the share of `seconds` without a gain after which the search ends
    finishing: float = 0.0  # seconds kept back for the export, the report and registration
    streaming: float = 0.0  # and for passes over a large table
    backlog: Callable[[], float] = lambda: 0.0  # seconds of records that MLflow has yet to take
    # Each timed trial's kind of model, and the logarithm of its seconds over the predicted ones
    timings: tuple[tuple[object, float], ...] = ()

    @property
    def trial_seconds(self) -> float:
        return _TRIAL_SHARE * self.seconds

    @property
    def slowness(self) -> float:
        """For work other than trials, which varies between machines less than matrix products."""
        typical = statistics.median([ratio for _, ratio in self.timings] or [0.0])
        return min(1.6, math.exp(max(0.0, typical) / 2))

    def left(self) -> float:
        """Seconds until the workers must be done."""
        if self.deadline is None:
            return math.inf
        reserve = max(self.finishing * self.slowness, self.backlog() + 0.2) + self.streaming
        return self.deadline - time.perf_counter() - reserve

    def is_overdue(self) -> bool:
        """Workers check their deadlines between blocks. By now one should have."""
        return self.left() < -0.1 - 0.01 * self.seconds

    def with_timing(self, spec: Spec, predicted: Cost, seconds: float) -> Budget:
        if self.deadline is None or predicted.seconds <= 0.03:
            return self
        timing = _kind(spec), math.log(max(seconds, 1e-3) / predicted.seconds)
        return replace(self, timings=(*self.timings[-200:], timing))

    def expected(self, spec: Spec, predicted: Cost) -> float:
        """The predicted seconds, corrected by how this machine has done on the like so far."""
        own = _kind(spec)
        alike = [ratio for kind, ratio in self.timings if kind == own]
        recent = (alike or [ratio for _, ratio in self.timings] or [0.0])[-4:]
        return predicted.seconds * math.exp(sum(recent) / len(recent))

    def cut_trial(self, spec: Spec, problem: Problem, plan: Plan, seconds: float) -> Spec:
        """The spec with as few nodes and rows given up as will make it fit, or the smallest."""
        enough = _ENOUGH_NODES.get(spec.param("solver"), 150)
        stops_itself = spec.solver.grows and self.deadline is not None
        while True:
            if _most_rows(spec, problem) < min(spec["rows"], len(problem)):
                spec = with_rows(spec, _most_rows(spec, problem))
            n_rows, n_nodes = min(spec["rows"], len(plan.folds[0].train)), spec.largest_size
            timed = with_nodes(spec, enough) if stops_itself else spec
            fits_memory = spec.trial_cost(problem, plan).bytes <= self.worker_bytes
            if fits_memory and self.expected(spec, timed.trial_cost(problem, plan)) <= seconds:
                return spec
            fewer_nodes = n_nodes > enough and not (stops_itself and fits_memory)
            if fits_memory and _is_mostly_metric(spec, problem, plan):
                spec = spec.changed(metric_steps=int(spec.param("metric_steps") * 0.8))
            elif not fewer_nodes and n_rows > max(_FEWEST_ROWS, 3 * problem.n_classes):
                spec = with_rows(spec, int(n_rows * 0.75))
            elif n_nodes > _FEWEST_NODES and (fewer_nodes or not spec.solver.sized_by_rows):
                spec = with_nodes(spec, int(n_nodes * 0.85))
            else:
                return spec

    def cut_refit(self, spec: Spec, problem: Problem, seconds: float) -> Spec:
        """The spec on all rows, or on as many as fit, but on no fewer than it was scored with."""
        n_rows, least = _most_rows(spec, problem), min(spec["rows"], len(problem) * 3 // 4)
        while n_rows > least:
            cost = with_rows(spec, n_rows).fit_cost(problem, n_rows)
            if cost.bytes <= self.worker_bytes and self.expected(spec, cost) <= seconds:
                break
            n_rows = max(least, int(n_rows * 0.85))
        return with_rows(spec, n_rows)


def _most_rows(spec: Spec, problem: Problem) -> int:
    """An exact kernel's file and latency grow with its cells, so they are few."""
    most = int(_MOST_CELLS * spec.size / OVERLAP)
    return min(most, len(problem)) if spec.solver.sized_by_rows else len(problem)


def _is_mostly_metric(spec: Spec, problem: Problem, plan: Plan) -> bool:
    """On a wide table, fewer rows would hardly save time."""
    if spec.param("metric") == "none" or spec.param("metric_steps") < _FEWEST_STEPS:
        return False
    rest = spec.changed(metric_steps=0).trial_cost(problem, plan)
    return 2 * rest.seconds < spec.trial_cost(problem, plan).seconds


def _kind(spec: Spec) -> tuple[str, str]:
    return spec.param("solver"), spec.param("metric")


def with_rows(spec: Spec, n_rows: int) -> Spec:
    return spec.changed(rows=n_rows)


def with_nodes(spec: Spec, most: int) -> Spec:
    if spec.largest_size <= most:
        return spec
    share = most / spec.largest_size
    sizes = (
        {"L": sorted({max(1, int(n * share)) for n in spec.sweep["L"]})}
        if "L" in spec.sweep
        else {}
    )
    return Spec(spec.name, {**spec.params, "L": most}, {**spec.sweep, **sizes})

"""Runs a trial: a pure function of its spec, the problem and the plan, in any process."""

import math
import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from automl_elm.elm import methods
from automl_elm.elm.heads.targets import Warp
from automl_elm.elm.job import Job, Predictor, Step
from automl_elm.elm.network import Average
from automl_elm.elm.solvers.online import fit_online
from automl_elm.search.problem import Problem
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Fitted, Trial
from automl_elm.search.validation.plan import Plan
from automl_elm.search.validation.scorer import Scorer
from automl_elm.search.validation.sweep import Pick, pick, rough_losses

_HOPELESS = 0.2  # a first fold so much worse than the leader's, beyond doubt, ends a trial


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Context:
    """What all trials of a search share. A worker receives it once."""

    problem: Problem
    plan: Plan
    updatable: bool = False  # the final model keeps its sums, for `update`
    stored_rows: bool = False  # it may keep what gives training rows back
    caches: dict[Any, dict[Any, Any]] = field(default_factory=dict)  # saves time, changes nothing


@dataclass(frozen=True)
class Limits:
    aim: float = math.inf  # seconds; a growing model stops growing to end within them
    deadline: float = math.inf  # seconds; the trial is given up after them
    leader: np.ndarray | None = None  # the best trial's smooth losses on the first fold


def run(context: Context, trial: Trial, limits: Limits) -> Trial:
    started = time.perf_counter()
    try:
        trial = _CrossValidation(context, trial, limits).run()
    except OutOfTime:
        trial = replace(trial, state="stopped", note="time ran out")
    except (ArithmeticError, MemoryError, ValueError) as error:  # LinAlgError is a ValueError
        trial = replace(trial, state="failed", note=f"{type(error).__name__}: {error}")
    return replace(trial, seconds=time.perf_counter() - started)


def run_and_refit(context: Context, trial: Trial, limits: Limits) -> Trial:
    """For a search that must measure every model's file."""
    trial = run(context, trial, limits)
    if trial.state != "finished" or trial.has_final_model:
        return trial
    if not (model := refit(context, trial.spec) or trial.model):
        return trial
    # More rows would change an exact kernel's size, and no other model's.
    is_final = trial.spec.solver.sized_by_rows or model.n_rows >= len(context.problem)
    return replace(trial, model=replace(model, is_final=is_final))


def with_predictions(trial: Trial, best: Pick, scorer: Scorer) -> Trial:
    return replace(
        trial,
        metrics=trial.metrics | scorer.metrics(best.predictions),
        predictions=best.predictions,
        nested=best.nested,
        head=best.head,
    )


def score_kind(spec: Spec, problem: Problem) -> str | Warp:
    """What the model's scores stand for, and so which head they need."""
    return spec.solver.class_scores if problem.n_classes else problem.warp(spec["target"])


def refit_share(spec: Spec, context: Context) -> float:
    """The time of the final fit as a multiple of the trial's."""
    problem, plan = context.problem, context.plan
    if _averages(spec, plan):
        return 0.0
    single = replace(spec, sweep={}).fit_cost(problem, len(problem))
    return single.seconds / spec.trial_cost(problem, plan).seconds


def refit(context: Context, spec: Spec, deadline: float = math.inf) -> Fitted | None:
    """The spec's final model, or None if that fails or takes too long."""
    problem, plan, check = context.problem, context.plan, _checker(deadline)
    samples = [fold.train for fold in plan.folds] if _averages(spec, plan) else [plan.everything]
    samples, names = [sample[: spec["rows"]] for sample in samples], spec.block_names(problem)
    try:
        rows = (problem.rows(names, spec["target"], sample) for sample in samples)
        fit = partial(fit_online, exact=context.stored_rows) if context.updatable else methods.fit
        return _combined([fit(spec.recipe, each, check) for each in rows], samples, is_final=True)
    except OutOfTime, MemoryError, np.linalg.LinAlgError:
        return None


def _averages(spec: Spec, plan: Plan) -> bool:
    """The grown models of several folds average into a better one than a fit on all rows."""
    return spec.solver.grows and len(plan.folds) > 1 and not plan.looks_ahead


def _combined(models: list[Predictor], samples: list[np.ndarray], is_final: bool) -> Fitted:
    if len(models) == 1:
        return Fitted(models[0], len(samples[0]), is_final)
    return Fitted(Average(tuple(models)), len(np.unique(np.concatenate(samples))), is_final)


def _checker(seconds: float) -> Callable[[], None]:
    deadline = time.perf_counter() + seconds

    def check() -> None:
        if time.perf_counter() > deadline:
            raise OutOfTime

    return check


def fold_paths(context: Context, spec: Spec, check: Callable[[], None]) -> Iterator[Iterator[Step]]:
    """Each fold's fits. The labels of its validation rows take no part in them."""
    problem, plan, names = context.problem, context.plan, spec.block_names(context.problem)

    def job(train: np.ndarray, valid: np.ndarray, cache: dict[Any, Any]) -> Job:
        rows = problem.rows(names, spec["target"], train)
        if plan.looks_ahead:
            held_out = problem.later_inputs(names, valid, train)
        else:
            held_out = problem.inputs(names, valid)
        return Job(spec.recipe, rows, held_out, spec.sweep, check, cache)

    if spec.shares_work(plan):
        assert spec.solver.fold_paths is not None
        place, whole = np.argsort(plan.everything), job(plan.everything, plan.everything[:0], {})
        yield from spec.solver.fold_paths(whole, [place[fold.valid] for fold in plan.folds])
        return
    for number, fold in enumerate(plan.folds):
        cache = context.caches.setdefault((number, *names, spec["target"], spec["rows"]), {})
        yield methods.path(job(fold.train[: spec["rows"]], fold.valid, cache))


class _CrossValidation:
    def __init__(self, context: Context, trial: Trial, limits: Limits) -> None:
        self.context, self.trial, self.spec, self.limits = context, trial, trial.proposed, limits
        self.problem, self.plan = context.problem, context.plan
        self.check, self.aim = _checker(limits.deadline), time.perf_counter() + limits.aim
        self.scorer = Scorer.of(self.problem, self.plan)
        self.first_scorer = self.scorer.take(slice(len(self.plan.folds[0].valid)))
        self.kind = score_kind(self.spec, self.problem)

    def run(self) -> Trial:
        paths: list[list[Step]] = []
        for steps in fold_paths(self.context, self.spec, self.check):
            paths.append(self._grow(steps, paths) if self.spec.solver.grows else list(steps))
            if len(paths) == 1 and self._is_hopeless(paths[0]):
                return replace(self.trial, state="pruned", note="far behind after the first fold")
        points = list(zip(*paths, strict=False))  # as far as every fold got
        scores = [np.vstack([step.scores for step in point]) for point in points]
        best = pick(self.scorer, scores, self.kind)
        path = {f"path_{name}": [p[0].point[name] for p in points] for name in points[0][0].point}
        model = self._model(points[best.at])
        finished = replace(
            self.trial,
            state="finished",
            point=dict(points[best.at][0].point),
            path={**path, "path_loss": best.path_losses} if len(points) > 1 else {},
            metrics={"fold_model_megabytes": round(self._bytes(model) / 1e6, 2)},
            model=model,
        )
        return with_predictions(finished, best, self.scorer)

    def _grow(self, steps: Iterator[Step], earlier: list[list[Step]]) -> list[Step]:
        """The first fold grows until it stops gaining, the others as far, each within its time."""
        now, n_left = time.perf_counter(), len(self.plan.folds) - len(earlier)
        until = now + (self.aim - now) / n_left * (1.15 if earlier and n_left > 1 else 1)
        taken, lowest, lowest_at = [], math.inf, 0.0
        for step in islice(steps, min(map(len, earlier), default=None)):
            taken.append(step)
            if time.perf_counter() > until:
                break
            if not earlier:
                loss = self._rough_loss(step)
                if loss < lowest * 0.999:
                    lowest, lowest_at = loss, step.point["L"]
                elif step.point["L"] > 1.5 * lowest_at + 48:
                    break
        return taken

    def _rough_loss(self, step: Step) -> float:
        return rough_losses(self.first_scorer, step.scores, self.kind) @ self.first_scorer.weights

    def _is_hopeless(self, steps: list[Step]) -> bool:
        leader, scorer = self.limits.leader, self.first_scorer
        if leader is None or len(self.plan.folds) == 1 or self.spec.shares_work(self.plan):
            return False
        scores = min(steps, key=self._rough_loss).scores
        losses = scorer.row_losses(scorer.row_scores(scorer.fit_head(scores, self.kind)(scores)))
        behind = (losses - (1 + _HOPELESS) * leader) * scorer.weights
        return bool(behind.mean() > behind.std() / math.sqrt(len(behind)))

    def _bytes(self, model: Fitted | None) -> int:
        """Folds that share their work leave no model, but each node has a weight for each input."""
        if model:
            return len(pickle.dumps(model))
        return 4 * self.spec.size * self.spec.shape(self.problem, 0).d

    def _model(self, steps: tuple[Step, ...]) -> Fitted | None:
        if self.spec.shares_work(self.plan) or self.context.updatable:
            return None
        averages = _averages(self.spec, self.plan)
        kept = slice(None) if averages else slice(-1, None)
        is_final = averages and self.spec["rows"] >= len(self.problem)
        samples = [fold.train[: self.spec["rows"]] for fold in self.plan.folds[kept]]
        return _combined([step.build() for step in steps[kept]], samples, is_final)

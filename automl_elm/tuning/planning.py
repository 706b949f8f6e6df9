"""The second step of `tune`: the encoded table, its folds, the budget and the final fit."""

import time
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.encode.encoder import Encoder
from automl_elm.errors import InputError, Notify
from automl_elm.metrics import Metric
from automl_elm.search.budget import Budget
from automl_elm.search.ensemble.blend import MOST_MEMBERS
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.executors.processes import Pool
from automl_elm.search.final_fit import FinalFit, fit_in_memory
from automl_elm.search.objective import Context
from automl_elm.search.problem import Problem
from automl_elm.search.space.proposer import Proposer
from automl_elm.search.validation.plan import make_plan
from automl_elm.search.validation.scorer import Scorer
from automl_elm.streaming.final_fit import plan_streaming
from automl_elm.table.dataset import Dataset
from automl_elm.tracking.recording import Recording
from automl_elm.tuning.exporting import Exporter, describe
from automl_elm.tuning.memory import Memory
from automl_elm.tuning.reading import Inputs
from automl_elm.tuning.settings import Settings

_FEW_SCORED = 5


@dataclass(frozen=True)
class SearchPlan:
    context: Context
    proposer: Proposer
    leaderboard: Leaderboard  # with its rules, and no trial yet
    budget: Budget
    final_fit: FinalFit
    exporter: Exporter


def plan_search(
    inputs: Inputs,
    settings: Settings,
    recording: Recording,
    workers: Pool,
    memory: Memory,
    notify: Notify,
) -> SearchPlan:
    """Also hands the table to the workers."""
    dataset, space = inputs.dataset, inputs.space
    encoder = Encoder.fit(dataset, in_time_order=dataset.order is not None)
    # A sample's validation rows are halved, and more time buys more of them.
    scoring_seconds = recording.plan_seconds * (2 if inputs.large else 1)
    context = make_context(dataset, encoder, inputs.metric, settings, scoring_seconds)
    _check_rare_classes(context, dataset, notify)
    deadline = settings.started + inputs.seconds if settings.has_clock else None
    streamed = None
    if inputs.large:
        left = max(0.0, deadline - time.perf_counter()) if deadline else recording.plan_seconds
        limits = left, settings.has_clock, memory.streaming_bytes, workers.count
        streamed = plan_streaming(inputs.large, dataset, encoder, context, space, *limits, notify)
    may_blend = settings.blend and not settings.updatable
    if streamed:
        context, space = streamed.context, streamed.space
    scorer = Scorer.of(context.problem, context.plan)
    board = Leaderboard(scorer, MOST_MEMBERS if may_blend else 1, settings.limit())
    trial_bytes, worker_bytes = memory.divided(context.problem.n_bytes, workers.worker_bytes())
    workers.share(context, worker_bytes)
    budget = Budget(
        inputs.seconds,
        deadline,
        settings.trials,
        trial_bytes,
        # Someone who names a time has asked for a longer search than the default's.
        patience=0.05 if settings.time is None else 0.3,
        finishing=_finishing_seconds(context, inputs, settings),
        streaming=streamed.seconds if streamed else 0.0,
        backlog=recording.backlog_seconds,
    )
    return SearchPlan(
        context,
        Proposer(space, context.problem, settings.seed),
        replace(board, final_fit_admits=streamed.admits) if streamed else board,
        budget,
        streamed.fit if streamed else fit_in_memory,
        Exporter(
            dataset,
            streamed.emit_blocks if streamed else encoder.emit,
            context,
            describe(inputs, settings, streamed.level_counts if streamed else None),
        ),
    )


def make_context(
    dataset: Dataset, encoder: Encoder, metric: Metric, settings: Settings, plan_seconds: float
) -> Context:
    problem = Problem(
        encoder.transform(dataset),
        tuple(encoder.levels),
        dataset.y,
        len(dataset.classes),
        metric.name,
        None if dataset.weights is None else dataset.weights / dataset.weights.mean(),
        dataset.positive,
    )
    plan = make_plan(problem, plan_seconds, settings.seed, dataset.groups, dataset.order)
    return Context(problem, plan, settings.updatable, settings.stored_rows)


def _check_rare_classes(context: Context, dataset: Dataset, notify: Notify) -> None:
    problem, classes = context.problem, dataset.classes
    if dataset.groups is not None and classes:
        pairs = np.unique(np.column_stack([problem.y, dataset.groups]), axis=0)
        alone = np.flatnonzero(np.bincount(pairs[:, 0], minlength=len(classes)) == 1)
        if names := _listed([repr(classes[at]) for at in alone]):
            cause = (
                f"All rows of {names} lie in one group, so no fold can both learn and score them"
            )
            if len(classes) - len(alone) < 2:
                raise InputError(f"{cause}. Add groups of that class, or leave out --group.")
            notify(f"{cause}. The score counts them as missed.")
    if problem.weighs_rare_classes:
        counts = np.bincount(problem.y[context.plan.scored], minlength=len(classes))
        rare = [f"{classes[at]!r} ({counts[at]})" for at in np.flatnonzero(counts < _FEW_SCORED)]
        if names := _listed(rare):
            notify(f"Few rows of {names} are held out, so the score says little about such rows.")


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def importance_seconds(seconds: float) -> float:
    return min(1.0, max(0.15, 0.008 * seconds))


def _finishing_seconds(context: Context, inputs: Inputs, settings: Settings) -> float:
    """For the corrected score, the export and its check, the report, registration and exit."""
    problem, seconds = context.problem, inputs.seconds
    predictions = len(context.plan.scored) * max(1, problem.n_classes)
    width = sum(block.shape[1] for block in problem.blocks.values())
    n_nodes = len(problem) if settings.stored_rows else min(len(problem), 4000)
    file_megabytes = min(2e-5 * n_nodes * min(width, n_nodes), 5 * seconds)
    n_tested = inputs.test.n_rows if inputs.test else 0
    growing = 1e-6 * predictions + 4e-5 * width + 0.03 * file_megabytes + 5e-5 * n_tested
    return 0.35 + 0.01 * min(seconds, 100) + importance_seconds(seconds) + growing

"""From a dataset and the settings to the parts of a search."""

from dataclasses import replace

import numpy as np

from automl_elm.elm.methods import stores_rows
from automl_elm.elm.solvers.online import can_update
from automl_elm.encode.encoder import Encoder
from automl_elm.errors import InputError, Notify, suggest
from automl_elm.metrics import Metric
from automl_elm.search.budget import Budget
from automl_elm.search.executors.processes import Pool
from automl_elm.search.problem import Problem
from automl_elm.search.space.definition import FAMILIES, Space
from automl_elm.search.space.loading import load_space
from automl_elm.search.trial import Context
from automl_elm.search.validation.plan import make_plan
from automl_elm.streaming import planning
from automl_elm.streaming.final import Streamer
from automl_elm.streaming.reading import Whole
from automl_elm.table.dataset import Dataset
from automl_elm.tuning.memory import Memory, trial_bytes, worker_bytes
from automl_elm.tuning.settings import Settings

_FEW_SCORED = 5


def chosen_space(settings: Settings, notify: Notify) -> Space:
    for family in settings.families:
        if family not in FAMILIES:
            raise InputError(f"--family {family!r} is unknown. {suggest(family, FAMILIES)}")
    space = load_space(str(settings.space), notify)
    space = space.where(lambda _, entry: entry.family in (settings.families or FAMILIES))
    if not settings.stored_rows:
        space = space.narrowed(lambda recipe: not stores_rows(recipe))
    if settings.updatable:  # new rows are added in the target's own units
        space = space.narrowed(can_update).without("target")
    return space


def space_for(space: Space, task: str, settings: Settings) -> Space:
    space = space.where(lambda _, entry: task in entry.tasks)
    if not space.entries:
        given = [f"--family {family}" for family in settings.families]
        given += ["--no-stored-rows"] * (not settings.stored_rows) + [
            "--updatable"
        ] * settings.updatable
        fix = f" that meets {' and '.join(given)}. Leave one out" if given else ". Use another"
        raise InputError(f"The search space {str(settings.space)!r} has no model for {task}{fix}.")
    return space


def opening_lines(dataset: Dataset, whole: Whole | None, metric: Metric) -> list[str]:
    names = [column.name for column in dataset.schema.columns]
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    classes = f", {len(dataset.classes)} classes" if dataset.classes else ""
    rows = f"{dataset.n_rows:,} rows"
    if whole:
        rows = f"{whole.n_rows:,} rows, searched on a sample of {dataset.n_rows:,} to fit in memory"
    return [
        f"Target: {dataset.target} ({dataset.task}{classes}). Metric: {metric.name}.",
        f"Data: {rows}. Columns: {', '.join(names[:12])}{more}.",
    ]


def make_context(
    dataset: Dataset, encoder: Encoder, metric: Metric, settings: Settings, plan_seconds: float
) -> Context:
    problem = Problem(
        encoder.transform(dataset),
        tuple(encoder.levels),
        dataset.y,
        len(dataset.classes),
        metric.name,
        positive=dataset.positive,
    )
    if dataset.weights is not None:
        problem = replace(problem, weights=dataset.weights / dataset.weights.mean())
    plan = make_plan(problem, plan_seconds, settings.seed, dataset.groups, dataset.order)
    return Context(problem, plan, settings.updatable)


def report_rare_classes(context: Context, classes: list[str], notify: Notify) -> None:
    problem = context.problem
    if not problem.weighs_rare_classes:
        return
    counts = np.bincount(problem.y[context.plan.scored], minlength=len(classes))
    if rare := [f"{classes[at]!r} ({counts[at]})" for at in np.flatnonzero(counts < _FEW_SCORED)]:
        listed = ", ".join(rare[:5]) + (f" and {len(rare) - 5} more" if len(rare) > 5 else "")
        notify(f"Few rows of {listed} are held out, so the score says little about such rows.")


def for_sample(
    whole: Whole,
    dataset: Dataset,
    encoder: Encoder,
    context: Context,
    space: Space,
    seconds_left: float,
    workers: Pool,
    memory: Memory,
    notify: Notify,
) -> tuple[Context, Space, Streamer | None]:
    """The search as it must be for its winner to take all rows, and what then streams them."""
    for column in planning.columns_that_outgrow(dataset):
        notify(
            f"The sample shows too few levels of {column!r}, and the model learns no others. "
            "More --max-memory or fewer --jobs may give a much better model."
        )
    if not (streamable := planning.streamable(space)).entries:
        notify("No model of this search can stream rows, so the winner keeps to the sample.")
        return context, space, None
    cost = planning.PassCost.of(context.problem, whole.n_rows, len(dataset.schema.header))
    seconds = planning.TIME_SHARE * seconds_left
    allowance = planning.Allowance(cost, seconds, memory.streaming_bytes, workers.count)
    searched, untouched = planning.split_plan(context.plan)
    return (
        replace(context, plan=searched),
        planning.with_most_nodes(streamable, allowance.most_nodes),
        Streamer(whole, dataset, encoder, untouched, allowance, notify),
    )


def share(context: Context, workers: Pool, memory: Memory) -> float:
    """Give the workers the table. Returns the bytes that a trial may be predicted to need."""
    problem = context.problem
    encoded = sum(block.nbytes for block in problem.blocks.values()) + 60 * len(problem)
    if (remote := workers.worker_bytes()) is None:
        room = memory.trial_room(encoded)
    else:
        room = 0.7 * remote - 2 * encoded  # Dask pauses a worker at 80% of its memory
    workers.share(context, worker_bytes(encoded, room))
    return trial_bytes(room)


def make_budget(settings: Settings, seconds: float, bytes_a_trial: float) -> Budget:
    return Budget(
        seconds,
        settings.started + seconds if settings.has_clock else None,
        settings.trials,
        bytes_a_trial,
        # Someone who names a time has asked for a longer search than the default's.
        patience=0.05 if settings.time is None else 0.3,
    )


def table_facts(dataset: Dataset, whole: Whole | None) -> dict[str, object]:
    data_hash = whole.spool.data_hash if whole else dataset.data_hash
    return {"data_hash": data_hash, "n_rows": (whole or dataset).n_rows}


def search_params(
    dataset: Dataset, whole: Whole | None, metric: Metric, settings: Settings
) -> dict[str, object]:
    """For the parent run. A run's params cannot change, so none that --resume may change."""
    return {
        "data": dataset.name,
        **table_facts(dataset, whole),
        "n_rows_searched": dataset.n_rows,
        "n_columns": len(dataset.schema.columns),
        "target": dataset.target,
        "task": dataset.task,
        "metric": metric.name,
        "seed": settings.seed,
    }

"""From a dataset and the settings to the parts of a search."""

import hashlib
import secrets
from dataclasses import replace
from typing import Any

import numpy as np
import psutil

from automl_elm.encode.encoder import Encoder
from automl_elm.errors import InputError, Notify, suggest
from automl_elm.learn.methods import stores_rows
from automl_elm.learn.online import can_update
from automl_elm.metrics import Metric
from automl_elm.search.budget import Budget
from automl_elm.search.log import TrialLog
from automl_elm.search.plan import make_plan
from automl_elm.search.problem import Problem
from automl_elm.search.space import FAMILIES, Space, load_space
from automl_elm.search.trial import Context
from automl_elm.table.dataset import Dataset
from automl_elm.tracking.location import trial_log_folder
from automl_elm.tuning.settings import Settings

_WORKER_BYTES = 1.2e9


def chosen_space(settings: Settings) -> Space:
    for family in settings.families:
        if family not in FAMILIES:
            raise InputError(f"--family {family!r} is unknown. {suggest(family, FAMILIES)}")
    space = load_space(str(settings.space))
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


def opening_lines(dataset: Dataset, metric: Metric) -> list[str]:
    names = [column.name for column in dataset.schema.columns]
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    classes = f", {len(dataset.classes)} classes" if dataset.classes else ""
    return [
        f"Target: {dataset.target} ({dataset.task}{classes}). Metric: {metric.name}.",
        f"Data: {dataset.n_rows:,} rows. Columns: {', '.join(names[:12])}{more}.",
    ]


def open_log(
    name: str,
    dataset: Dataset,
    space: Space,
    metric: Metric,
    settings: Settings,
    seconds: float,
    notify: Notify,
) -> TrialLog:
    """A fresh log or, for --resume, the last one of this model if its search was the same."""
    roles = dataset.weights, dataset.groups, dataset.order, np.array([dataset.positive or 0])
    same: dict[str, Any] = {
        "data": [dataset.data_hash, dataset.target, dataset.classes],
        "weights, groups, order or positive class": _digest(
            b"|".join(b"" if role is None else role.tobytes() for role in roles)
        ),
        "search space": _digest(space.fingerprint().encode()),
        "metric": metric.name,
        "seed": settings.seed,
        "experiment": settings.experiment,
        "size or latency limit": str(settings.limit()),
    }
    path = trial_log_folder() / f"{_digest(name.encode())}.log"
    if settings.resume and (log := TrialLog.reopen(path)):
        if changed := [
            what for what, value in same.items() if log.header["same"].get(what) != value
        ]:
            log.close()
            raise InputError(
                f"Cannot resume the search for {name!r}: the {' and the '.join(changed)} changed. "
                "Undo the change, or leave out --resume to start afresh."
            )
        notify(f"Resuming after {sum(t.index is not None for t in log.trials)} trials.")
        return log
    if settings.resume:
        notify(f"There is no search for {name!r} to resume, so this one starts afresh.")
    header = {
        "search_id": secrets.token_hex(12),
        "name": name,
        "plan_seconds": seconds,
        "same": same,
    }
    return TrialLog.create(path, header)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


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


def make_budget(settings: Settings, seconds: float, n_workers: int) -> Budget:
    has_clock = settings.time is not None or settings.trials is None
    return Budget(
        seconds,
        settings.started + seconds if has_clock else None,
        settings.trials,
        min(_WORKER_BYTES, psutil.virtual_memory().total / 3 / n_workers),
        # Someone who names a time has asked for a longer search than the default's.
        patience=0.05 if settings.time is None else 0.3,
    )


def search_params(dataset: Dataset, metric: Metric, settings: Settings) -> dict[str, object]:
    """For the parent run. A run's params cannot change, so none that --resume may change."""
    return {
        "data": dataset.name,
        "data_hash": dataset.data_hash,
        "n_rows": dataset.n_rows,
        "n_columns": len(dataset.schema.columns),
        "target": dataset.target,
        "task": dataset.task,
        "metric": metric.name,
        "seed": settings.seed,
    }

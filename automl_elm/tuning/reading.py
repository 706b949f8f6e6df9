"""The first step of `tune`: everything that the user named, read and checked."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from automl_elm.elm.solvers.online import can_update
from automl_elm.errors import InputError, suggest
from automl_elm.metrics import Metric, choose_metric, metrics_for
from automl_elm.registry.delivery import check_delivery
from automl_elm.registry.names import model_name
from automl_elm.search.space.definition import FAMILIES, Space
from automl_elm.search.space.loading import load_space
from automl_elm.streaming.reading import LargeTable, read_table
from automl_elm.table.conform import read_labelled
from automl_elm.table.dataset import Dataset
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows
from automl_elm.tuning.memory import Memory
from automl_elm.tuning.observer import Observer
from automl_elm.tuning.settings import Settings


@dataclass(frozen=True)
class Inputs:
    dataset: Dataset  # of a large table, a sample
    large: LargeTable | None
    test: LabelledRows | None
    metric: Metric
    space: Space
    name: str  # in the registry
    seconds: float  # for the whole command

    @property
    def n_rows(self) -> int:
        return (self.large or self.dataset).n_rows

    @property
    def data_hash(self) -> str:
        return (self.large.spool if self.large else self.dataset).data_hash


def read_inputs(
    data: Any,
    options: TableOptions,
    settings: Settings,
    memory: Memory,
    stack: ExitStack,
    observer: Observer,
) -> Inputs:
    """`stack` removes a large table's working copy."""
    folder = check_delivery(settings.out, [data, settings.test, settings.space]).parent
    notices: list[str] = []  # held back, so that the first lines say what was chosen
    notify = notices.append
    for family in settings.families:
        if family not in FAMILIES:
            raise InputError(f"--family {family!r} is unknown. {suggest(family, FAMILIES)}")
    space = load_space(str(settings.space), notify)
    options = replace(options, expects_number=settings.metric in list(metrics_for("regression")))
    dataset, large = read_table(
        data, options, memory.table_bytes, memory.n_copies, folder, settings.seed, stack, notify
    )
    metric, test = choose_metric(settings.metric, dataset.task), None
    space = _allowed(space, dataset.task, settings)
    if settings.test is not None:
        test = read_labelled(settings.test, dataset.schema, dataset.classes, options, notify)
    name = settings.name or model_name(f"{dataset.name}-{dataset.target}")
    seconds = settings.seconds_for((large or dataset).n_rows * len(dataset.schema.columns))
    inputs = Inputs(dataset, large, test, metric, space, name, seconds)
    observer.begin(_opening_lines(inputs), seconds if settings.has_clock else None, settings.trials)
    for notice in notices:
        observer.notify(notice)
    return inputs


def _allowed(space: Space, task: str, settings: Settings) -> Space:
    def narrowed(space: Space) -> Space:
        space = space.where(lambda _, entry: entry.family in (settings.families or FAMILIES))
        if settings.updatable:  # new rows are added in the target's own units
            space = space.narrowed(can_update).without("target")
        return space.where(lambda _, entry: task in entry.tasks)

    allowed = narrowed(space if settings.stored_rows else space.without_stored_rows())
    if allowed.entries:
        return allowed
    named = f"The search space {str(settings.space)!r}"
    if narrowed(space).entries:
        raise InputError(
            f"{named} has only models that keep training rows in the file. "
            "Allow that with --stored-rows, or use another space."
        )
    given = [f"--family {family}" for family in settings.families]
    given += ["--updatable"] * settings.updatable
    fix = f" that meets {' and '.join(given)}. Leave one out" if given else ". Use another"
    raise InputError(f"{named} has no model for {task}{fix}.")


def _opening_lines(inputs: Inputs) -> list[str]:
    dataset = inputs.dataset
    names = [column.name for column in dataset.schema.columns]
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    classes = f", {len(dataset.classes)} classes" if dataset.classes else ""
    sample = f", searched on a sample of {dataset.n_rows:,} to fit in memory" * bool(inputs.large)
    return [
        f"Target: {dataset.target} ({dataset.task}{classes}). Metric: {inputs.metric.name}.",
        f"Data: {inputs.n_rows:,} rows{sample}. Columns: {', '.join(names[:12])}{more}.",
    ]

"""What `inspect` shows: each column's type, missing values and fate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table.column_type import Typed
from automl_elm.table.columns.date.spellings import as_iso
from automl_elm.table.dataset import Dataset, make_dataset
from automl_elm.table.io.block import count, is_blank
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import Words, missing_in
from automl_elm.table.typed_table import TypedTable, read_typed


@dataclass(frozen=True)
class ColumnOverview:
    name: str
    type: str | None  # None if it was not read
    gaps: int  # missing values, under the key that `inspect --json` has
    fate: str
    values: str


@dataclass(frozen=True)
class Overview:
    n_rows: int
    target: str
    task: str | None
    classes: list[str]
    data_hash: str | None
    columns: list[ColumnOverview]
    problem: str | None = None  # why `tune` would refuse the table


def survey(source: Any, options: TableOptions, notify: Notify) -> Overview:
    """The columns are shown even if the target will not do, as they help to choose another."""
    table = read_typed(source, options, notify)
    target = str(table.options.target)
    try:
        dataset = make_dataset(table, "", notify)
    except InputError as error:
        columns = [_column(table, name, None) for name in table.block.columns]
        return Overview(len(table.block), target, None, [], None, columns, str(error))
    kinds = {column.name: column.kind for column in dataset.schema.columns}
    columns = [_column(table, name, dataset) for name in table.block.columns]
    # Screening keeps some identifiers as text.
    columns = [replace(column, type=kinds.get(column.name, column.type)) for column in columns]
    return Overview(
        dataset.n_rows, target, dataset.task, dataset.classes, dataset.data_hash, columns
    )


def _column(table: TypedTable, name: str, dataset: Dataset | None) -> ColumnOverview:
    options, typed = table.options, table.columns.get(name)
    roles = {
        "target": name == options.target,
        "input": dataset and name in dataset.schema.input_of,
        "weights": name == options.weight,
        "groups": name == options.group,
        "order": name == options.order_by,
    }
    fates = [role for role, applies in roles.items() if applies]
    if dataset and not fates:
        fates = [f"dropped: {dataset.schema.dropped[name]}"]
    missing = is_blank(table.block.columns[name]) if typed is None else missing_in(typed.values)
    kind, values = (typed.column.kind, _values(typed)) if typed else (None, "")
    return ColumnOverview(name, kind, int(missing.sum()), ", ".join(fates), values)


def _values(typed: Typed) -> str:
    values = typed.values
    if isinstance(values, Words):
        frequent = [i for i in np.argsort(-values.counts, kind="stable")[:4] if values.levels[i]]
        spelled = values.as_spelled()
        n_levels = int((values.levels != "").sum())
        shown = [spelled[position][:20] for position in frequent[:3]]
        return f"{count(n_levels, 'value')}: {', '.join(shown)}" + ", ..." * (n_levels > 3)
    if np.isnan(values).all():
        return ""
    ends = np.array([np.nanmin(values), np.nanmax(values)])
    if typed.column.is_number:
        return " to ".join(f"{end:.10g}" for end in ends)
    is_time = typed.column.date_layouts == ("time",)
    return " to ".join(
        end[11:] if is_time else end.removesuffix("T00:00:00") for end in as_iso(ends)
    )

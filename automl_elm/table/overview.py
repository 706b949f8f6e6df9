"""What `inspect` shows: each column's type, missing values and fate."""

import unicodedata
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


def survey(source: Any, options: TableOptions, notify: Notify) -> dict[str, Any]:
    """As `--json` prints it. The columns are shown even if `tune` would refuse the table."""
    table = read_typed(source, options, notify)
    try:
        dataset, problem = make_dataset(table, "", notify), None
    except InputError as error:
        dataset, problem = None, str(error)
    # Screening keeps some identifiers as text.
    kinds = {c.name: {"type": c.kind} for c in dataset.schema.columns} if dataset else {}
    return {
        "n_rows": dataset.n_rows if dataset else len(table.block),
        "target": table.options.target,
        "task": dataset and dataset.task,
        "classes": dataset.classes if dataset else [],
        "data_hash": dataset and dataset.data_hash,
        "columns": [_column(table, n, dataset) | kinds.get(n, {}) for n in table.block.columns],
        "problem": problem,
    }


def _column(table: TypedTable, name: str, dataset: Dataset | None) -> dict[str, Any]:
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
    n_missing, fate = int(missing.sum()), ", ".join(fates)
    return {"name": name, "type": kind, "gaps": n_missing, "fate": fate, "values": values}


def _values(typed: Typed) -> str:
    values = typed.values
    if isinstance(values, Words):
        frequent = [i for i in np.argsort(-values.counts, kind="stable")[:4] if values.levels[i]]
        spelled = values.as_spelled()
        n_levels = int((values.levels != "").sum())
        shown = [unicodedata.normalize("NFC", spelled[position])[:20] for position in frequent[:3]]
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

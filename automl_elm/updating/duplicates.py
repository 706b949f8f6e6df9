"""Tells whether `update` is given a table that the model has learned."""

from typing import Any

from automl_elm.errors import InputError
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.table.limits import MIN_ROWS
from automl_elm.table.rows import LabelledRows, Values, Words


def refuse_duplicates(info: ModelInfo, rows: LabelledRows, origin: str, address: str) -> None:
    """The same table again, or one that has only grown since: either would count rows twice."""
    history = (info.update or {}).get("history", [])
    n_tuned = info.provenance["n_rows"] - sum(entry["n_rows"] for entry in history)
    tuned = info.provenance | {"n_rows": n_tuned}
    starts = {rows.n_rows: rows}
    for number, entry in enumerate([tuned, *history]):
        n = entry["n_rows"]
        if MIN_ROWS <= n < rows.n_rows and n not in starts:  # fewer may recur by chance
            starts[n] = _first_rows(rows, n)
        if n in starts and _is_same(starts[n], entry):
            which = "these rows" if n == rows.n_rows else f"the first {n:,} rows"
            step = f"update {number}" if number else "`tune`"
            raise InputError(
                f"{origin}: {which} are already in {address}, from {step}, and would "
                "count twice. Pass only rows that are new."
            )


def _is_same(rows: LabelledRows, entry: dict[str, Any]) -> bool:
    """Aggregated tables repeat their rows with new counts. If in doubt, the table is the same."""
    weights = {rows.weights_hash, entry.get("weights_hash")} - {None}
    return rows.data_hash == entry["data_hash"] and len(weights) < 2


def _first_rows(rows: LabelledRows, n: int) -> LabelledRows:
    def first(values: Values) -> Values:
        if not isinstance(values, Words):
            return values[:n]
        codes = values.codes[:n]  # levels are in order of appearance
        return Words(codes, values.levels[: codes.max() + 1], {})

    values = {name: first(cells) for name, cells in rows.values.items()}
    weights = None if rows.weights is None else rows.weights[:n]
    return LabelledRows(rows.schema, values, rows.y[:n], weights)

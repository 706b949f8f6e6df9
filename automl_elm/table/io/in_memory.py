"""A pandas, Polars or Arrow table, or a dict of columns, as a block."""

from collections.abc import Mapping, Sized
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from automl_elm.errors import InputError
from automl_elm.table import limits
from automl_elm.table.columns.words import as_text
from automl_elm.table.io.block import Block
from automl_elm.table.schema import distinct_names


def is_pandas(source: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(source).__mro__)


def block_of(table: Any, origin: str, first: int, with_originals: bool) -> Block:
    """`first` is the number of the table's first row."""
    columns = _columns_of(table)
    if not columns:
        raise InputError(f"{origin} has no columns. Pass a table with names and rows.")
    limits.check_columns(origin, len(columns))
    names = distinct_names(name for name, _ in columns)
    given = tuple(_plain(cells.alias("cells")) for _, cells in columns)
    spells_booleans = is_pandas(table)
    named = {n: _for_typing(cells, spells_booleans) for n, cells in zip(names, given, strict=True)}
    lines = np.arange(first, first + len(given[0]))
    block = Block(origin, named, lines, "row", originals=given if with_originals else ())
    for cells in named.values():
        if cells.dtype == pl.String and (long := cells.str.len_chars() > limits.MAX_CELL).any():
            raise limits.cell_too_long(block.place(long.arg_true()[0]))
    return block


def _columns_of(table: Any) -> list[tuple[Any, pl.Series]]:
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        return list(zip(table.columns, table.get_columns(), strict=True))
    if is_pandas(table) and table.ndim == 2:
        return [(name, _from_pandas(cells)) for name, cells in table.items()]
    if hasattr(table, "column_names"):  # Arrow, which allows a name to repeat
        return [(name, _from_arrow(table.column(i))) for i, name in enumerate(table.column_names)]
    if isinstance(table, Mapping):
        columns = [(name, _from_values(as_column(cells))) for name, cells in table.items()]
        if len({len(cells) for _, cells in columns}) > 1:
            raise InputError("The table's columns differ in length. Give each a cell for each row.")
        return columns
    raise InputError(
        f"Cannot read a {type(table).__name__} as a table. "
        "Pass a path, or a pandas, Polars or Arrow table."
    )


def as_column(cells: Any) -> Any:
    """A dict may hold one row, with a plain value for each column."""
    return [cells] if isinstance(cells, str | bytes) or not isinstance(cells, Sized) else cells


def _from_values(cells: Any) -> pl.Series:
    if isinstance(cells, list) and datetime in set(map(type, cells)):  # zones may differ
        cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(cells, strict=False)


def _from_arrow(cells: Any) -> pl.Series:
    import pyarrow

    kind = cells.type
    if pyarrow.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):
        cells = cells.cast(pyarrow.timestamp(kind.unit, "UTC"))  # Polars has no zone for +05:30
    return pl.Series(cells)


def _from_pandas(cells: Any) -> pl.Series:
    import pandas as pd
    import pyarrow

    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if cells.dtype == object or cells.dtype == "category":
        cells = cells.astype(object)
        if pd.api.types.infer_dtype(cells) not in (
            "integer",
            "integer-na",
        ):  # else gaps make floats
            cells = cells.infer_objects()
    if cells.dtype.kind == "M":
        return _from_arrow(pyarrow.array(cells))
    if cells.dtype.kind in "iufmb" or cells.dtype == "string" or cells.dtype == "str":
        return pl.Series("cells", cells)
    pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    values = [None if is_gap else value for value, is_gap in pairs]
    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {bool} or (kinds == {int} and all(abs(value or 0) < 2**63 for value in values)):
        return pl.Series(values)
    if kinds <= {int, float} and kinds != {int}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    return pl.Series([as_text(value) for value in values], dtype=pl.String)


def _plain(cells: pl.Series) -> pl.Series:
    """Text, numbers, booleans or dates. Lists and bytes stay as they are, and are not used."""
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Null):
        return cells.cast(pl.String)
    return cells.dt.total_microseconds() / 1e6 if cells.dtype == pl.Duration else cells


def _for_typing(cells: pl.Series, spells_booleans: bool) -> pl.Series:
    if spells_booleans and cells.dtype == pl.Boolean:  # labels come back as pandas shows them
        return cells.cast(pl.String).str.to_titlecase()
    return cells.cast(pl.Float64) if cells.dtype == pl.Decimal else cells

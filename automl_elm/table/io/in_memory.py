"""A pandas, Polars or Arrow table, or a dict of columns, as a block."""

from collections.abc import Mapping, Sized
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from automl_elm.errors import InputError
from automl_elm.table import limits
from automl_elm.table.io.block import Block
from automl_elm.table.schema import distinct_names
from automl_elm.table.words import as_text

_UTC = (None, "UTC", "Etc/UTC", "GMT", "+00:00")


class _Given(NamedTuple):
    cells: pl.Series
    declared: str | None = None  # what the conversion to Polars has lost


def is_pandas(source: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(source).__mro__)


def block_of(table: Any, origin: str, first: int, with_originals: bool) -> Block:
    """`first` is the number of the table's first row."""
    columns = _columns_of(table)
    if not columns:
        raise InputError(f"{origin} has no columns. Pass a table with names and rows.")
    limits.check_columns(origin, len(columns))
    names = distinct_names(name for name, _ in columns)
    given = tuple(_plain(column.cells.alias("cells")) for _, column in columns)
    spells_booleans = is_pandas(table)
    named = {n: _for_typing(cells, spells_booleans) for n, cells in zip(names, given, strict=True)}
    lines = np.arange(first, first + len(given[0]))
    declared = {n: what for n, (_, c) in zip(names, columns, strict=True) if (what := _declared(c))}
    originals = given if with_originals else ()
    block = Block(origin, named, lines, "row", originals=originals, declared=declared)
    for cells in named.values():
        if cells.dtype == pl.String and (long := cells.str.len_chars() > limits.MAX_CELL).any():
            raise limits.cell_too_long(block.place(long.arg_true()[0]))
    return block


def _columns_of(table: Any) -> list[tuple[Any, _Given]]:
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        return list(zip(table.columns, map(_Given, table.get_columns()), strict=True))
    if is_pandas(table) and table.ndim == 2:
        return [(name, _from_pandas(cells)) for name, cells in table.items()]
    if hasattr(table, "column_names"):  # Arrow, which allows a name to repeat
        return [(name, _from_arrow(table.column(i))) for i, name in enumerate(table.column_names)]
    if isinstance(table, Mapping):
        columns = [(name, _from_values(as_column(cells))) for name, cells in table.items()]
        if len({len(column.cells) for _, column in columns}) > 1:
            raise InputError("The table's columns differ in length. Give each a cell for each row.")
        return columns
    raise InputError(
        f"Cannot read a {type(table).__name__} as a table. "
        "Pass a path, or a pandas, Polars or Arrow table."
    )


def as_column(cells: Any) -> Any:
    """A dict may hold one row, with a plain value for each column."""
    return [cells] if isinstance(cells, str | bytes) or not isinstance(cells, Sized) else cells


def _from_values(cells: Any) -> _Given:
    if is_pandas(cells) and hasattr(cells, "isna"):
        import pandas as pd

        return _from_pandas(pd.Series(cells))
    if isinstance(cells, np.ndarray):
        cells = cells.tolist() if cells.dtype == object else _in_native_order(cells)
    if isinstance(cells, list) and {datetime, bytes} & set(map(type, cells)):  # zones may differ
        return _Given(_from_objects(cells))
    return _Given(pl.Series(cells, strict=False))


def _in_native_order(cells: Any) -> Any:
    """Files such as FITS hold big-endian numbers, which Polars does not take."""
    is_swapped = isinstance(cells.dtype, np.dtype) and not cells.dtype.isnative
    return cells.astype(cells.dtype.newbyteorder()) if is_swapped else cells


def _from_arrow(cells: Any) -> _Given:
    import pyarrow

    kind = cells.type
    if pyarrow.types.is_dictionary(kind):
        return _Given(pl.Series(cells), "category")
    if pyarrow.types.is_timestamp(kind) and kind.tz not in _UTC and kind.tz[0] in "+-":
        in_utc = cells.cast(pyarrow.timestamp(kind.unit, "UTC"))  # Polars has no zone for +05:30
        return _Given(pl.Series(in_utc), "offset")
    return _Given(pl.Series(cells))


def _from_pandas(cells: Any) -> _Given:
    import pandas as pd
    import pyarrow

    cells = _in_native_order(cells)
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if isinstance(cells.dtype, pd.CategoricalDtype):
        given = _from_pandas(cells.astype(object))
        return _Given(given.cells, _declared(given) or "category")
    # Among whole numbers, missing values would make floats.
    if cells.dtype == object and not pd.api.types.infer_dtype(cells).startswith("integer"):
        cells = cells.infer_objects()
    if cells.dtype.kind == "M":
        return _from_arrow(pyarrow.array(cells))
    if cells.dtype.kind in "iufmb" and isinstance(cells.dtype, np.dtype):
        return _Given(pl.Series("cells", cells.to_numpy(), nan_to_null=True))
    if cells.dtype.kind in "iufmb" or cells.dtype == "string" or cells.dtype == "str":
        return _Given(pl.Series("cells", cells))
    pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    return _Given(_from_objects([None if is_missing else value for value, is_missing in pairs]))


def _from_objects(values: list[Any]) -> pl.Series:
    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {bool} or (kinds == {int} and all(abs(value or 0) < 2**63 for value in values)):
        return pl.Series(values)
    if kinds <= {int, float} and kinds != {int}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if any(issubclass(kind, bytes) for kind in kinds):
        packed = (v if isinstance(v, bytes | None) else as_text(v).encode() for v in values)
        return pl.Series(list(packed), dtype=pl.Binary)
    return pl.Series([None if v is None else as_text(v) for v in values], dtype=pl.String)


def _declared(column: _Given) -> str | None:
    dtype = column.cells.dtype
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return "category"
    if isinstance(dtype, pl.Datetime) and dtype.time_zone not in _UTC:
        return "offset"
    return "boolean" if isinstance(dtype, pl.Boolean) else column.declared


def _plain(cells: pl.Series) -> pl.Series:
    """Text, numbers, booleans or dates. Lists and bytes stay as they are."""
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Null):
        return cells.cast(pl.String)
    return cells.dt.total_microseconds() / 1e6 if cells.dtype == pl.Duration else cells


def _for_typing(cells: pl.Series, spells_booleans: bool) -> pl.Series:
    if spells_booleans and cells.dtype == pl.Boolean:  # labels come back as pandas shows them
        return cells.cast(pl.String).str.to_titlecase()
    if cells.dtype == pl.Binary:
        with suppress(pl.exceptions.PolarsError):  # other bytes than text are not used
            return cells.cast(pl.String)
    return cells.cast(pl.Float64) if cells.dtype == pl.Decimal else cells

"""A pandas, Polars or Arrow table, or a dict of columns, as a block."""

from collections.abc import Mapping, Sized
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from automl_elm.errors import InputError
from automl_elm.table import limits
from automl_elm.table.io.block import Block
from automl_elm.table.schema import distinct_names
from automl_elm.table.words import as_text

_UTC = (None, "UTC", "Etc/UTC", "GMT", "+00:00")
_PLAIN_OBJECTS = ("string", "bytes", "boolean", "integer", "floating", "mixed-integer-float")
type _Declared = tuple[pl.Series, str | None]  # the cells, and their entry in `Block.declared`


def is_pandas(source: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(source).__mro__)


def as_column(cells: Any) -> Any:
    """A dict may hold one row, with a plain value for each column."""
    return [cells] if isinstance(cells, str | bytes) or not isinstance(cells, Sized) else cells


def block_of(table: Any, origin: str, first: int, with_originals: bool) -> Block:
    """`first` is the number of the table's first row."""
    header, columns = _columns_of(table)
    if not columns:
        raise InputError(f"{origin} has no columns. Pass a table with names and rows.")
    limits.check_columns(origin, len(columns))
    names = distinct_names(header)
    given, declared = zip(*map(_as_series, columns), strict=True)
    if len(set(map(len, given))) > 1:
        raise InputError("The table's columns differ in length. Give each a cell for each row.")
    spells_booleans = is_pandas(table)
    block = Block(
        origin,
        {n: _for_typing(cells, spells_booleans) for n, cells in zip(names, given, strict=True)},
        np.arange(first, first + len(given[0])),
        "row",
        originals=given if with_originals else (),
        declared={name: what for name, what in zip(names, declared, strict=True) if what},
    )
    for cells in block.columns.values():
        if cells.dtype == pl.String and (long := cells.str.len_chars() > limits.MAX_CELL).any():
            raise limits.cell_too_long(block.place(long.arg_true()[0]))
    return block


def _columns_of(table: Any) -> tuple[list[Any], list[Any]]:
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        return table.columns, table.get_columns()
    if hasattr(type(table), "column_names"):  # Arrow
        return table.column_names, table.columns
    if isinstance(table, Mapping) or (is_pandas(table) and table.ndim == 2):
        return list(table), [as_column(cells) for _, cells in table.items()]
    raise InputError(
        f"Cannot read a {type(table).__name__} as a table. "
        "Pass a path, or a pandas, Polars or Arrow table."
    )


def _as_series(column: Any) -> _Declared:
    """Text, numbers, booleans or dates. Lists and bytes stay as they are."""
    cells, declared = (column, None) if isinstance(column, pl.Series) else _through_arrow(column)
    cells, dtype = cells.alias("cells"), cells.dtype
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return cells.cast(pl.String), "category"
    if isinstance(dtype, pl.Time | pl.Null):
        return cells.cast(pl.String), declared
    if isinstance(dtype, pl.Duration):
        return cells.dt.total_microseconds() / 1e6, declared
    if isinstance(dtype, pl.Datetime) and dtype.time_zone not in _UTC:
        return cells, "offset"
    return cells, "boolean" if isinstance(dtype, pl.Boolean) else declared


def _through_arrow(column: Any) -> _Declared:
    import pyarrow

    is_category = str(getattr(column, "dtype", "")) == "category"
    cells = column if isinstance(column, pyarrow.Array | pyarrow.ChunkedArray) else _arrow(column)
    kind = cells.type
    if pyarrow.types.is_timestamp(kind) and kind.tz not in _UTC and kind.tz[0] in "+-":
        in_utc = cells.cast(pyarrow.timestamp(kind.unit, "UTC"))  # Polars has no zone for +05:30
        return pl.Series(in_utc), "offset"
    is_category = is_category or pyarrow.types.is_dictionary(kind)
    return pl.Series(cells), "category" if is_category else None


def _arrow(column: Any) -> Any:
    """A pandas column, an array or a list. Cells that share no plain type become text."""
    import pandas as pd
    import pyarrow

    is_typed = getattr(column, "ndim", 0) == 1
    cells = pd.Series(column) if is_typed else pd.Series(list(column), dtype=object)
    if isinstance(cells.dtype, pd.CategoricalDtype | pd.SparseDtype):
        cells = cells.astype(object)
    if isinstance(cells.dtype, np.dtype) and not cells.dtype.isnative:  # as from a FITS file
        cells = cells.astype(cells.dtype.newbyteorder())
    kind = pd.api.types.infer_dtype(cells)
    if kind == "datetime":  # only if they share a zone; Arrow would give all that of the first
        cells, is_typed = cells.infer_objects(), True
    is_uniform = not is_typed and len(set(map(type, cells.dropna()))) == 1
    if cells.dtype != object or kind in _PLAIN_OBJECTS or is_uniform:
        with suppress(pyarrow.ArrowException, OverflowError, TypeError):
            array = pyarrow.array(cells, from_pandas=True)
            if not isinstance(array.type, pyarrow.BaseExtensionType):  # such as periods
                return array
    texts = [v if isinstance(v, bytes) else as_text(v) for v in cells]
    return pyarrow.array(texts, mask=cells.isna().to_numpy())


def _for_typing(cells: pl.Series, spells_booleans: bool) -> pl.Series:
    if spells_booleans and cells.dtype == pl.Boolean:  # labels come back as pandas shows them
        return cells.cast(pl.String).str.to_titlecase()
    if cells.dtype == pl.Binary:
        with suppress(pl.exceptions.PolarsError):  # other bytes than text are not used
            return cells.cast(pl.String)
    return cells.cast(pl.Float64) if cells.dtype == pl.Decimal else cells

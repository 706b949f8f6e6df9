"""Columns of results as a table of the caller's kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from automl_elm.table.io.in_memory import is_pandas

Columns = Mapping[str, np.ndarray | pl.Series]


def as_polars(columns: Columns) -> pl.DataFrame:
    return pl.DataFrame({name: _series(cells) for name, cells in columns.items()})


def table_like(source: Any, columns: Columns) -> Any:
    """Polars for Polars, Arrow for Arrow, and else pandas, with the source's index."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return as_polars(columns)
    if not is_pandas(source) and hasattr(source, "column_names"):
        return as_polars(columns).to_arrow()
    import pandas as pd

    arrays = {
        name: _for_pandas(cells) if isinstance(cells, pl.Series) else cells
        for name, cells in columns.items()
    }
    return pd.DataFrame(arrays, source.index if is_pandas(source) else None, copy=False)


def _for_pandas(cells: pl.Series) -> Any:
    """NumPy has no time zones, and no missing values among whole numbers or booleans."""
    import pandas as pd

    if cells.dtype == pl.Datetime:
        return cells.to_pandas().array
    if cells.has_nulls() and (cells.dtype.is_integer() or cells.dtype == pl.Boolean):
        return pd.array(cells.to_list())
    return cells.to_numpy(writable=True)


def _series(cells: np.ndarray | pl.Series) -> pl.Series:
    if isinstance(cells, np.ndarray) and cells.dtype == object:
        return pl.Series(cells.tolist(), dtype=pl.String)
    return pl.Series(cells)

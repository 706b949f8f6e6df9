"""A few rows in memory whose cells leave nothing to settle. They are read like a request.

The reader of tables spends some 50 µs on each column, which is most of one row's latency.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from automl_elm.errors import InputError
from automl_elm.table.io.in_memory import as_column, is_pandas
from automl_elm.table.records import feeds_from_columns
from automl_elm.table.rows import Feeds
from automl_elm.table.schema import Schema, distinct_names

MOST_ROWS = 100


def plain_feeds(source: Any, schema: Schema) -> Feeds | None:
    """None where the reader of tables is needed, if only for its message."""
    names, cells = _as_lists(source)
    if not cells or not 0 < len(cells[0]) <= MOST_ROWS:
        return None
    columns = dict(zip(distinct_names(names), cells, strict=True))
    if not all(c.name in columns and c.type.is_plain(c, columns[c.name]) for c in schema.columns):
        return None
    try:
        return feeds_from_columns(schema, columns)
    except InputError:
        return None


def _as_lists(source: Any) -> tuple[Sequence[Any], Sequence[Sequence[Any]]]:
    if is_pandas(source) and source.ndim == 2 and len(source) <= MOST_ROWS:
        return source.columns.tolist(), source.to_numpy(object, na_value=None).T.tolist()
    if isinstance(source, pl.DataFrame) and len(source) <= MOST_ROWS:
        return source.columns, list(zip(*source.rows(), strict=True))
    if isinstance(source, Mapping):
        columns = list(map(as_column, source.values()))
        if all(type(cells) is list for cells in columns):
            return list(source), columns
    return [], []

"""A few rows in memory whose cells leave nothing to settle. They are read like a request.

The reader of tables spends some 50 µs on each column, which is most of one row's latency.
"""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from automl_elm.errors import InputError
from automl_elm.table.columns.dates import parse_date
from automl_elm.table.columns.percent import are_fractions_for_points
from automl_elm.table.io.in_memory import as_column, is_pandas
from automl_elm.table.records import PLAIN_NUMBERS, feeds_from_columns
from automl_elm.table.rows import Feeds
from automl_elm.table.schema import Column, Schema, distinct_names

MOST_ROWS = 100
_PLAIN_WORDS = {str, int, type(None)}


def plain_feeds(source: Any, schema: Schema) -> Feeds | None:
    """None where the reader of tables is needed, if only for its message."""
    names, cells = _as_lists(source)
    if not cells or not 0 < len(cells[0]) <= MOST_ROWS:
        return None
    columns = dict(zip(distinct_names(names), cells, strict=True))
    for column in schema.columns:
        values = columns.get(column.name)
        if values and column.kind == "date":
            values = [str(v) if isinstance(v, datetime.date) else v for v in values]
        if values is None or not _is_plain(column, values):
            return None
        columns[column.name] = values
    try:
        feeds = feeds_from_columns(schema, columns)
    except InputError:
        return None
    in_doubt = any(are_fractions_for_points(c, feeds[c.input]) for c in schema.columns)
    return None if in_doubt else feeds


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


def _is_plain(column: Column, values: Sequence[Any]) -> bool:
    kinds = set(map(type, values))
    if column.is_number:
        return kinds <= PLAIN_NUMBERS
    if column.kind == "date":  # without an order, 01/02/2020 does not parse
        return all(v is None or (type(v) is str and parse_date(v) is not None) for v in values)
    return kinds - {bool} <= _PLAIN_WORDS if column.kind == "boolean" else kinds <= _PLAIN_WORDS

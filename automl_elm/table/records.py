"""The graph's inputs from JSON values, by the same rules as for files but without Polars."""

import datetime
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from automl_elm.errors import InputError
from automl_elm.table import limits
from automl_elm.table.column_type import PLAIN_NUMBERS, place_of
from automl_elm.table.rows import Feeds
from automl_elm.table.schema import Column, Schema, match_names


def feeds_from_columns(schema: Schema, columns: Mapping[str, Sequence[Any]]) -> Feeds:
    """`columns` holds lists of numbers, strings, booleans and None. Extra ones are ignored."""
    names = find_inputs(schema, columns, "The request")
    feeds = {column.input: _feed(column, columns[names[column.name]]) for column in schema.columns}
    if len(set(map(len, feeds.values()))) > 1:
        first, *others = schema.columns
        odd = next(c for c in others if len(feeds[c.input]) != len(feeds[first.input]))
        raise InputError(f"Fields {first.name!r} and {odd.name!r} differ in their number of rows.")
    return feeds


def find_inputs(schema: Schema, present: Mapping[str, Any], origin: str) -> dict[str, str]:
    """The name under which each of the model's columns is present."""
    names = match_names(schema.input_of, present)
    if missing := [column.name for column in schema.columns if column.name not in names]:
        listed = ", ".join(map(repr, missing[:8])) + (", ..." if len(missing) > 8 else "")
        spare = [name for name in present if name not in names.values()][:8]
        has = f" It has {', '.join(repr(name[:80]) for name in spare)} instead." if spare else ""
        raise InputError(
            f"{origin} lacks the column{'s' * (len(missing) > 1)} {listed}, which the model needs."
            f"{has} Add or rename {'them' if len(missing) > 1 else 'it'}; cells may be blank."
        )
    return names


def _feed(column: Column, values: Sequence[Any]) -> np.ndarray:
    if column.is_number and PLAIN_NUMBERS.issuperset(map(type, values)):
        with suppress(OverflowError):  # a whole number beyond float64
            return np.array(values, np.float64)
    for row, value in enumerate(values):
        if not isinstance(value, str | int | float | datetime.date | None):
            place = place_of(column, row)
            raise InputError(f"{place}: expected one value, not a list or an object.")
        if isinstance(value, str) and len(value) > limits.MAX_CELL:
            raise limits.cell_too_long(place_of(column, row))
    return column.type.feed(column, values)

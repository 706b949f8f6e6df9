"""The graph's inputs from JSON values, by the same rules as for files but without Polars."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from automl_elm.errors import InputError
from automl_elm.table import limits
from automl_elm.table.columns.dates import as_iso, parse_date
from automl_elm.table.columns.numbers import PERCENT, parse_number
from automl_elm.table.columns.percent import scaled
from automl_elm.table.columns.words import TRUTHS, as_text, level_of
from automl_elm.table.rows import Feeds
from automl_elm.table.schema import Column, Schema, match_names

PLAIN_NUMBERS = {float, int, type(None)}
_SIGN = re.compile(PERCENT)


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
        try:
            return np.array(values, np.float64)
        except OverflowError:  # a whole number beyond float64; as text it becomes infinite
            pass
    texts = [_text(column, row, value) for row, value in enumerate(values)]
    if column.kind not in ("number", "date"):
        return np.array([level_of(text, column.kind, column.keeps_case) for text in texts], object)
    cells = zip(values, texts, strict=True)
    parsed = np.array([_parse(column, row, *cell) for row, cell in enumerate(cells)], np.float64)
    if not column.is_number:
        return as_iso(parsed)
    has_sign = [bool(_SIGN.search(text.replace(column.unit, ""))) for text in texts]
    signed = np.flatnonzero(np.array(has_sign, bool) & ~np.isnan(parsed))
    return scaled(
        column, parsed, signed, lambda rows: f"{_place(column, rows[0])} holds {texts[rows[0]]!r}"
    )


def _text(column: Column, row: int, value: Any) -> str:
    if not isinstance(value, str | int | float | None):
        raise InputError(f"{_place(column, row)}: expected one value, not a list or an object.")
    text = as_text(value)
    if len(text) > limits.MAX_CELL:
        raise limits.cell_too_long(_place(column, row))
    return text.encode(errors="replace").decode()  # JSON allows half of a surrogate pair


def _parse(column: Column, row: int, value: Any, text: str) -> float:
    if not column.is_number:
        parsed = parse_date(text, column.date_order)
    elif isinstance(value, bool) or (text.lower() in TRUTHS and not column.words_are_gaps):
        parsed = TRUTHS[text.lower()]
    else:
        parsed = parse_number(text, column.decimal if isinstance(value, str) else ".", column.unit)
    if parsed is None and not column.words_are_gaps:
        example = "12.5" if column.is_number else "2024-01-31"
        raise InputError(
            f"{_place(column, row)}: {text[:40]!r} is not a {column.kind}. "
            f"Send one such as {example}, or null."
        )
    return np.nan if parsed is None else parsed


def _place(column: Column, row: int) -> str:
    return f"Field {column.name!r}, row {row + 1}"

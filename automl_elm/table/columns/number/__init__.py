"""Numbers, with grouped digits, either decimal mark, a currency, a percent sign or one unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from automl_elm.errors import Notify
from automl_elm.table.column_type import (
    PLAIN_NUMBERS,
    Candidate,
    NotifyOnce,
    ParsedType,
    Typed,
    learned,
    place_of,
)
from automl_elm.table.columns.number import percent
from automl_elm.table.columns.number.decimal_marks import settle_decimals
from automl_elm.table.columns.number.recognition import as_numbers
from automl_elm.table.columns.number.spellings import PERCENT, parse_number, to_numbers
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import Column
from automl_elm.table.series import Parsed, as_strings

if TYPE_CHECKING:
    import polars as pl

    from automl_elm.table.io.block import Block

_TRUTHS = {"true": 1.0, "false": 0.0}  # a later table may spell training's 1 and 0 so
_SIGN = re.compile(PERCENT)


class Number(ParsedType):
    rank = 20

    def parse(self, column: Column, text: str) -> float | None:
        if text.lower() in _TRUTHS and not column.allows_strays:
            return _TRUTHS[text.lower()]
        return parse_number(text, column.decimal, column.unit)

    def guess(self, candidate: Candidate, notify: Notify) -> Parsed | None:
        return as_numbers(candidate, notify)

    def learn(
        self, block: Block, drafts: Mapping[str, Parsed], options: TableOptions, notify: Notify
    ) -> list[Typed]:
        typed = []
        for name, (mark, parsed) in _settled(block, drafts, {}, options, notify).items():
            scale, largest = percent.training_scale(parsed.values, signed := parsed.percents)
            column = Column(
                name, name, self.name, mark, parsed.unit, percent=scale, largest_fraction=largest
            )
            quote = partial(block.holding, name)
            values = percent.scaled(column, parsed.values, signed, quote)
            doubt = percent.doubt(column, values, signed, quote) if len(signed) else None
            each = learned(block, column, replace(parsed, values=values))
            typed.append(replace(each, doubt=doubt))
        return typed

    def read(
        self, block: Block, columns: Sequence[Column], options: TableOptions, notify: NotifyOnce
    ) -> list[Typed]:
        drafts = {c.name: to_numbers(block.columns[c.name], ".", c.unit) for c in columns}
        trained = {column.name: column.decimal for column in columns}
        settled = _settled(block, drafts, trained, options, partial(notify, "decimal marks"))
        typed = []
        for column in columns:
            mark, parsed = settled[column.name]
            if len(parsed.strays) and not column.allows_strays:
                parsed = _with_truths(block.columns[column.name], parsed)
            values = _on_scale(block, column, parsed, partial(notify, f"percent in {column.name}"))
            typed.append(Typed(replace(column, decimal=mark), values, parsed.strays))
        return typed

    def feed(self, column: Column, values: Sequence[Any]) -> np.ndarray:
        numbers = super().feed(column, values)
        has_sign = [
            type(v) is str and bool(_SIGN.search(v.replace(column.unit, ""))) for v in values
        ]
        signed = np.flatnonzero(np.array(has_sign, bool) & ~np.isnan(numbers))
        return percent.scaled(
            column, numbers, signed, lambda at: f"{place_of(column, at[0])} holds {values[at[0]]!r}"
        )

    def parse_value(self, column: Column, value: Any) -> float | None:
        return float(value) if isinstance(value, bool) else super().parse_value(column, value)

    def is_plain(self, column: Column, values: Sequence[Any]) -> bool:
        if not PLAIN_NUMBERS.issuperset(map(type, values)):
            return False
        return len(values) < 3 or not percent.are_fractions_for_points(
            column, ParsedType.feed(self, column, values)
        )


def _settled(
    block: Block,
    drafts: Mapping[str, Parsed],
    trained: Mapping[str, str],
    options: TableOptions,
    notify: Notify,
) -> dict[str, tuple[str, Parsed]]:
    """Each column's decimal mark, and its numbers by that mark. The drafts assume a point."""
    marks = {} if options.decimal else settle_decimals(block, drafts, trained, notify)
    return {
        name: (",", to_numbers(block.columns[name], ",", draft.unit))
        if (options.decimal or marks[name]) == ","
        else (".", draft)
        for name, draft in drafts.items()
    }


def _with_truths(cells: pl.Series, parsed: Parsed) -> Parsed:
    """The strays `true` and `false` as 1 and 0."""
    words = as_strings(cells.gather(parsed.strays)).str.to_lowercase()
    truths = words.replace_strict(_TRUTHS, default=np.nan).to_numpy()
    values = parsed.values.copy()
    values[parsed.strays] = truths
    return replace(parsed, values=values, strays=parsed.strays[np.isnan(truths)])


def _on_scale(block: Block, column: Column, parsed: Parsed, notify: Notify) -> np.ndarray:
    if block.is_sheet and percent.are_percent_cells(column, parsed.values, parsed.percents):
        notify(f"{block.origin}: in column {column.name!r}, 0.51 counts as 51%.")
        return parsed.values * 100
    quote = partial(block.holding, column.name)
    values = percent.scaled(column, parsed.values, parsed.percents, quote)
    if notice := percent.doubt(column, values, parsed.percents, quote):
        notify(notice)
    return values


TYPE = Number()

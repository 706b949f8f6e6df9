"""Numbers, with grouped digits, either decimal mark, a currency, a percent sign or one unit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from automl_elm.errors import Notify
from automl_elm.table.column_type import (
    PLAIN_NUMBERS,
    Candidate,
    NotifyOnce,
    ParsedType,
    Typed,
    learned,
    quote_field,
)
from automl_elm.table.columns.number import percent, spellings
from automl_elm.table.columns.number.decimal_marks import settle_decimals
from automl_elm.table.columns.number.recognition import as_numbers
from automl_elm.table.columns.number.spellings import PERCENT, plain_numbers, to_numbers
from automl_elm.table.io.block import Block
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import Column
from automl_elm.table.series import Parsed

_TRUTHS = {"true": "1", "false": "0"}  # a later table may spell training's numbers so


class Number(ParsedType):
    rank = 20

    def parse(self, column: Column, text: str) -> float | None:
        text = text if column.allows_strays else _TRUTHS.get(text.lower(), text)
        return spellings.parse_number(text, column.decimal, column.unit)

    def learn(self, candidates: Sequence[Candidate], notify: Notify) -> list[Typed]:
        block, options = candidates[0].block, candidates[0].options
        drafts = {each.name: draft for each in candidates if (draft := as_numbers(each, notify))}
        typed = []
        for name, mark, parsed in settle_decimals(block, drafts, {}, options.decimal, notify):
            scale, largest = percent.training_scale(parsed)
            column = Column(
                name, name, "number", mark, parsed.unit, percent=scale, largest_fraction=largest
            )
            if len(parsed.percents):
                parsed = replace(parsed, values=percent.on_scale(block, column, parsed, notify))
            typed.append(learned(block, column, parsed))
        return typed

    def read(
        self, block: Block, columns: Sequence[Column], options: TableOptions, notify: NotifyOnce
    ) -> list[Typed]:
        plain = plain_numbers({column.name: block.columns[column.name] for column in columns})
        drafts = {
            c.name: plain.get(c.name) or to_numbers(block.columns[c.name], ".", c.unit)
            for c in columns
        }
        trained = {column.name: column.decimal for column in columns}
        settled = settle_decimals(block, drafts, trained, options.decimal, partial(notify, "marks"))
        typed = []
        for column, (name, mark, parsed) in zip(columns, settled, strict=True):
            if len(parsed.strays) and not column.allows_strays:
                cells = block.columns[name].cast(str).str.to_lowercase().replace(_TRUTHS)
                cells = cells.zip_with(cells.is_in(["0", "1"]), block.columns[name].cast(str))
                parsed = to_numbers(cells, mark, column.unit)
            values = percent.on_scale(block, column, parsed, partial(notify, f"percent in {name}"))
            typed.append(Typed(replace(column, decimal=mark), values, parsed.strays))
        return typed

    def feed(self, column: Column, values: Sequence[Any]) -> np.ndarray:
        numbers = super().feed(column, values)
        signs = [type(v) is str and re.search(PERCENT, v.replace(column.unit, "")) for v in values]
        signed = np.flatnonzero(np.array(signs, bool) & ~np.isnan(numbers))
        parsed = Parsed(numbers, percents=signed)
        return percent.scaled(column, parsed, partial(quote_field, column, values))

    def parse_value(self, column: Column, value: Any) -> float | None:
        return float(value) if isinstance(value, bool) else super().parse_value(column, value)

    def is_plain(self, column: Column, values: Sequence[Any]) -> bool:
        if not PLAIN_NUMBERS.issuperset(map(type, values)):
            return False
        return len(values) < 3 or not percent.are_fractions_for_points(
            column, ParsedType.feed(self, column, values)
        )


TYPE = Number()

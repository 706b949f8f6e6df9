"""Dates and times of day, as seconds since 1970 in UTC."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from automl_elm.errors import Notify
from automl_elm.table.column_type import (
    Candidate,
    NotifyOnce,
    ParsedType,
    Typed,
    learned,
    nearly_all,
)
from automl_elm.table.columns.date import zones
from automl_elm.table.columns.date.orders import settle_orders
from automl_elm.table.columns.date.spellings import (
    as_iso,
    layout_of,
    layouts_in,
    parse_date,
    to_dates,
)
from automl_elm.table.io.block import Block
from automl_elm.table.options import DATE_ORDERS, TableOptions
from automl_elm.table.schema import Column
from automl_elm.table.series import Parsed
from automl_elm.table.words import as_text

_FIRST_COMPACT, _LAST_COMPACT = 19_000_101, 21_001_231


class Date(ParsedType):
    encoding = "date"
    rank = 10  # before numbers, which would take 20200131
    example = "2024-01-31"

    def parse(self, column: Column, text: str) -> float | None:
        return parse_date(text, column.date_order)

    def learn(self, candidates: Sequence[Candidate], notify: Notify) -> list[Typed]:
        block, options = candidates[0].block, candidates[0].options
        drafts = {each.name: draft for each in candidates if (draft := _as_dates(each))}
        unsettled = {name: None for name, parsed in drafts.items() if len(parsed.strays)}
        orders = {} if options.date_order else settle_orders(block, unsettled)
        typed = []
        for name, parsed in drafts.items():
            if (order := options.date_order or orders.get(name)) and name in unsettled:
                parsed = to_dates(block.columns[name], order)
            layouts = set() if parsed.unusual is None else layouts_in(parsed.unusual) - {"iso"}
            column = Column(
                name,
                name,
                self.name,
                date_order=order,
                date_layouts=tuple(sorted(layouts)),
                zone=zones.of_training(block, name, parsed),
            )
            typed.append(learned(block, column, parsed))
        return typed

    def read(
        self, block: Block, columns: Sequence[Column], options: TableOptions, notify: NotifyOnce
    ) -> list[Typed]:
        trained = {column.name: column.date_order for column in columns}
        orders = {} if options.date_order else settle_orders(block, trained)
        typed = []
        for column in columns:
            order = options.date_order or orders[column.name]
            parsed = to_dates(block.columns[column.name], order)
            zones.check_cells(block, column, parsed.values)
            typed.append(Typed(replace(column, date_order=order), parsed.values, parsed.strays))
        return typed

    def feed(self, column: Column, values: Sequence[Any]) -> np.ndarray:
        seconds = super().feed(column, values)
        zones.check_texts(column, list(map(as_text, values)), seconds)
        return self.as_input(column, seconds)

    def as_input(self, column: Column, numbers: np.ndarray) -> np.ndarray:
        return as_iso(numbers, with_zone=column.zone == "offset")

    def is_plain(self, column: Column, values: Sequence[Any]) -> bool:
        """Without an order, 01/02/2020 does not parse."""
        return all(
            isinstance(value, str | datetime.date | None) and parse_date(as_text(value)) is not None
            for value in values
        )


def _as_dates(candidate: Candidate) -> Parsed | None:
    """The cells as read without an order of day and month, or None if they are no dates."""
    cells = candidate.cells
    if candidate.is_forced or cells.dtype.is_temporal():
        return to_dates(cells, None)
    if candidate.plain:
        return _as_compact_dates(candidate, candidate.plain.values)
    if candidate.sample and all(text.strip().isdecimal() for text in candidate.sample):
        numbers = cells.str.strip_chars().cast(float, strict=False)
        return _as_compact_dates(candidate, numbers.to_numpy())
    return to_dates(cells, None) if _are_dates(candidate.sample) else None


def _are_dates(sample: list[str]) -> bool:
    if not nearly_all(sample, layout_of):
        return False
    shaped = [text for text in sample if layout_of(text)]
    valid = max(sum(parse_date(t, order) is not None for t in shaped) for order in DATE_ORDERS)
    if sum(text.strip().isdecimal() for text in shaped) >= 0.3 * len(sample):
        return False  # numbers, of which most have eight digits
    full = sum(len(text) >= 8 and ":" not in text[:3] for text in shaped)
    # Short forms also fit seasons (2011-12) and durations (31:45), so all of them must be valid.
    return valid >= 0.8 * len(sample) and (full > 0 or valid == len(shaped))


def _as_compact_dates(candidate: Candidate, numbers: np.ndarray) -> Parsed | None:
    """Whole numbers like 20200131, if every one is a date of these centuries."""
    if not _FIRST_COMPACT <= np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) <= _LAST_COMPACT:
        return None
    parsed = to_dates(candidate.cells, None)
    return None if len(parsed.strays) else parsed


TYPE = Date()

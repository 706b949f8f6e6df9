"""Decides what kind of values each column of a training table holds, and converts them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from automl_elm.errors import InputError, Notify
from automl_elm.table.ambiguity import settle_date_orders, settle_decimals
from automl_elm.table.block import Block
from automl_elm.table.convert import (
    Parsed,
    as_strings,
    layouts_in,
    to_dates,
    to_numbers,
    to_words,
)
from automl_elm.table.dates import layout_of, parse_date
from automl_elm.table.numbers import parse_number, shared_unit
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import Values, Words
from automl_elm.table.schema import Column
from automl_elm.table.words import BOOLEANS, GAP_WORDS, case_matters, fold, is_gap

FEW_VALUES = 15  # a column with no more distinct numbers than this may hold codes
_SAMPLE = 60
_COMPACT_DATES = (19_000_101, 21_001_231)


@dataclass(frozen=True)
class Typed:
    column: Column
    values: Values
    strays: np.ndarray  # the rows that hold words, where most hold numbers or dates

    def keep(self, wanted: np.ndarray, kept: Block) -> "Typed":
        """`kept` holds the wanted rows. Words are read again, to lose the others' levels."""
        column = self.column
        if wanted.all():
            return self
        if isinstance(self.values, Words):
            words = to_words(kept.columns[column.name], column.kind, column.keeps_case)
            return replace(self, values=words)
        return replace(self, values=self.values[wanted])


def type_columns(
    block: Block, kinds: Mapping[str, str | None], options: TableOptions, notify: Notify
) -> dict[str, Typed]:
    """`kinds` names the columns to convert, each with its kind, or None to work that out."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        results = pool.map(lambda name: _guess(block.columns[name], kinds[name]), kinds)
        guesses = dict(zip(kinds, results, strict=True))
        numbers = {name: p for name, (kind, p) in guesses.items() if p and kind == "number"}
        dates = {name: p for name, (kind, p) in guesses.items() if p and kind == "date"}
        unsettled = [name for name, parsed in dates.items() if len(parsed.strays)]
        marks = {} if options.decimal else settle_decimals(block, numbers, {}, notify)
        orders = {} if options.date_order else settle_date_orders(block, unsettled, {})

        def finish(name: str) -> Typed:
            parsed = guesses[name][1]
            if name in numbers:
                return _as_numbers(block, name, numbers[name], options.decimal or marks[name])
            if name in dates:
                return _as_dates(block, name, dates[name], options.date_order or orders.get(name))
            column, words = _as_words(name, block.columns[name], kinds[name])
            return Typed(column, words, parsed.strays if parsed else np.zeros(0, int))

        return dict(zip(kinds, pool.map(finish, kinds), strict=True))


def _as_numbers(block: Block, name: str, parsed: Parsed, decimal: str) -> Typed:
    if decimal != ".":
        parsed = to_numbers(block.columns[name], decimal, parsed.unit)
    return _checked(block, Column(name, name, "number", decimal, parsed.unit), parsed)


def _as_dates(block: Block, name: str, parsed: Parsed, order: str | None) -> Typed:
    if order and len(parsed.strays):
        parsed = to_dates(block.columns[name], order)
    layouts = tuple(sorted(layouts_in(parsed.unusual).keys() - {"iso"}))
    column = Column(name, name, "date", date_order=order, date_layouts=layouts)
    return _checked(block, column, parsed)


def _checked(block: Block, column: Column, parsed: Parsed) -> Typed:
    has_words = bool(len(parsed.strays))
    if has_words and np.isnan(parsed.values).all():
        raise InputError(
            f"{block.origin}: column {column.name!r} must hold {column.kind}s, but holds "
            f"{block.quote(column.name, parsed.strays)}. Name another column or another type."
        )
    return Typed(replace(column, words_are_gaps=has_words), parsed.values, parsed.strays)


def _guess(cells: pl.Series, wanted: str | None) -> tuple[str, Parsed | None]:
    """ "number", "date" or "words"; and the cells as such, before ambiguous ones are settled."""
    sample = _sample(cells) if cells.dtype == pl.String else []
    unit = shared_unit(sample)
    if wanted == "number" or (wanted is None and unit and len(set(sample)) > FEW_VALUES):
        return "number", to_numbers(cells, ".", unit)
    if wanted == "date" or (wanted is None and cells.dtype.is_temporal()):
        return "date", to_dates(cells, None)
    if wanted is not None or cells.dtype == pl.Boolean:
        return "words", None
    if sum(parse_number(text) is not None for text in sample) < 0.3 * len(sample):
        return ("date", to_dates(cells, None)) if _are_dates(sample) else ("words", None)
    parsed = to_numbers(cells)
    if _are_compact_dates(cells, parsed.values):
        return "date", to_dates(cells, None)
    if _has_leading_zeros(cells, parsed.values):
        return "words", None
    if not len(parsed.strays):
        return "number", parsed
    numbers = parsed.values[~np.isnan(parsed.values)]
    if len(parsed.strays) > len(numbers):
        return "words", None
    # Among a few values, a word that recurs is one more of them: 1, 2, 3, "4+".
    recurs = len(parsed.strays) >= 3 * cells.gather(parsed.strays).n_unique()
    is_common = len(parsed.strays) > max(2, 0.01 * len(numbers))
    are_codes = is_common and (recurs or len(parsed.strays) > 0.2 * len(numbers))
    return "words" if are_codes and len(np.unique(numbers)) <= FEW_VALUES else "number", parsed


def _sample(cells: pl.Series) -> list[str]:
    """Cells from all over the column, none of them a gap."""
    for _ in range(2):
        rows = np.linspace(0, len(cells) - 1, min(len(cells), _SAMPLE)).astype(int)
        sample = [text for text in cells.gather(rows).to_list() if text and not is_gap(text)]
        if 2 * len(sample) >= len(rows):
            break
        cells = cells.filter(~cells.str.strip_chars().str.to_lowercase().is_in(list(GAP_WORDS)))
    return sample


def _are_dates(sample: list[str]) -> bool:
    shaped = [text for text in sample if layout_of(text)]
    valid = max(
        sum(parse_date(text, order) is not None for text in shaped)
        for order in ("dmy", "mdy", "ymd")
    )
    full = sum(len(text) >= 8 and ":" not in text[:3] for text in shaped)
    # Short forms also fit seasons (2011-12) and durations (31:45), so all of them must be valid.
    return valid >= 0.8 * len(sample) and (full > 0 or valid == len(shaped))


def _are_compact_dates(cells: pl.Series, values: np.ndarray) -> bool:
    low, high = _COMPACT_DATES
    if (values[:_SAMPLE] < low).any() or np.isnan(values).all():
        return False
    in_range = low <= np.nanmin(values) <= np.nanmax(values) <= high
    return bool(in_range) and not len(to_dates(as_strings(cells).unique(), None).strays)


def _has_leading_zeros(cells: pl.Series, values: np.ndarray) -> bool:
    head = values[:_SAMPLE]
    if cells.dtype != pl.String or (np.floor(head) < head).any():
        return False
    return bool(cells.filter(cells < "1").str.contains(r"^\s*0\d+\s*$").any())


def _as_words(name: str, cells: pl.Series, wanted: str | None) -> tuple[Column, Words]:
    if wanted is None and _is_free_text(as_strings(cells)):
        wanted = "text"
    words = to_words(cells, wanted or "category")
    keeps_case = False
    if wanted in (None, "category") and len(words.levels) < len(words.spellings):
        keeps_case = case_matters(words.spellings)
        words = to_words(cells, "category", keeps_case) if keeps_case else words
    if wanted is None and len(words.levels) <= len(BOOLEANS):
        meanings = {BOOLEANS.get(fold(level)) for level in words.levels if not is_gap(level)}
        if meanings == {"true", "false"} and not {"t", "n"} <= set(words.levels):
            wanted, words = "boolean", to_words(cells, "boolean")
    return Column(name, name, wanted or "category", keeps_case=keeps_case), words


def _is_free_text(cells: pl.Series) -> bool:
    """Cells of several words, most of which are not repeated as a whole."""
    sample = _sample(cells)
    if not sample or np.mean([len(text.split()) for text in sample]) < 2.5:
        return False
    filled = cells.filter(cells != "")
    distinct = filled.n_unique()
    return distinct > 32 and distinct > 0.2 * len(filled)

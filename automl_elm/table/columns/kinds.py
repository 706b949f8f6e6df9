"""Decides what kind of values each column of a training table holds, and converts them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from automl_elm.errors import InputError, Notify
from automl_elm.table.columns import percent
from automl_elm.table.columns.ambiguity import settle_date_orders, settle_decimals
from automl_elm.table.columns.convert import (
    Parsed,
    as_strings,
    layouts_in,
    to_dates,
    to_numbers,
    to_words,
)
from automl_elm.table.columns.dates import layout_of, parse_date
from automl_elm.table.columns.numbers import parse_number, shared_unit
from automl_elm.table.columns.padding import are_padded_numbers, padded_rows, padding_notice
from automl_elm.table.columns.words import BOOLEANS, GAP_WORDS, case_matters, fold, is_gap
from automl_elm.table.io.block import Block
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import Values, Words
from automl_elm.table.schema import Column

FEW_VALUES = 15  # a column with no more distinct numbers than this may hold codes
_SAMPLE = 60
_FEW_WORDS = 5  # that stand in for numbers, such as `<LOD` or `on request`
_BEYOND_A_LIMIT = r"(?i)^\s*([<>≤≥]|(b?lo[dq]|bdl|n\.?d\.?)\s*$)"
_COMPACT_DATES = (19_000_101, 21_001_231)


@dataclass(frozen=True)
class Typed:
    column: Column
    values: Values
    strays: np.ndarray  # the rows that hold words among numbers or dates
    doubt: str | None = None  # a notice, where the cells could be read in another way

    def keep(self, wanted: np.ndarray, kept: Block) -> Typed:
        """`kept` holds the wanted rows. Words are read again, to lose the others' levels."""
        column = self.column
        if wanted.all():
            return self
        if isinstance(self.values, Words):
            words = to_words(kept.columns[column.name], column.kind, column.keeps_case)
            return replace(self, values=words)
        return replace(self, values=self.values[wanted])


class _Guess(NamedTuple):
    kind: str  # "number", "date" or "words"
    parsed: Parsed | None = None  # the cells as such, before ambiguous ones are settled
    words: tuple[Column, Words] | None = None
    doubt: str | None = None


def type_columns(
    block: Block, kinds: Mapping[str, str | None], options: TableOptions, notify: Notify
) -> dict[str, Typed]:
    """`kinds` names the columns to convert, each with its kind, or None to work that out."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        results = pool.map(lambda name: _guess(block, name, kinds[name], options), kinds)
        guesses = dict(zip(kinds, results, strict=True))
        numbers = {name: g.parsed for name, g in guesses.items() if g.parsed and g.kind == "number"}
        dates = {name: g.parsed for name, g in guesses.items() if g.parsed and g.kind == "date"}
        unsettled = [name for name, parsed in dates.items() if len(parsed.strays)]
        marks = {} if options.decimal else settle_decimals(block, numbers, {}, notify)
        orders = {} if options.date_order else settle_date_orders(block, unsettled, {})

        def finish(name: str) -> Typed:
            _, parsed, as_words, doubt = guesses[name]
            if name in numbers:
                typed = _as_numbers(block, name, numbers[name], options.decimal or marks[name])
                return replace(typed, doubt=doubt) if doubt else typed
            if name in dates:
                return _as_dates(block, name, dates[name], options.date_order or orders.get(name))
            column, words = as_words or _as_words(name, block.columns[name], kinds[name])
            return Typed(column, words, parsed.strays if parsed else np.zeros(0, int), doubt)

        return dict(zip(kinds, pool.map(finish, kinds), strict=True))


def _as_numbers(block: Block, name: str, parsed: Parsed, decimal: str) -> Typed:
    if decimal != ".":
        parsed = to_numbers(block.columns[name], decimal, parsed.unit)
    scale, largest = percent.training_scale(parsed.values, signed := parsed.percents)
    column = Column(
        name, name, "number", decimal, parsed.unit, percent=scale, largest_fraction=largest
    )
    if not len(signed):
        return _checked(block, column, parsed)
    quote = partial(block.holding, name)
    values = percent.scaled(column, parsed.values, signed, quote)
    typed = _checked(block, column, replace(parsed, values=values))
    return replace(typed, doubt=percent.doubt(column, values, signed, quote))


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
    column = replace(column, words_are_gaps=True) if has_words else column
    return Typed(column, parsed.values, parsed.strays)


def _guess(block: Block, name: str, wanted: str | None, options: TableOptions) -> _Guess:
    cells = block.columns[name]
    sample = _sample(cells) if cells.dtype == pl.String else []
    unit = shared_unit(sample)
    if wanted == "number" or (wanted is None and unit and len(set(sample)) > FEW_VALUES):
        return _Guess("number", to_numbers(cells, ".", unit))
    if wanted == "date" or (wanted is None and cells.dtype.is_temporal()):
        return _Guess("date", to_dates(cells, None))
    if wanted is not None or cells.dtype == pl.Boolean:
        return _Guess("words")
    words = None
    if sum(parse_number(text) is not None for text in sample) < 0.3 * len(sample):
        if _are_dates(sample):
            return _Guess("date", to_dates(cells, None))
        words = _as_words(name, cells, None)
        if not _has_many_numbers(words[1].levels[:_SAMPLE].tolist()):
            return _Guess("words", words=words)
    parsed = to_numbers(cells)
    if _are_compact_dates(cells, parsed.values):
        return _Guess("date", to_dates(cells, None))
    task = (options.task or "") if name == options.target else None
    doubt = None
    if len(padded := padded_rows(cells, parsed.values)):
        if task == "classification" or _has_few_values(parsed.values):
            return _Guess("words")
        are_numbers = are_padded_numbers(cells, parsed.values, padded)
        doubt = padding_notice(block, name, padded, are_numbers, is_target=task is not None)
        if not are_numbers:
            return _Guess("words", doubt=doubt)
    kind = _kind_with_strays(cells, parsed, task)
    if kind is None:
        return _Guess("words", words=words)
    return _Guess(kind, parsed, words, doubt if kind == "number" else None)


def _has_few_values(values: np.ndarray) -> bool:
    return all(len(np.unique(part)) <= FEW_VALUES for part in (values[:_SAMPLE], values))


def _has_many_numbers(levels: list[str]) -> bool:
    if len(levels) <= _FEW_WORDS:
        return False
    n_numbers = sum(not is_gap(text) and parse_number(text) is not None for text in levels)
    return n_numbers >= max(_FEW_WORDS, len(levels) / 2)


def _kind_with_strays(cells: pl.Series, parsed: Parsed, task: str | None) -> str | None:
    """None for words among which the numbers need no mention. `task` is None for an input."""
    if not (n_strays := len(parsed.strays)):
        return "number"
    numbers = parsed.values[~np.isnan(parsed.values)]
    words = cells.gather(parsed.strays).unique()
    n_words = len(words)
    if n_strays > len(numbers):
        n_distinct = len(np.unique(numbers))
        if task == "classification" or n_distinct < max(_FEW_WORDS, n_words):
            return None
        are_limits = task is None and words.str.contains(_BEYOND_A_LIMIT).all()
        return "number" if n_distinct > FEW_VALUES and are_limits else "words"
    # Among a few values, a word that recurs is one more of them: 1, 2, 3, "4+".
    is_common = n_strays > max(2, 0.01 * len(numbers))
    are_codes = is_common and (n_strays >= 3 * n_words or n_strays > 0.2 * len(numbers))
    return "words" if are_codes and _has_few_values(numbers) else "number"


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

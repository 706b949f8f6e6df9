"""Levels without an order. This type takes every column that no other has taken."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from automl_elm.errors import Notify
from automl_elm.table.column_type import Candidate, NotifyOnce, Typed, WordType
from automl_elm.table.io.block import Block
from automl_elm.table.limits import MIN_LEVEL_ROWS
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import Words
from automl_elm.table.schema import Column
from automl_elm.table.words import BOOLEANS, PANDAS_NULLS, fold, number_aliases

_NULL_LEVELS = frozenset(map(fold, PANDAS_NULLS))


class Category(WordType):
    rank = 100

    def guess(self, candidate: Candidate, notify: Notify) -> Typed:
        typed = self.typed(candidate.cells, Column(candidate.name, candidate.name, self.name))
        words = typed.values
        assert isinstance(words, Words)
        if len(words.levels) < len(words.spellings) and _case_matters(words.spellings):
            return self.typed(candidate.cells, replace(typed.column, keeps_case=True))
        return typed

    def level_of(self, column: Column, text: str) -> str:
        return fold(text, column.keeps_case)

    def read(
        self, block: Block, columns: Sequence[Column], options: TableOptions, notify: NotifyOnce
    ) -> list[Typed]:
        for column in columns if block.is_frame else ():
            cells = block.columns[column.name]
            if column.fragile_levels and (notice := lost_level(column, cells.unique().to_list())):
                notify(f"levels of {column.name}", notice)
        return super().read(block, columns, options, notify)

    def is_plain(self, column: Column, values: Sequence[Any]) -> bool:
        return super().is_plain(column, values) and not lost_level(column, values)


def _case_matters(spellings: Iterable[str]) -> bool:
    """Short codes that differ only in case (`Aa`, `AA`) are meant to; longer words are not."""
    first: dict[str, str] = {}
    clashes = {
        text.lower()
        for text in (fold(spelling, keeps_case=True) for spelling in spellings)
        if first.setdefault(text.lower(), text) != text
    }
    return all(len(text) <= 2 for text in clashes) and not clashes <= BOOLEANS.keys()


def fragile_levels(words: Words) -> tuple[str, ...]:
    """Examples of the levels that a data frame's reader loses: `NA`, and `007` beside `07`."""
    spelled = words.as_spelled()
    known = [spelled[i] for i in (words.counts >= MIN_LEVEL_ROWS).nonzero()[0]]
    nulls = [level for level in known if fold(level) in _NULL_LEVELS]
    numbers = {level: aliases[0] for level in known if (aliases := number_aliases(level))}
    shared = [number for number, n in Counter(numbers.values()).most_common(1) if n > 1]
    return (*nulls[:1], *[level for level, number in numbers.items() if number in shared][:2])


def lost_level(column: Column, values: Sequence[Any]) -> str | None:
    """A notice, if these values of a data frame may have been levels that training knew."""
    if not column.fragile_levels:
        return None
    filled = [value for value in values if value is not None and value == value]
    has_numbers = any(type(value) in (int, float) for value in filled)
    nulls = [level for level in column.fragile_levels if fold(level) in _NULL_LEVELS]
    numbers = [level for level in column.fragile_levels if level not in nulls]
    if has_numbers and numbers:
        what = f"numbers, which cannot tell the level {numbers[0]!r} from {numbers[1]!r}"
    elif len(filled) < len(values) and nulls:
        what = f"missing values, which may have been the level {nulls[0]!r}"
    else:
        return None
    return (
        f"Column {column.name!r} holds {what}. If the table came from a text file, pass the file "
        "itself, or read it with pandas.read_csv(path, dtype=str, keep_default_na=False)."
    )


TYPE = Category()

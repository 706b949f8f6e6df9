"""Yes or no, in any of the spellings of `words.BOOLEANS`."""

from collections.abc import Sequence
from typing import Any

from automl_elm.errors import Notify
from automl_elm.table.column_type import Candidate, Typed, WordType
from automl_elm.table.rows import Words
from automl_elm.table.schema import Column
from automl_elm.table.words import BOOLEANS, fold, is_missing


class Boolean(WordType):
    rank = 50

    def guess(self, candidate: Candidate, notify: Notify) -> Typed | None:
        if not candidate.is_forced and any(fold(text) not in BOOLEANS for text in candidate.sample):
            return None
        typed = self.typed(candidate.cells, Column(candidate.name, candidate.name, self.name))
        assert isinstance(typed.values, Words)
        spellings = {fold(text) for text in typed.values.spellings if not is_missing(text)}
        says_both = set(map(BOOLEANS.get, spellings)) == {"true", "false"}
        # T and N are initials of something else.
        return typed if candidate.is_forced or (says_both and not {"t", "n"} <= spellings) else None

    def level_of(self, column: Column, text: str) -> str:
        level = fold(text, column.keeps_case)
        return BOOLEANS.get(level, level)

    def spellings_of(self, level: str) -> list[str]:
        return [word for word, meaning in BOOLEANS.items() if meaning == level]

    def is_plain(self, column: Column, values: Sequence[Any]) -> bool:
        return super().is_plain(column, [value for value in values if type(value) is not bool])


TYPE = Boolean()

"""A column of categories as one-hot flags for its frequent levels, and as a code."""

from dataclasses import dataclass

import numpy as np

from automl_elm.encode.strings import look_up
from automl_elm.onnx import Value
from automl_elm.table.columns.words import (
    BOOLEANS,
    STRINGIFIED_GAPS,
    fold,
    letter_cases,
    number_aliases,
)
from automl_elm.table.rows import Words
from automl_elm.table.schema import Column

MAX_FLAGS = 32
_LEVELS_WITH_CASES = 1_000  # the frequent ones are also known in other letter cases


@dataclass(frozen=True)
class CategoryEncoder:
    codes: dict[str, int]  # by spelling: 1 for the most frequent level, and so on; 0 is unseen
    n_codes: int
    flagged: np.ndarray  # the codes that have a flag
    unseen: float = 0.0  # the flag for code 0, where two levels share one

    @classmethod
    def fit(cls, column: Column, words: Words, max_flags: int) -> CategoryEncoder:
        order = np.argsort(-words.counts, kind="stable")
        if len(order) > MAX_FLAGS:
            # A level seen once teaches nothing, and may be someone's name. Its row stands for
            # the unseen levels instead.
            order = order[: max(1, np.count_nonzero(words.counts > 1))]
        code_of = np.zeros(len(words.levels), np.int64)
        code_of[order] = np.arange(1, len(order) + 1)
        known = dict(zip(words.levels.tolist(), code_of.tolist(), strict=True))
        known |= {text: int(code_of[position]) for text, position in words.spellings.items()}
        for level in words.levels[order]:
            for alias in _aliases(column, level, known[level] <= _LEVELS_WITH_CASES):
                # Reading folds a spelling before the graph sees it, and both must agree.
                known.setdefault(alias, known.get(fold(alias, column.keeps_case), known[level]))
        codes = {text: code for text, code in known.items() if code}
        if len(words.levels) == 2:
            return cls(codes, 3, np.array([2]), float(words.counts[order[1]] / len(words)))
        return cls(codes, len(order) + 1, np.arange(1, min(len(order), max_flags) + 1))

    @property
    def has_code(self) -> bool:
        return self.n_codes > 3

    def emit(self, text: Value) -> tuple[Value, Value]:
        """The flags, [N, flags], and the code, [N, 1]."""
        code = look_up(text, self.codes).reshape(-1, 1)
        if self.unseen:
            flags = text.graph.constant([self.unseen, 0, 1], np.float64).take(code)
        else:
            flags = code.op("Equal", self.flagged, dtype=bool).cast(np.float64)
        return flags, code.cast(np.float64)


def _aliases(column: Column, level: str, in_other_cases: bool) -> list[str]:
    """What else a caller of the bare file may send for this level."""
    aliases = [level, *number_aliases(level)]
    if level == "":
        aliases += STRINGIFIED_GAPS
    if column.kind == "boolean":
        aliases += [word for word, meaning in BOOLEANS.items() if meaning == level]
    if column.keeps_case or not in_other_cases:
        return aliases
    cased = dict.fromkeys(spelling for alias in aliases for spelling in letter_cases(alias))
    folded = set(map(fold, aliases))
    return [spelling for spelling in cased if fold(spelling) in folded]

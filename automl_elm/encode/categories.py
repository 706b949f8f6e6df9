"""A column of categories as one-hot flags for its frequent levels, and as a code."""

from dataclasses import dataclass

import numpy as np

from automl_elm.encode.strings import look_up
from automl_elm.onnx import Value
from automl_elm.table.limits import MIN_LEVEL_ROWS
from automl_elm.table.rows import Words
from automl_elm.table.schema import Column
from automl_elm.table.words import (
    PANDAS_NULLS,
    STRINGIFIED_NULLS,
    fold,
    letter_cases,
    number_aliases,
)

MAX_FLAGS = 32
_LEVELS_WITH_CASES = 1_000  # the frequent ones are also known in other letter cases
_PADDED = 5  # digits, up to which 7 is also known as 07, 007 and so on


@dataclass(frozen=True)
class CategoryEncoder:
    codes: dict[str, int]  # by spelling: 1 for the most frequent level, and so on; 0 is unseen
    n_codes: int
    flagged: np.ndarray  # the codes that have a flag
    unseen: float = 0.0  # the flag for code 0, where two levels share one

    @classmethod
    def fit(cls, column: Column, words: Words, max_flags: int) -> CategoryEncoder:
        codes = level_codes(column, words.levels, words.counts)
        for (text, position), n_rows in zip(
            words.spellings.items(), words.spelling_counts, strict=True
        ):
            if n_rows >= MIN_LEVEL_ROWS:
                codes[text] = codes[words.levels[position]]
        n_known = int(np.count_nonzero(words.counts >= MIN_LEVEL_ROWS))
        if n_known == len(words.levels) == 2:
            return cls(codes, 3, np.array([2]), float(words.counts.min() / len(words)))
        return cls(codes, n_known + 1, np.arange(1, min(max(n_known, 1), max_flags) + 1))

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


def level_codes(column: Column, levels: np.ndarray, counts: np.ndarray) -> dict[str, int]:
    """By spelling: 1 for the most frequent level, and so on.

    A level of one row gets no code and is not stored. Its row stands for the unseen levels.
    """
    order = np.argsort(-counts, kind="stable")
    known = levels[order[counts[order] >= MIN_LEVEL_ROWS]].tolist()
    codes = dict.fromkeys(levels.tolist(), 0) | {level: i for i, level in enumerate(known, 1)}
    are_numbers = all(level.isdecimal() or not level for level in known)
    for code, level in enumerate(known, 1):
        for alias in _aliases(column, level, code <= _LEVELS_WITH_CASES, are_numbers):
            # Reading folds a spelling before the graph sees it, and both must agree.
            codes.setdefault(alias, codes.get(fold(alias, column.keeps_case), code))
    return {text: code for text, code in codes.items() if code}


def _aliases(column: Column, level: str, is_frequent: bool, are_numbers: bool) -> list[str]:
    """What else a caller may send for this level, or a data frame may have made of it."""
    aliases = [level, *number_aliases(level), *column.type.spellings_of(level)]
    if level == "":
        nulls = (*STRINGIFIED_NULLS, *PANDAS_NULLS)
        return [*aliases, *nulls, *(fold(word, column.keeps_case) for word in nulls)]
    if are_numbers and is_frequent:  # training's own frame may have lost the zeros
        aliases += [level.zfill(width) for width in range(len(level) + 1, _PADDED + 1)]
    if column.keeps_case or not is_frequent:
        return aliases
    cased = dict.fromkeys(spelling for alias in aliases for spelling in letter_cases(alias))
    folded = set(map(fold, aliases))
    return [spelling for spelling in cased if fold(spelling) in folded]

"""Short free text as counts of the commonest words, and as codes of a cell's rarest words."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from automl_elm.encode.codes import Codes
from automl_elm.encode.strings import append, look_up, matches, with_spaces
from automl_elm.onnx import Value, concat
from automl_elm.table.limits import MIN_WORD_ROWS
from automl_elm.table.rows import Words
from automl_elm.table.words import STRINGIFIED_NULLS, letter_cases, token_of

MAX_WORDS = 200  # of a cell
_BREAKS = "\n\t\u00a0"  # ONNX Runtime splits at spaces only, so the graph turns these into spaces
_MAX_BREAKS = 9  # of each kind; what follows them is not read
_ENDINGS = ("", ".", ",", "!", "?", ":", ";", "\r")
_BRACKETS = (("(", ")"), ('"', '"'), ("(", ""), ("", ")"))
_MISSING = rf"[\s\x{{a0}}]*|{'|'.join(STRINGIFIED_NULLS)}"
_SAMPLE = 20_000
_MOST_KNOWN = 10_000
_CODES = 32  # for a cell


@dataclass(frozen=True)
class TextEncoder:
    positions: dict[str, int]  # by spelling, from 1 for the commonest; 0 stands for every other
    n_counted: int
    codes: Codes | None  # if more words are known than are counted
    has_missing: bool

    @classmethod
    def fit(cls, words: Words, max_width: int) -> TextEncoder:
        texts = words.levels[words.codes[:: -(-len(words) // _SAMPLE)]]
        rows = [dict.fromkeys(_split(text)) for text in texts]
        spelled = Counter(word for row in rows for word in row)
        tokens = {word: token_of(word) for word in spelled}
        counts = Counter(t for row in rows for t in dict.fromkeys(map(tokens.__getitem__, row)))
        frequent = counts.most_common(_MOST_KNOWN)
        known = [token for token, n in frequent if token and MIN_WORD_ROWS <= n < len(rows)]
        common, rare = known[:max_width], known[max_width:]
        position_of = {token: i for i, token in enumerate(common + rare, 1)}
        spellings = [case + end for t in common for case in letter_cases(t) for end in _ENDINGS]
        spellings += [f"{before}{t}{after}" for t in common for before, after in _BRACKETS]
        spellings += [word for t in rare for word in (t, t.capitalize(), f"{t}.", f"{t},")]
        positions = {
            word: position_of[token_of(word)]
            for word in (*(word for word, n in spelled.items() if n >= MIN_WORD_ROWS), *spellings)
            if token_of(word) in position_of and word not in STRINGIFIED_NULLS
        }
        n_codes = min(_CODES, max(2, *map(len, rows)))
        codes = Codes(len(position_of) + 1, n_codes, MIN_WORD_ROWS) if rare else None
        return cls(positions, max(1, len(common)), codes, not all(rows))

    @property
    def width(self) -> int:
        return self.n_counted + self.has_missing

    def emit(self, text: Value) -> tuple[Value, Value]:
        """[N, width]: square roots of the counts, so that most are 0 or 1, then a flag if missing.

        And the codes of the rarest words, filled up with 0.
        """
        missing = [matches(text, _MISSING).reshape(-1, 1).cast(np.float64)] * self.has_missing
        # The added row keeps every axis from being empty, and gives TopK enough to choose from.
        n_codes = self.codes.width if self.codes else 1
        text = concat([text, text.like([". " * n_codes])], 0)
        for sign in _BREAKS:
            text = with_spaces(text, sign, _MAX_BREAKS)
        words = append(text, " .").op("StringSplit", n_outputs=2, maxsplit=MAX_WORDS)
        positions = look_up(words, self.positions)
        counts = positions.op(
            "TfIdfVectorizer",
            dtype=np.float32,
            mode="TF",
            min_gram_length=1,
            max_gram_length=1,
            max_skip_count=0,
            ngram_counts=[0],
            ngram_indexes=list(range(self.n_counted)),
            pool_int64s=list(range(1, self.n_counted + 1)),
        )
        rarest = positions.op("TopK", [n_codes], n_outputs=2, axis=1)
        counts, rarest = (
            each.op("Slice", *map(each.integers, ([0], [-1], [0]))).cast(np.float64)
            for each in (counts, rarest)
        )
        return concat([counts.op("Sqrt"), *missing]), rarest


def _split(text: str) -> list[str]:
    """As the graph does."""
    for sign in _BREAKS:
        text = " ".join(text.split(sign)[: _MAX_BREAKS + 1])
    return list(filter(None, text.split(" ")))[:MAX_WORDS]

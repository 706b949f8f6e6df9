"""Short free text as counts of its most common words."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from automl_elm.encode.strings import append, look_up, with_spaces
from automl_elm.graph import Value, concat
from automl_elm.table.rows import Words
from automl_elm.table.words import STRINGIFIED_GAPS, letter_cases, token_of

MAX_WORDS = 200  # of a cell
_BREAKS = "\n\t\u00a0"  # ONNX Runtime splits at spaces only, so the graph turns these into spaces
_MAX_BREAKS = 9  # of each kind; what follows them is not read
_ENDINGS = ("", ".", ",", "!", "?", ":", ";", "\r")
_SAMPLE = 20_000


@dataclass(frozen=True)
class TextEncoder:
    positions: dict[str, int]  # by spelling, from 1; 0 stands for every other word
    width: int

    @classmethod
    def fit(cls, words: Words, max_width: int) -> "TextEncoder":
        texts = words.levels[words.codes[:: -(-len(words) // _SAMPLE)]]
        rows = [dict.fromkeys(_split(text)) for text in texts]
        tokens = {word: token_of(word) for word in dict.fromkeys(w for row in rows for w in row)}
        counts = Counter(t for row in rows for t in dict.fromkeys(map(tokens.__getitem__, row)))
        common = [t for t, n in counts.most_common() if t and 1 < n < len(rows)][:max_width]
        position_of = {token: i for i, token in enumerate(common, 1)}
        spellings = [case + end for t in common for case in letter_cases(t) for end in _ENDINGS]
        positions = {
            word: position_of[token_of(word)]
            for word in (*tokens, *spellings)
            if token_of(word) in position_of and word not in STRINGIFIED_GAPS
        }
        return cls(positions or {" ": 0}, max(1, len(common)))

    def emit(self, text: Value) -> Value:
        """The square roots of the counts, [N, width], so that most are 0 or 1."""
        # The added row and word keep every axis from being empty, which ONNX Runtime refuses.
        text = concat([text, text.like([""])], 0)
        for sign in _BREAKS:
            text = with_spaces(text, sign, _MAX_BREAKS)
        words = append(text, " .").op("StringSplit", n_outputs=2, maxsplit=MAX_WORDS)
        counts = look_up(words, self.positions).op(
            "TfIdfVectorizer",
            dtype=np.float32,
            mode="TF",
            min_gram_length=1,
            max_gram_length=1,
            max_skip_count=0,
            ngram_counts=[0],
            ngram_indexes=list(range(self.width)),
            pool_int64s=list(range(1, self.width + 1)),
        )
        own_rows = counts.op("Slice", *map(counts.integers, ([0], [-1], [0])))
        return own_rows.cast(np.float64).op("Sqrt")


def _split(text: str) -> list[str]:
    """As the graph does."""
    for sign in _BREAKS:
        text = " ".join(text.split(sign)[: _MAX_BREAKS + 1])
    return list(filter(None, text.split(" ")))[:MAX_WORDS]

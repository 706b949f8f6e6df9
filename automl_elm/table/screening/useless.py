"""Finds constants, identifiers and row numbers."""

import re
from collections import Counter

import numpy as np
import polars as pl

from automl_elm.table.column_type import Typed
from automl_elm.table.rows import Values, Words, missing_in
from automl_elm.table.words import token_of

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|identifier|uuid|guid|index|idx|key|row ?_?(names?|n(o|um|umber))?)$|^id[\W_]"
    r"|^(no\.?|nr\.?|#|unnamed: \d+|__index_level_\d+__)$)|[a-z](Id|ID)$"
)
_SAMPLE = 1_000


def why_useless(typed: Typed) -> str | None:
    values = typed.values
    if isinstance(values, Words):
        filled = values.counts[values.levels != ""]
        if len(values.levels) == 1:
            return "constant" if len(filled) else "empty"
        if typed.column.encoding == "text":
            return None if _has_common_words(values) else "identifier"
        is_unique = (filled == 1).sum() > 0.9 * filled.sum() and 2 * filled.sum() > len(values)
        return "identifier" if is_unique else None
    if not (values[:_SAMPLE] > values[0]).any():
        missing = np.isnan(values)
        if missing.all():
            return "empty"
        if not missing.any() and values.min() == values.max():
            return "constant"
    return None


def _has_common_words(words: Words) -> bool:
    tokens = [token for text in words.levels[words.codes[:_SAMPLE]] for token in _tokens(text)]
    return len(set(tokens)) < len(tokens)


def _tokens(text: str) -> set[str]:
    return set(map(token_of, text.split())) - {""}


def what_identifier_tells(values: Values) -> str | None:
    """What reading it as text would give a model, although its cells do not recur."""
    if isinstance(values, Words) and _share_words(values):
        return "its common words"
    n_missing = int(missing_in(values).sum())
    # A stray blank is not worth an input that every caller must then send.
    is_telling = min(n_missing, len(values) - n_missing) >= max(5, 0.01 * len(values))
    return "whether it is blank" if is_telling else None


def _share_words(words: Words) -> bool:
    """As `brand item` does, but not `Order 1234`, whose only common word is everywhere."""
    texts = [text for text in words.levels[words.codes[sample_rows(len(words))]] if text]
    if sum(len(text.split()) for text in texts) <= 1.5 * len(texts):
        return False
    rows = list(map(_tokens, texts))
    counts = Counter(token for row in rows for token in row)
    common = {token for token, n in counts.items() if 3 <= n < 0.9 * len(rows)}
    return 2 * sum(bool(row & common) for row in rows) > len(rows)


def why_numbering(typed: Typed, lines: np.ndarray, is_unnamed_first: bool) -> str | None:
    """Whether the whole numbers of this column only count or name the rows."""
    values = typed.values
    if isinstance(values, Words) or not typed.column.is_number:
        return None
    head = values[:_SAMPLE]
    if (head != np.floor(head)).any() or len(np.unique(head)) < 0.9 * len(head):
        return None
    named = is_unnamed_first or _ID_NAME.search(typed.column.name)
    if np.isfinite(values).all() and values.max() + 1 < values.min() + 0.9 * len(values):
        return None  # too narrow a range for so many distinct numbers
    distinct = pl.Series(values).n_unique()
    if distinct == len(values) and np.abs(values).max() < 2**53:
        steps, span = np.diff(values), values.max() - values.min() + 1
        from_start = values.min() in (0, 1)
        counts = (steps == 1).all() or (steps == np.diff(lines)).all()
        # A short run from elsewhere may be years or ages.
        if (counts and from_start) or (
            span == distinct and distinct >= (50 if from_start else 300)
        ):
            return "row number"
    return "identifier" if named and distinct >= 0.9 * len(values) else None


def sample_rows(n_rows: int, size: int = _SAMPLE) -> np.ndarray:
    """In random order, so that a file sorted by its target shows no false pattern."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, size), replace=False)

"""Operations on string tensors of shape [N] that hold for an empty batch too."""

from collections.abc import Mapping

import numpy as np

from automl_elm.onnx import Value


def look_up(text: Value, table: Mapping[str, int], default: int = 0) -> Value:
    table = table or {"": default}  # ONNX allows no empty one
    return text.op(
        "LabelEncoder",
        dtype=np.int64,
        domain="ai.onnx.ml",
        keys_strings=list(table),
        values_int64s=list(table.values()),
        default_int64=default,
    )


def matches(text: Value, pattern: str) -> Value:
    return text.op("RegexFullMatch", dtype=bool, pattern=pattern)


def append(text: Value, ending: Value | str) -> Value:
    return text.op("StringConcat", ending)


def split(text: Value, delimiter: str, pieces: int) -> Value:
    """[N, pieces]. The last piece holds the rest, followed by some delimiters."""
    padded = append(text, delimiter * (pieces - 1))
    parts = padded.op("StringSplit", n_outputs=2, delimiter=delimiter, maxsplit=pieces - 1)
    return parts.reshape(-1, pieces)


def with_spaces(text: Value, delimiter: str, times: int) -> Value:
    """The text with a space for each of the first few delimiters, and without what follows them."""
    parts = split(text, delimiter, times + 2)
    joined = parts.take(0, axis=1)
    for i in range(1, times + 1):
        joined = append(append(joined, " "), parts.take(i, axis=1))
    return joined


def leading_number(text: Value) -> Value:
    """The digits at the start, or 0: ONNX Runtime's Cast stops at the first other sign."""
    return text.like("0").op("StringConcat", text).cast(np.int64)

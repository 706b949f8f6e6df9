"""Typed rows, in numpy alone: what reading produces and the graph is fed from."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from automl_elm.table.schema import Column, Schema
from automl_elm.table.words import fold

Feeds = dict[str, np.ndarray]


@dataclass(frozen=True)
class Words:
    """A column of strings. Levels are in order of appearance, and "" is the missing value."""

    codes: np.ndarray  # (n,) positions in `levels`
    levels: np.ndarray  # of str
    spellings: Mapping[str, int]  # each cell as the file had it: its position in `levels`
    spelling_counts: Sequence[int] = ()  # the rows of each spelling; the frequent come first

    def as_spelled(self) -> list[str]:
        """Each level in its most frequent spelling."""
        usual = {position: text for text, position in reversed(list(self.spellings.items()))}
        return [usual[position].strip() for position in range(len(self.levels))]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.levels))

    def __len__(self) -> int:
        return len(self.codes)


type Values = np.ndarray | Words
"""Numbers, and dates as seconds since 1970, are float64 with NaN if missing."""


def missing_in(values: Values) -> np.ndarray:
    return (values.levels == "")[values.codes] if isinstance(values, Words) else np.isnan(values)


def bits_of(numbers: np.ndarray) -> np.ndarray:
    """For hashing: zeros and NaNs, which have several patterns of bits, get one each."""
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.uint64)


@dataclass(frozen=True)
class Rows:
    schema: Schema
    values: Mapping[str, Values]  # by input name

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.values.values())))

    def feeds(self, rows: np.ndarray | slice | None = None) -> Feeds:
        """The graph's inputs for these rows, or for all."""
        rows = slice(None) if rows is None else rows
        return {column.input: self.feed(column, rows) for column in self.schema.columns}

    def feed(self, column: Column, rows: np.ndarray | slice) -> np.ndarray:
        values = self.values[column.input]
        if isinstance(values, Words):
            return values.levels[values.codes[rows]]
        return values[rows] if column.is_number else column.type.as_input(column, values[rows])


@dataclass(frozen=True)
class LabelledRows(Rows):
    y: np.ndarray  # int64 class positions, or float64 values
    weights: np.ndarray | None
    lines: np.ndarray | None = field(default=None, kw_only=True)  # of each row, in its source

    @property
    def weights_hash(self) -> str | None:
        if self.weights is None:
            return None
        return hashlib.sha256(bits_of(self.weights).data).hexdigest()

    @cached_property
    def data_hash(self) -> str:
        """Of the typed inputs and the target, so files that only differ in spelling share it."""
        digest = hashlib.sha256()
        for values in (*self.values.values(), self.y):
            if isinstance(values, Words):
                digest.update("\0".join(map(fold, values.levels)).encode(errors="replace"))
                values = values.codes
            elif values.dtype.kind == "f":
                values = bits_of(values)
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

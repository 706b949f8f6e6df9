"""A uniform sample of rows from blocks that pass by once, and a few rows of every label."""

from collections import Counter

import numpy as np
import polars as pl

from automl_elm.table import limits
from automl_elm.table.io.block import Block, is_blank, join_blocks

ROWS_OF_EACH_LABEL = 20
_MOST_LABELS = 3 * limits.MAX_CLASSES  # a class may have several spellings


class Reservoir:
    """Each row draws a random key, and those with the lowest keys stay."""

    def __init__(self, size: int, target: str, seed: int) -> None:
        self._size, self._target, self._random = size, target, np.random.default_rng(seed)
        self.n_labelled = 0
        self._blocks: list[Block] = []
        self._keys, self._is_example = np.empty(0), np.empty(0, bool)
        self._cut = 1.0  # no higher key can be among the lowest
        self._labels = Counter[object]()

    def add(self, block: Block) -> None:
        labels = block.columns[self._target]
        has_label = ~is_blank(labels)
        self.n_labelled += int(has_label.sum())
        keys, is_example = self._random.random(len(block)), self._examples(labels)
        wanted = has_label & ((keys <= self._cut) | is_example)
        self._blocks.append(block.keep(wanted))
        self._keys = np.concatenate([self._keys, keys[wanted]])
        self._is_example = np.concatenate([self._is_example, is_example[wanted]])
        if (self._keys <= self._cut).sum() > 1.3 * self._size:
            self._thin()

    def sample(self) -> tuple[Block, np.ndarray]:
        """In the source's order; and which rows were drawn, not just kept for their label."""
        self._thin()
        return join_blocks(self._blocks), self._keys <= self._cut

    def _thin(self) -> None:
        if len(self._keys) > self._size:
            self._cut = min(self._cut, np.partition(self._keys, self._size - 1)[self._size - 1])
        wanted = (self._keys <= self._cut) | self._is_example
        parts = np.split(wanted, np.cumsum([len(block) for block in self._blocks[:-1]]))
        for at, part in enumerate(parts):  # one by one, so that memory never holds two samples
            self._blocks[at] = self._blocks[at].keep(part)
        self._keys, self._is_example = self._keys[wanted], self._is_example[wanted]

    def _examples(self, labels: pl.Series) -> np.ndarray:
        """The first rows of each label, until there are too many labels to be classes."""
        is_example = np.zeros(len(labels), bool)
        if len(self._labels) > _MOST_LABELS or labels.dtype.is_nested():
            return is_example
        counts = dict(labels.drop_nulls().value_counts().iter_rows())
        if len(counts) <= _MOST_LABELS:
            for label in counts:
                if (missing := ROWS_OF_EACH_LABEL - self._labels[label]) > 0:
                    is_example[(labels == label).arg_true()[:missing].to_numpy()] = True
        self._labels.update(counts)
        return is_example

"""Target encoding from all rows, for the category columns whose levels a sample hardly shows.

It joins the encoded table as the block "means", so the search already knows what all rows will
teach. Each row is encoded from the other parts of the table, and never from a held-out row.
"""

import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from automl_elm.elm.features.target_encoding import MOST_OUTPUTS, PARTS, shrunk_means
from automl_elm.elm.heads.targets import Warp
from automl_elm.encode.categories import MAX_FLAGS, level_codes
from automl_elm.encode.codes import Codes
from automl_elm.encode.strings import look_up
from automl_elm.errors import Notify
from automl_elm.onnx import Graph, Value, concat
from automl_elm.streaming.spool import Spool
from automl_elm.table.rows import LabelledRows, Words
from automl_elm.table.schema import Column

if TYPE_CHECKING:
    from automl_elm.streaming.chunks import ChunkReader

MOST_LEVELS = 200_000  # of a column; each takes some 30 bytes of the file
_WELL_KNOWN = 30  # rows of a level in the sample
_LITTLE_KNOWN_SHARE = 0.05  # of the sample's rows


@dataclass(frozen=True)
class LevelMeans:
    column: Column
    codes: dict[str, int]  # by spelling; 0 is unseen
    counts: dict[str, int]  # of the rows, by level
    cross_fitted: np.ndarray  # (codes, parts, outputs)
    final: np.ndarray  # (codes, outputs), from all rows


def encode_means(tables: Sequence[LevelMeans], rows: LabelledRows) -> np.ndarray:
    columns = []
    for table in tables:
        words = _words(rows, table.column)
        codes = np.array([table.codes.get(level, 0) for level in words.levels.tolist()], np.intp)
        columns.append(table.cross_fitted[codes[words.codes], _parts(rows)])
    return np.hstack(columns)


def emit_means(tables: Sequence[LevelMeans], graph: Graph) -> Value:
    codes = (look_up(graph.input(each.column.input, object), each.codes) for each in tables)
    means = (graph.constant(each.final, np.float32) for each in tables)
    return concat([table.take(code) for table, code in zip(means, codes, strict=True)])


def learn_level_means(
    spool: Spool, sample: LabelledRows, reader: ChunkReader, deadline: float, notify: Notify
) -> tuple[LevelMeans, ...]:
    """One pass over the target and those columns alone. It ends early at the deadline."""
    columns = tuple(c for c in sample.schema.columns if _is_little_known(c, sample))
    if not columns:
        return ()
    targets = reader.rows(np.empty((sample.n_rows, 0), np.float32), sample, Warp()).targets
    kept = np.argsort(-targets.var(axis=0), kind="stable")[:MOST_OUTPUTS]
    centre, spread = targets.mean(axis=0)[kept], targets.std(axis=0)[kept] + 1e-6
    counters = {column: _Sums(len(kept)) for column in columns}
    schema = replace(sample.schema, columns=columns)
    for block in (pickle.loads(each) for _, pickled in spool.chunks() for each in pickled):
        for is_held, side in enumerate(reader.split(block, lambda _: None)):
            if len(side) and (typed := reader.typed(side, lambda _: None, schema)).n_rows:
                rows = reader.rows(np.empty((typed.n_rows, 0), np.float32), typed, Warp())
                weights = rows.weights_or_ones[:, None]
                scores = (rows.targets[:, kept] - centre) / spread
                terms = np.hstack([np.ones_like(weights), weights, weights * scores])
                for column, counter in counters.items():
                    counter.add(_words(typed, column), is_held, _parts(typed), terms)
        if time.perf_counter() > deadline:
            notify("Time was short, so levels are learned from a part of the table only.")
            break
    for column, counter in counters.items():
        if len(counter.places) == MOST_LEVELS:
            notify(f"Only {MOST_LEVELS:,} levels of {column.name!r} are learned.")
    return tuple(counter.means(column) for column, counter in counters.items())


class _Sums:
    """Rows, weight and weighted targets, for each level and part; the held-out rows' apart."""

    def __init__(self, n_outputs: int) -> None:
        self.places: dict[str, int] = {}
        # Untouched pages take no memory. The last place is for the levels beyond the limit.
        self.sums = np.zeros((MOST_LEVELS + 1, 2, PARTS, 2 + n_outputs), np.float32)

    def add(self, words: Words, is_held: int, parts: np.ndarray, terms: np.ndarray) -> None:
        levels = words.levels.tolist()
        for level in levels:
            if len(self.places) < MOST_LEVELS:
                self.places.setdefault(level, len(self.places))
        places = np.array([self.places.get(level, MOST_LEVELS) for level in levels])
        np.add.at(self.sums, (places[words.codes], is_held, parts), terms)

    def means(self, column: Column) -> LevelMeans:
        levels, found = np.array(list(self.places), object), self.sums[: len(self.places)]
        counts = found[..., 0].sum(axis=(1, 2), dtype=np.int64)
        codes = level_codes(column, levels, counts)
        code_of = np.array([codes.get(level, 0) for level in self.places], np.intp)
        sums = np.zeros((code_of.max(initial=0) + 1, *found.shape[1:]), np.float32)
        np.add.at(sums, code_of, found)
        final, _ = shrunk_means(Codes(len(sums)), sums.sum(axis=1))
        _, cross_fitted = shrunk_means(Codes(len(sums)), sums[:, 0])
        spread = max(float(final.std()), 0.1)
        means = ((each / spread).astype(np.float32) for each in (cross_fitted, final))
        return LevelMeans(column, codes, dict(zip(levels, counts.tolist(), strict=True)), *means)


def _is_little_known(column: Column, sample: LabelledRows) -> bool:
    if column.encoding != "category" or len((words := _words(sample, column)).levels) <= MAX_FLAGS:
        return False
    return words.counts[words.counts < _WELL_KNOWN].sum() > _LITTLE_KNOWN_SHARE * len(words)


def _words(rows: LabelledRows, column: Column) -> Words:
    words = rows.values[column.input]
    assert isinstance(words, Words)
    return words


def _parts(rows: LabelledRows) -> np.ndarray:
    """By a hash of each row's line, so that no regular pattern of levels falls into one part."""
    assert rows.lines is not None
    return (rows.lines.astype(np.int64) * 2654435761 >> 20) % PARTS

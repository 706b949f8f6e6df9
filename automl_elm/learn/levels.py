"""Target encoding: each category code becomes the mean target of its level."""

from dataclasses import dataclass

import numpy as np

from automl_elm.graph import Value, concat
from automl_elm.learn.job import Job, Rows

_PARTS = 8
_PRIOR_ROWS = 8  # a level counts as having so many more rows, at the overall mean
_MOST_OUTPUTS = 4
_COMMON = 100  # from so many rows on, a row's own label hardly moves its level's mean


@dataclass(frozen=True)
class LevelMeans:
    n_plain: int  # the columns before the codes, which pass unchanged
    tables: tuple[np.ndarray, ...]  # for each code column: (levels, outputs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        codes = x[:, self.n_plain :].astype(np.intp).T
        means = [table[column] for table, column in zip(self.tables, codes, strict=True)]
        return np.hstack([x[:, : self.n_plain], *means], dtype=x.dtype)

    def emit(self, x: Value) -> Value:
        plain = [x.take(np.arange(self.n_plain), axis=1)] if self.n_plain else []
        codes = (x.take(self.n_plain + at, axis=1).cast(np.int64) for at in range(len(self.tables)))
        means = [x.like(table).take(code) for table, code in zip(self.tables, codes, strict=True)]
        return concat(plain + means)


def learn_level_means(job: Job) -> tuple[LevelMeans, np.ndarray]:
    """The encoding, and the training inputs encoded without each row's own label."""
    rows, n_plain = job.rows, job.rows.x.shape[1] - len(job.rows.levels)
    targets, weights = _leading_outputs(rows), rows.weights_or_ones
    part = job.random(stream=2).integers(_PARTS, size=len(rows))
    tables, encoded = [], []
    for codes, n_levels in zip(rows.x[:, n_plain:].astype(np.intp).T, rows.levels, strict=True):
        cell, n_cells = codes * _PARTS + part, n_levels * _PARTS
        counts = np.bincount(cell, weights, n_cells).reshape(n_levels, _PARTS, 1)
        sums = np.column_stack([np.bincount(cell, t * weights, n_cells) for t in targets.T])
        sums = sums.reshape(n_levels, _PARTS, -1)
        count, total = counts.sum(axis=1, keepdims=True), sums.sum(axis=1, keepdims=True)
        means = total / (count + _PRIOR_ROWS)
        others = np.where(count < _COMMON, (total - sums) / (count - counts + _PRIOR_ROWS), means)
        spread = max(float(others[codes, part].std()), 0.1)
        tables.append((means[:, 0] / spread).astype(rows.x.dtype))
        encoded.append(others[codes, part] / spread)
    x = np.hstack([rows.x[:, :n_plain], *encoded], dtype=rows.x.dtype)
    return LevelMeans(n_plain, tuple(tables)), x


def _leading_outputs(rows: Rows) -> np.ndarray:
    """The standardised targets; of many classes, the most frequent."""
    kept = np.argsort(-rows.targets.var(axis=0), kind="stable")[:_MOST_OUTPUTS]
    centred = rows.targets[:, kept] - rows.targets[:, kept].mean(axis=0)
    return centred / np.maximum(centred.std(axis=0), 1e-6)

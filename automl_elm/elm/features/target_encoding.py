"""Target encoding: each code becomes the mean target of its level. A text's words add theirs up."""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.cost import Cost, Shape
from automl_elm.elm.job import Job, Rows
from automl_elm.encode.codes import Codes
from automl_elm.onnx import Value, concat

PARTS = 8
_PRIOR_ROWS = (1, 12)  # a level counts as having so many more rows, at the overall mean
MOST_OUTPUTS, _MOST_FOR_TEXT = 4, 32
_COMMON = 100  # from so many rows on, a row's own label hardly moves its level's mean


@dataclass(frozen=True)
class TargetEncoding:
    n_plain: int  # the columns before the codes, which pass unchanged
    tables: tuple[tuple[np.ndarray, np.ndarray], ...]  # the code columns; their (levels, outputs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        means = [table[x[:, at].astype(np.intp)].sum(axis=1) for at, table in self.tables]
        return np.hstack([x[:, : self.n_plain], *means], dtype=x.dtype)

    def emit(self, x: Value) -> Value:
        plain = [x.take(np.arange(self.n_plain), axis=1)] if self.n_plain else []
        means = [
            x.like(table).take(x.take(at, axis=1).cast(np.int64)).sum(axis=1, keepdims=False)
            for at, table in self.tables
        ]
        return concat(plain + means)


@dataclass(frozen=True)
class TargetEncodingParams:
    level_means: bool = False

    def fit(self, job: Job) -> tuple[TargetEncoding, Job] | None:
        if not job.rows.levels:
            return None
        encoding, x = learn_target_encoding(job)
        return encoding, job.transformed(encoding, x)

    def cost(self, shape: Shape) -> tuple[Cost, Shape]:
        return Cost(), shape


def learn_target_encoding(job: Job) -> tuple[TargetEncoding, np.ndarray]:
    """The encoding, and the training inputs encoded without each row's own label."""
    rows = job.rows
    start = n_plain = rows.x.shape[1] - sum(kind.width for kind in rows.levels)
    targets, weights = _leading_outputs(rows), rows.weights_or_ones
    part = job.random(stream=2).integers(PARTS, size=len(rows))
    tables, encoded = [], []
    for kind in rows.levels:
        at, start = np.arange(start, start + kind.width), start + kind.width
        codes = rows.x[:, at].astype(np.intp)
        kept = targets[:, : MOST_OUTPUTS if kind.width == 1 else _MOST_FOR_TEXT]
        means, others = shrunk_means(kind, _level_sums(kind, codes, part, kept, weights))
        column = sum(others[each, part] for each in codes.T)
        spread = max(float(np.std(column)), 0.1)
        tables.append((at, (means / spread).astype(rows.x.dtype)))
        encoded.append(column / spread)
    x = np.hstack([rows.x[:, :n_plain], *encoded], dtype=rows.x.dtype)
    return TargetEncoding(n_plain, tuple(tables)), x


def _level_sums(
    kind: Codes, codes: np.ndarray, part: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    cells = (codes * PARTS + part[:, None]).ravel()
    columns = np.ones(len(codes)), weights, *(targets.T * weights)
    sums = [np.bincount(cells, c.repeat(kind.width), kind.n_codes * PARTS) for c in columns]
    return np.column_stack(sums).reshape(kind.n_codes, PARTS, -1)


def shrunk_means(kind: Codes, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(levels, K) from all rows, and (levels, PARTS, K) from the rows of the other parts.

    `parts` is (levels, PARTS, 2 + K): the count of rows, their weight and their weighted targets.
    """
    whole = parts.sum(axis=1, keepdims=True)
    prior = _prior_rows(parts[1:, :, 1:2], parts[1:, :, 2:])

    def shrunk(sums: np.ndarray) -> np.ndarray:
        means = sums[..., 2:] / (sums[..., 1:2] + prior)
        if kind.width > 1:  # code 0 also pads a short text
            means[0] = 0
        # Held-out rows helped to make their level known. New rows cannot, so these must not gain.
        return np.where(sums[..., :1] >= kind.least_rows, means, means[0])

    is_rare = whole[..., :2].min(axis=2, keepdims=True) < _COMMON  # in rows, or in weight
    others = np.where(is_rare, shrunk(whole - parts), shrunk(whole))
    return shrunk(whole)[:, 0], others


def _prior_rows(counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The variance within levels over that between them, which shows in how the parts agree."""

    def across_parts(each: np.ndarray) -> np.ndarray:
        products = np.square(each.sum(axis=1)) - np.square(each).sum(axis=1)
        return (products / (counts.sum(axis=1) + 1e-9)).sum(axis=0)

    between = across_parts(sums) / (across_parts(counts) + 1e-9)
    return (1 / np.maximum(between, 1e-3) - 1).clip(*_PRIOR_ROWS)


def _leading_outputs(rows: Rows) -> np.ndarray:
    """The standardised targets; of many classes, the most frequent first."""
    kept = np.argsort(-rows.targets.var(axis=0), kind="stable")[:_MOST_FOR_TEXT]
    centred = rows.targets[:, kept] - rows.targets[:, kept].mean(axis=0)
    return centred / np.maximum(centred.std(axis=0), 1e-6)

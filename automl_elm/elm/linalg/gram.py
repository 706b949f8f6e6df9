"""HᵀWH and HᵀWT, summed over blocks of rows. Sums from anywhere can be added or taken away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from automl_elm.elm.job import BLOCK_ROWS, Rows
from automl_elm.elm.linalg.cholesky import cholesky
from automl_elm.elm.linalg.threads import shares, spread

_RUN_ROWS = 12_000  # float32 sums so many rows with little more error than a block has


@dataclass
class Gram:
    hh: np.ndarray  # (L, L) float64
    ht: np.ndarray  # (L, K) float64
    n_rows: float = 0

    @classmethod
    def empty(cls, n_nodes: int, n_outputs: int) -> Gram:
        return cls(np.zeros((n_nodes, n_nodes)), np.zeros((n_nodes, n_outputs)))

    def __add__(self, other: Gram) -> Gram:
        return Gram(self.hh + other.hh, self.ht + other.ht, self.n_rows + other.n_rows)

    def __sub__(self, other: Gram) -> Gram:
        return Gram(self.hh - other.hh, self.ht - other.ht, self.n_rows - other.n_rows)

    def __mul__(self, factor: float) -> Gram:
        return Gram(self.hh * factor, self.ht * factor, self.n_rows * factor)

    def take(self, columns: np.ndarray) -> Gram:
        return Gram(self.hh[np.ix_(columns, columns)], self.ht[columns], self.n_rows)

    def outweighs_float32_rounding(self, ridge: float) -> bool:
        """Whether every eigenvalue of HᵀH + ridge·I is well above the noise of float32 blocks."""
        independent_blocks = max(1.0, self.n_rows / BLOCK_ROWS)
        noise = 2e-7 * self.hh.diagonal().mean() * np.sqrt(len(self.hh) / independent_blocks)
        try:
            if ridge < 20 * noise:
                cholesky(self.hh, ridge - 20 * noise)
        except np.linalg.LinAlgError:
            return False
        return True


def accumulate(
    features: Callable[[np.ndarray], np.ndarray],
    rows: Rows,
    check: Callable[[], None] = lambda: None,
    dtype: DTypeLike | None = None,
) -> Gram:
    """Multiplies in the features' dtype, or in `dtype`, and adds up runs of rows in float64."""
    no_rows = features(rows.x[:0])
    width, dtype = no_rows.shape[1], dtype or no_rows.dtype
    nothing = Gram.empty(width, rows.targets.shape[1])

    def sum_up(run: slice) -> Gram:
        hh, ht = np.zeros((width, width), dtype), np.zeros_like(nothing.ht)
        for start in range(run.start, run.stop, BLOCK_ROWS):
            check()
            part = rows.take(slice(start, min(start + BLOCK_ROWS, run.stop)))
            h, targets = (a.astype(dtype, copy=False) for a in (features(part.x), part.targets))
            if part.weights is not None:
                root = np.sqrt(part.weights).astype(dtype)[:, None]
                h, targets = h * root, targets * root
            ht += h.T @ targets  # first, while h is in the cache
            hh += h.T @ h
            del h  # so that the next block takes its place in the cache
        return Gram(hh, ht, run.stop - run.start)

    return sum(spread(sum_up, shares(len(rows), 512, _RUN_ROWS)), nothing)


def gram_of(h: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> Gram:
    """For columns that are already in memory."""
    return accumulate(np.asarray, Rows(h, targets, weights))


def precise_columns(
    features: Callable[[np.ndarray], np.ndarray], parts: Sequence[Rows], ridge: float
) -> tuple[list[np.ndarray], list[Gram]]:
    """Each part's columns and Gram, in float64 if the ridge is too small for float32."""
    columns = list(spread(features, [part.x for part in parts]))
    while True:
        grams = [gram_of(h, p.targets, p.weights) for h, p in zip(columns, parts, strict=True)]
        is_double = columns[0].dtype == np.float64
        if is_double or sum(grams[1:], grams[0]).outweighs_float32_rounding(ridge):
            return columns, grams
        columns = [h.astype(np.float64) for h in columns]

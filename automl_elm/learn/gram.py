"""HᵀWH and HᵀWT, summed over blocks of rows. Sums from anywhere can be added or taken away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from automl_elm.learn.job import BLOCK_ROWS, Rows, blocks
from automl_elm.learn.linalg import cholesky
from automl_elm.learn.threads import shares, spread


@dataclass
class Gram:
    hh: np.ndarray  # (L, L) float64
    ht: np.ndarray  # (L, K) float64
    n_rows: float = 0

    @classmethod
    def empty(cls, n_nodes: int, n_outputs: int) -> "Gram":
        return cls(np.zeros((n_nodes, n_nodes)), np.zeros((n_nodes, n_outputs)))

    def add_block(self, h: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> None:
        """Multiplies in the dtype of `h` and sums in float64."""
        targets = targets.astype(h.dtype, copy=False)
        if weights is not None:
            root = np.sqrt(weights).astype(h.dtype)[:, None]
            h, targets = h * root, targets * root
        self.hh += h.T @ h
        self.ht += h.T @ targets
        self.n_rows += len(h)

    def __add__(self, other: "Gram") -> "Gram":
        return Gram(self.hh + other.hh, self.ht + other.ht, self.n_rows + other.n_rows)

    def __sub__(self, other: "Gram") -> "Gram":
        return Gram(self.hh - other.hh, self.ht - other.ht, self.n_rows - other.n_rows)

    def take(self, columns: np.ndarray) -> "Gram":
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
    width = features(rows.x[:0]).shape[1]

    def sum_up(share: Rows) -> Gram:
        gram = Gram.empty(width, rows.targets.shape[1])
        for block in blocks(len(share)):
            check()
            part = share.take(block)
            h = features(part.x)
            gram.add_block(h.astype(dtype or h.dtype, copy=False), part.targets, part.weights)
        return gram

    total, *others = spread(sum_up, [rows.take(share) for share in shares(len(rows), 512)])
    return sum(others, total)


def gram_of(h: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> Gram:
    """For columns that are already in memory."""
    return accumulate(lambda block: block, Rows(h, targets, weights))


def trusted_columns(
    features: Callable[[np.ndarray], np.ndarray], parts: Sequence[Rows], ridge: float
) -> tuple[list[np.ndarray], list[Gram]]:
    """Each part's columns and Gram, in float64 if so small a ridge would magnify float32's error."""
    columns = spread(features, [part.x for part in parts])
    while True:
        grams = [gram_of(h, p.targets, p.weights) for h, p in zip(columns, parts, strict=True)]
        is_double = columns[0].dtype == np.float64
        if is_double or sum(grams[1:], grams[0]).outweighs_float32_rounding(ridge):
            return columns, grams
        columns = [h.astype(np.float64) for h in columns]

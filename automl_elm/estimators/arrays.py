"""From a user's arrays to rows that a solver can take."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from automl_elm.elm.job import blocks
from automl_elm.elm.linalg.threads import shares, spread
from automl_elm.onnx import Value

_MEASURED_ROWS = 10_000
_MOST_COPIES = 1e6
_FARTHEST = 1e6  # new inputs are clipped at so many times the reach of the training rows


@dataclass(frozen=True)
class Arrays:
    """Checked, and otherwise as the user gave them. For calibration, `x` holds scores."""

    x: np.ndarray  # (n, d)
    y: np.ndarray  # (n, K) numbers, or (n, 1) class positions with −1 for no label
    weights: np.ndarray  # (n,)

    def __len__(self) -> int:
        return len(self.x)

    def take(self, index: np.ndarray) -> Arrays:
        return Arrays(self.x[index], self.y[index], self.weights[index])

    def copy(self) -> Arrays:
        return self.take(np.arange(len(self)))

    def __add__(self, other: Arrays) -> Arrays:
        pairs = (self.x, other.x), (self.y, other.y), (self.weights, other.weights)
        return Arrays(*(np.concatenate(pair) for pair in pairs))


def distinct_rows(given: Arrays) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct row's position, summed weight and number of copies, shuffled by content.

    A fit then depends neither on the rows' order, nor on whether a row is repeated or weighed.
    """
    keys = np.hstack([*spread(_hashes, [given.x[part] for part in shares(len(given), 20_000)])])
    order = keys.argsort()
    if (ties := np.flatnonzero(np.diff(keys[order]) == 0)).size:
        order = np.lexsort([*given.y.T, keys])
    earlier, later = given.take(order[ties]), given.take(order[ties + 1])
    is_first = np.ones(len(order), bool)
    is_first[ties + 1] = (earlier.x != later.x).any(axis=1) | (earlier.y != later.y).any(axis=1)
    weights, starts = given.weights[order], np.flatnonzero(is_first)
    # Other weights are importances. Leaving out one of a billion "copies" would validate nothing.
    are_counts = weights.mean() < _MOST_COPIES and not (weights % 1).any()
    copies = np.add.reduceat(weights if are_counts else np.ones(len(order)), starts)
    return order[is_first], np.add.reduceat(weights, starts), copies


def _hashes(x: np.ndarray) -> np.ndarray:
    multipliers = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64) * 2 + 1
    keys = np.empty(len(x), np.uint64)
    for block in blocks(len(x), 1024):
        bits = np.add(x[block], 0.0, dtype=np.float64).view(np.uint64)  # −0.0 becomes 0.0
        bits ^= bits >> 32  # round numbers differ only in their high bits
        keys[block] = bits @ multipliers
    return keys


def _extremes(x: np.ndarray, pick: Callable[..., np.ndarray]) -> np.ndarray:
    """Of each column. Piles of rows make numpy's inner loops long."""
    n_piled = len(x) // 64 * 64
    if n_piled and x.flags.c_contiguous:
        x = np.vstack([pick(x[:n_piled].reshape(-1, 64, x.shape[1]), axis=0), x[n_piled:]])
    return pick(x, axis=0).astype(np.float64)


def _rows_at(x: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`take` is faster, and lets other threads run, but would first copy any other layout."""
    return x.take(positions, axis=0) if x.flags.c_contiguous else x[positions]


@dataclass(frozen=True)
class Scaling:
    centre: np.ndarray  # (d,)
    unit: np.ndarray  # (d,)
    limit: float

    @classmethod
    def of(cls, x: np.ndarray, order: np.ndarray, groups: np.ndarray | None) -> Scaling:
        """To mean 0 and variance 1 on the leading rows of a shuffled `order`.

        Columns with one number in `groups` share a unit. Without groups, all are only centred.
        """
        low, high = spread(partial(_extremes, x), [np.min, np.max])
        middle, half = low / 2 + high / 2, high / 2 - low / 2
        half[half <= 1e-15 * np.abs(middle)] = 0
        sample, sums = order[:_MEASURED_ROWS], np.zeros((2, x.shape[1]))
        for block in blocks(len(sample), 512):
            within_one = (x[sample[block]] - middle) / np.where(half, half, np.inf)  # no overflow
            sums += within_one.sum(axis=0), np.einsum("ij,ij->j", within_one, within_one)
        mean, square = sums / len(sample)
        unit = np.ones(len(half))
        if groups is not None:
            # The two extremes alone give a variance of 2/n, though the sample may lack them.
            spreads, shared = half * np.sqrt(np.maximum(square - mean**2, 2 / len(order))), 0 * unit
            np.maximum.at(shared, groups, spreads)
            unit = np.where(shared[groups] > 0, shared[groups], np.maximum(np.abs(middle), 1))
        return cls(middle + mean * half, unit, _FARTHEST * max(1, (half / unit).max()))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            z = x - self.centre
            z /= self.unit
        return z.clip(-self.limit, self.limit, out=z)

    def emit(self, x: Value) -> Value:
        return ((x - self.centre) / self.unit).op("Max", -self.limit).op("Min", self.limit)


@dataclass(frozen=True)
class ScaledRows:
    """Reads like `scaling(x[order])`, and computes only the rows that are asked for."""

    x: np.ndarray
    order: np.ndarray
    scaling: Scaling
    dtype: np.dtype

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.x.shape[1]

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, index: np.ndarray | slice) -> np.ndarray:
        positions = self.order[index]
        z = np.empty((len(positions), self.x.shape[1]), self.dtype)
        for block in blocks(len(z), 512):
            z[block] = self.scaling(_rows_at(self.x, positions[block]))
        return z

"""From a user's arrays to rows that a solver can take."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from automl_elm.graph import Value
from automl_elm.learn.job import blocks
from automl_elm.learn.threads import shares, spread

_FARTHEST = 1e6  # new inputs are clipped at so many times the reach of the training rows


@dataclass(frozen=True)
class Arrays:
    """Checked, and otherwise as the user gave them."""

    x: np.ndarray  # (n, d)
    y: np.ndarray  # (n, K) numbers, or (n, 1) class positions with −1 for no label
    weights: np.ndarray  # (n,)

    def __len__(self) -> int:
        return len(self.x)

    def take(self, index: np.ndarray) -> "Arrays":
        return Arrays(self.x[index], self.y[index], self.weights[index])

    def copy(self) -> "Arrays":
        return self.take(np.arange(len(self)))

    def __add__(self, other: "Arrays") -> "Arrays":
        pairs = (self.x, other.x), (self.y, other.y), (self.weights, other.weights)
        return Arrays(*(np.concatenate(pair) for pair in pairs))


def distinct_rows(given: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """The position of each distinct row and its copies' summed weight, shuffled by content.

    A fit then depends neither on the rows' order, nor on whether a row is repeated or weighed.
    """
    keys = np.concatenate(spread(_hashes, [given.x[part] for part in shares(len(given), 20_000)]))
    order = keys.argsort()
    if (ties := np.flatnonzero(np.diff(keys[order]) == 0)).size:
        order = np.lexsort([*given.y.T, keys])
    earlier, later = given.take(order[ties]), given.take(order[ties + 1])
    is_first = np.ones(len(order), bool)
    is_first[ties + 1] = (earlier.x != later.x).any(axis=1) | (earlier.y != later.y).any(axis=1)
    return order[is_first], np.add.reduceat(given.weights[order], np.flatnonzero(is_first))


def _hashes(x: np.ndarray) -> np.ndarray:
    multipliers = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64) * 2 + 1
    keys = np.empty(len(x), np.uint64)
    for block in blocks(len(x), 1024):
        bits = np.add(x[block], 0.0, dtype=np.float64).view(np.uint64)  # −0.0 becomes 0.0
        bits ^= bits >> 32  # round numbers differ only in their high bits
        keys[block] = bits @ multipliers
    return keys


@dataclass(frozen=True)
class Scaling:
    centre: np.ndarray  # (d,)
    unit: np.ndarray  # (d,)
    limit: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.clip((x - self.centre) / self.unit, -self.limit, self.limit)

    def emit(self, x: Value) -> Value:
        return ((x - self.centre) / self.unit).op("Max", -self.limit).op("Min", self.limit)


def standardised(
    x: np.ndarray, order: np.ndarray, dtype: DTypeLike, groups: np.ndarray | None
) -> tuple[Scaling, np.ndarray]:
    """The rows in `order`, centred and scaled, with no other copy of the array on the way.

    Columns with one number in `groups` share a unit. Without groups, all are only centred.
    """
    z, parts = np.empty((len(order), x.shape[1]), dtype), shares(len(order), 20_000)
    low, high = (bound.astype(np.float64) for bound in spread(lambda f: f(x, 0), [np.min, np.max]))
    # First into [−1, 1], where no square overflows and float32 loses nothing to an offset.
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    is_constant = half <= 1e-15 * np.abs(middle)
    half[is_constant] = np.inf

    def fill(part: slice) -> np.ndarray:
        sums = np.zeros((2, x.shape[1]))
        for block in blocks(part.stop - part.start, 1024):
            z[part][block] = scaled = (x.take(order[part][block], axis=0) - middle) / half
            sums += np.ones(len(scaled)) @ scaled, np.einsum("ij,ij->j", scaled, scaled)
        return sums

    mean, square = np.sum(spread(fill, parts), axis=0) / len(order)
    half[is_constant] = 0
    unit = np.ones(len(half))
    if groups is not None:
        shared = np.zeros(len(half))
        np.maximum.at(shared, groups, half * np.sqrt(np.maximum(square - mean**2, 0)))
        unit = np.where(shared[groups] > 0, shared[groups], np.maximum(np.abs(middle), 1))
    z -= mean.astype(dtype)
    z *= (half / unit).astype(dtype)
    return Scaling(middle + mean * half, unit, _FARTHEST * max(1, (half / unit).max())), z

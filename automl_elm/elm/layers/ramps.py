"""Nodes that suit tables: products of a few clipped ramps, each on one input."""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.job import blocks
from automl_elm.onnx import Value


@dataclass(frozen=True)
class RampNodes:
    """Node j is Π_k clip(x[inputs[j, k]]·slopes[j, k] + offsets[j, k], 0, 1).

    Used factors come first. An unused one has slope 0 and offset 1.
    """

    inputs: np.ndarray  # (L, depth)
    slopes: np.ndarray
    offsets: np.ndarray
    stores_rows = False

    @classmethod
    def ones(cls, n_nodes: int, depth: int, dtype: np.dtype) -> RampNodes:
        shape = n_nodes, depth
        return cls(np.zeros(shape, np.intp), np.zeros(shape, dtype), np.ones(shape, dtype))

    @property
    def width(self) -> int:
        return len(self.inputs)

    @property
    def depths(self) -> np.ndarray:
        return np.count_nonzero(self.slopes, axis=1)

    def take(self, nodes: np.ndarray | slice) -> RampNodes:
        return RampNodes(self.inputs[nodes], self.slopes[nodes], self.offsets[nodes])

    def __add__(self, other: RampNodes) -> RampNodes:
        return RampNodes(
            np.vstack([self.inputs, other.inputs]),
            np.vstack([self.slopes, other.slopes]),
            np.vstack([self.offsets, other.offsets]),
        )

    def flipped(self) -> RampNodes:
        """For nodes of one factor: 1 − ramp."""
        return RampNodes(self.inputs, -self.slopes, 1 - self.offsets)

    def times(self, ramps: RampNodes) -> RampNodes:
        """Each node with one more factor, in its first unused place."""
        free = np.arange(self.inputs.shape[1]) == self.depths[:, None]
        return RampNodes(
            np.where(free, ramps.inputs, self.inputs),
            np.where(free, ramps.slopes, self.slopes),
            np.where(free, ramps.offsets, self.offsets),
        )

    def columns(self, xt: np.ndarray) -> np.ndarray:
        """(L, n) outputs for (d, n) inputs."""
        out = np.empty((self.width, xt.shape[1]), xt.dtype)
        for block in blocks(self.width, max(1, 100_000 // max(1, xt.shape[1]))):  # cache-sized
            part = self.take(block)
            for k in range(max(1, part.depths.max(initial=0))):
                factor = xt[part.inputs[:, k]]
                factor *= part.slopes[:, k, None]
                factor += part.offsets[:, k, None]
                if k:
                    out[block] *= factor.clip(0, 1, out=factor)
                else:
                    factor.clip(0, 1, out=out[block])
        return out

    def fill(self, x: np.ndarray, out: np.ndarray) -> None:
        out[:] = self.columns(np.ascontiguousarray(x.T)).T

    def emit(self, x: Value) -> Value:
        """Nodes share factors, so each distinct ramp is computed once and then gathered."""
        factors = np.stack([self.inputs, self.slopes, self.offsets], axis=2).reshape(-1, 3)
        ramps, used = np.unique(factors, axis=0, return_inverse=True)
        picked = x.transpose().take(ramps[:, 0].astype(np.int64))
        values = (picked * ramps[:, 1:2] + ramps[:, 2:]).clip(0, 1)
        first, *others = used.reshape(self.inputs.shape).T[: max(1, self.depths.max())]
        product = values.take(first)
        for positions in others:
            product = product * values.take(positions)
        return product.transpose()


def knot_candidates(xt: np.ndarray) -> np.ndarray:
    """Some thousands of each input's values, ascending, from (d, n) inputs.

    A value that one row alone has is moved towards its neighbours. A ramp's ends would otherwise
    spell out a row that is, say, the largest in every input.
    """
    ascending = np.sort(xt[:, :: xt.shape[1] // 2048 + 1], axis=1)
    ascending[:, 0], ascending[:, -1] = xt.min(axis=1), xt.max(axis=1)
    padded = np.pad(ascending, ((0, 0), (1, 1)), mode="reflect")
    before, after = padded[:, :-2], padded[:, 2:]
    is_shared = (before == ascending) | (after == ascending)
    return np.sort(np.where(is_shared, ascending, 0.3 * before + 0.3 * ascending + 0.4 * after))

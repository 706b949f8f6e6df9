"""The kernel exp(−‖x − z‖^power), between inputs and a set of centres."""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import blocks
from automl_elm.elm.linalg.threads import spread
from automl_elm.onnx import Value

POWERS = {"laplace": 1.0, "stretched": 1.4, "gaussian": 2.0}

_CACHED_CELLS = 100_000  # so many float32 stay in a core's own cache between passes


def rounding_floor(centres: np.ndarray, power: float) -> float:
    """Added to squared distances: a root would magnify float32's error around distance 0."""
    is_exact = power == 2 or centres.dtype == np.float64
    return 0.0 if is_exact else 1e-5 * float(np.square(centres).sum(axis=1).mean()) + 1e-12


def squared_distances(x: np.ndarray, z: np.ndarray, floor: float = 0.0) -> np.ndarray:
    distances = _left(x) @ _right(z, floor)
    return np.abs(distances, out=distances)


def _left(x: np.ndarray) -> np.ndarray:
    """With `_right`, one matrix product gives ‖x‖² − 2x·z + ‖z‖²."""
    return np.column_stack([x, np.einsum("ij,ij->i", x, x), np.ones(len(x), x.dtype)])


def _right(z: np.ndarray, floor: float) -> np.ndarray:
    return np.vstack([-2 * z.T, np.ones(len(z), z.dtype), np.einsum("ij,ij->i", z, z) + floor])


@dataclass(frozen=True)
class KernelNodes:
    """One node for each centre: exp(−rate·(‖x − centre‖² + floor)^(power/2))."""

    centres: np.ndarray  # (L, d)
    power: float
    rates: np.ndarray  # (L,), or () where all nodes share one
    floor: float = 0.0
    stores_rows: bool = True

    @property
    def width(self) -> int:
        return len(self.centres)

    def take(self, nodes: np.ndarray | slice) -> KernelNodes:
        rates = self.rates[nodes] if self.rates.ndim else self.rates
        return replace(self, centres=self.centres[nodes], rates=rates)

    def fill(self, x: np.ndarray, out: np.ndarray) -> None:
        np.matmul(_left(x), _right(self.centres.astype(x.dtype), self.floor), out=out)
        for block in blocks(len(x), max(1, _CACHED_CELLS // max(1, self.width))):
            self._decay(out[block])

    def upper_triangle(self, dtype: np.dtype, constant: float) -> np.ndarray:
        """The kernel among the centres, plus a constant. What lies below the diagonal is junk."""
        centres = self.centres.astype(dtype)
        left, right = _left(centres), _right(centres, self.floor)
        matrix = np.empty((self.width, self.width), dtype)

        def fill(block: slice) -> None:
            part = left[block] @ right[:, block.start :]
            np.fill_diagonal(part, self.floor)
            np.add(self._decay(part), constant, out=matrix[block, block.start :])

        list(spread(fill, list(blocks(self.width, 96))))
        return matrix

    def _decay(self, squares: np.ndarray) -> np.ndarray:
        np.abs(squares, out=squares)
        if self.power == 1:
            np.sqrt(squares, out=squares)
        elif self.power != 2:
            with np.errstate(divide="ignore"):
                np.log(squares, out=squares)  # log and exp together beat numpy's power
            squares *= self.power / 2
            np.exp(squares, out=squares)
        squares *= -self.rates.astype(squares.dtype)
        return np.exp(squares, out=squares)

    def emit(self, x: Value) -> Value:
        centres = self.centres.astype(np.float64)
        lengths = np.square(centres).sum(axis=1) + self.floor
        squares = (x @ (-2 * centres.T) + lengths + (x * x).sum(axis=1)).op("Abs")
        if self.power == 1:
            squares = squares.op("Sqrt")
        elif self.power != 2:
            squares = (squares.op("Log") * (self.power / 2)).op("Exp")
        return (squares * -self.rates).op("Exp")

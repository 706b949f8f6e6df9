"""A kernel ELM on many rows: space is halved along principal axes, and each cell has its own.

A cell also trains on the rows just outside it. Those rows screen off the ones further away, so
the result is close to the exact kernel's, at a cost that grows only linearly with the rows.
"""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.layers.synthetic_centres import principal_axis
from automl_elm.elm.network import Network
from automl_elm.onnx import Value, concat

OVERLAP = 1.6  # a cell trains on at least so many times its own rows


@dataclass(frozen=True)
class Router:
    normals: np.ndarray  # (d, sides): each cut once for either side, pointing out of that side
    offsets: np.ndarray  # (sides,)
    walls: np.ndarray  # (sides, cells): 1 where the side bounds the cell

    @classmethod
    def split(cls, x: np.ndarray, size: int) -> tuple[Router, list[np.ndarray]]:
        """The router, and for each cell the `size` rows in it or nearest to it."""
        normals: list[np.ndarray] = []
        offsets: list[float] = []
        bounds: list[list[int]] = []

        def cut(inside: np.ndarray, n_cells: int, sides: list[int]) -> None:
            if n_cells == 1:
                bounds.append(sides)
                return
            axis = principal_axis(x[inside[:: len(inside) // 2000 + 1]], 20)[:, 0]
            position, n_lower = x[inside] @ axis, n_cells // 2
            order, at = position.argsort(kind="stable"), len(inside) * n_lower // n_cells
            middle, side = _between_distinct(position[order], at), len(normals)
            normals.extend([axis, -axis])
            offsets.extend([-middle, middle])
            cut(inside[order[:at]], n_lower, [*sides, side])
            cut(inside[order[at:]], n_cells - n_lower, [*sides, side + 1])

        n_cells = min(len(x), int(np.ceil(len(x) * OVERLAP / size)))
        size = min(size, int(np.ceil(len(x) * OVERLAP / n_cells)))
        cut(np.arange(len(x)), n_cells, [])
        walls = np.zeros((len(normals), len(bounds)), x.dtype)
        for cell, sides in enumerate(bounds):
            walls[sides, cell] = 1
        router = cls(np.array(normals, x.dtype).T, np.array(offsets, x.dtype), walls)
        return router, [np.sort(router._nearest(x, sides, size)) for sides in bounds]

    def _nearest(self, x: np.ndarray, sides: list[int], size: int) -> np.ndarray:
        outside = np.maximum(self.normals[:, sides].T @ x.T + self.offsets[sides, None], 0)
        return np.square(outside).sum(axis=0).argpartition(size - 1)[:size]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (np.maximum(x @ self.normals + self.offsets, 0) @ self.walls).argmin(axis=1)

    def emit(self, x: Value) -> Value:
        return ((x @ self.normals + self.offsets).op("Relu") @ -self.walls).argmax(axis=1)


def _between_distinct(ascending: np.ndarray, at: int) -> float:
    """A cut near position `at` that no row lies on, where rounding would pick its side."""
    start = max(0, at - 25)
    near = ascending[start : at + 25]
    widest = int(np.diff(near).argmax())
    return float(near[widest] + max(near[widest + 1] - near[widest], 1e-3) / 2)


@dataclass(frozen=True)
class Cells:
    router: Router
    networks: tuple[Network, ...]

    @property
    def stores_rows(self) -> bool:
        return self.networks[0].stores_rows

    def scores(self, x: np.ndarray) -> np.ndarray:
        cell_of = self.router(x)
        scores = np.empty((len(x), self.networks[0].beta.shape[1]), x.dtype)
        for cell, network in enumerate(self.networks):
            scores[cell_of == cell] = network.scores(x[cell_of == cell])
        return scores

    def emit(self, x: Value) -> Value:
        """Each cell scores its own rows only; the results are then put back in order."""
        cell_of, positions, scores = self.router.emit(x), [], []
        for cell, network in enumerate(self.networks):
            here = cell_of.op("Equal", cell, dtype=bool).op("NonZero", dtype=np.int64).take(0)
            positions.append(here)
            scores.append(network.emit(x.take(here)))
        stacked = concat(scores, axis=0)
        places = concat(positions, axis=0).op("Unsqueeze", [1])
        return stacked.op("ScatterND", places, stacked)

"""The ELM without a penalty: β = H†T, the least-squares solution of least norm.

HᵀH would square the condition number, so the rows are folded into the R of a QR factorisation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lstsq, qr

from automl_elm.elm.cost import FLOP, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Rows, Step, blocks
from automl_elm.elm.layers.maps import Layer, draw_layer
from automl_elm.elm.network import Network
from automl_elm.elm.recipe import Recipe


@dataclass
class Triangle:
    """The R of [H, T] = QR. It has the rows' least-squares solutions, in L + K rows at most."""

    r: np.ndarray
    n_outputs: int
    n_rows: int = 0

    @classmethod
    def empty(cls, width: int, n_outputs: int) -> Triangle:
        return cls(np.empty((0, width + n_outputs)), n_outputs)

    def add(self, layer: Layer, rows: Rows, check: Callable[[], None] = lambda: None) -> None:
        for block in blocks(len(rows), max(4096, 2 * layer.width)):
            check()
            part = rows.take(block)
            both = np.hstack([layer(part.x.astype(np.float64)), part.targets])
            both *= np.sqrt(part.weights_or_ones)[:, None]
            self.r = qr(np.vstack([self.r, both]), mode="raw", check_finite=False)[1]
        self.n_rows += len(rows)

    def solve(self, width: int) -> np.ndarray:
        """The weights on so many leading columns."""
        cutoff = max(self.n_rows, width) * np.finfo(np.float64).eps
        return lstsq(self.r[:, :width], self.r[:, -self.n_outputs :], cond=cutoff)[0]


def pseudo_inverse_path(job: Job) -> Iterator[Step]:
    sizes = job.values("L")
    layer = draw_layer(replace(job.recipe, L=sizes[-1]), job.rows.x)
    triangle = Triangle.empty(layer.width, job.rows.targets.shape[1])
    triangle.add(layer, job.rows, job.check)
    for size in sizes:
        job.check()
        beta = triangle.solve(min(layer.n_leading + size, layer.width))
        yield Step.of({"L": size}, Network.of(layer, beta), job)


def pseudo_inverse_cost(recipe: Recipe, shape: Shape) -> Cost:
    width = layer_width(recipe, shape)
    flops = width**2 * (12 * shape.n + 60 * width * min(shape.n_sizes, 2))
    return layer_cost(recipe, shape) + Cost(flops * FLOP, 32 * width * (4096 + 3 * width))

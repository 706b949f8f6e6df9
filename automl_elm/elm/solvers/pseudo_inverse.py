"""The ELM without a penalty: β = H†T, the least-squares solution of least norm.

HᵀH would square the condition number, so the rows are folded into the R of a QR factorisation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lstsq, qr

from automl_elm.elm.cost import FLOP, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Rows, Step, blocks
from automl_elm.elm.layers.maps import Layer, LayerParams
from automl_elm.elm.network import Network


@dataclass(frozen=True)
class Triangle:
    """The R of [H, T] = QR. It has the rows' least-squares solutions, in L + K rows at most."""

    layer: Layer
    r: np.ndarray
    n_rows: int = 0

    @classmethod
    def of(cls, job: Job) -> Triangle:
        layer = job.layer(L=job.values("L")[-1]).on_all_inputs()  # R is no taller than the table
        width = layer.width + job.rows.targets.shape[1]
        return cls(layer, np.empty((0, width))).plus(job.rows, job.check)

    def plus(self, rows: Rows, check: Callable[[], None] = lambda: None) -> Triangle:
        r = self.r
        for block in blocks(len(rows), max(4096, 2 * self.layer.width)):
            check()
            part = rows.take(block)
            both = np.hstack([self.layer(part.x.astype(np.float64)), part.targets])
            both *= np.sqrt(part.weights_or_ones)[:, None]
            r = qr(np.vstack([r, both]), mode="raw", check_finite=False)[1]
        return replace(self, r=r, n_rows=self.n_rows + len(rows))

    def model(self, n_nodes: int | None = None) -> Network:
        layer = self.layer if n_nodes is None else self.layer.prefix(n_nodes)
        cutoff = max(self.n_rows, layer.width) * np.finfo(np.float64).eps
        left, right = self.r[:, : layer.width], self.r[:, self.layer.width :]
        return Network.of(layer, lstsq(left, right, cond=cutoff)[0])


def pseudo_inverse_path(job: Job) -> Iterator[Step]:
    triangle = Triangle.of(job)
    for size in job.values("L"):
        job.check()
        yield Step.of({"L": size}, triangle.model(size), job)


def pseudo_inverse_cost(layer: LayerParams, _: object, shape: Shape) -> Cost:
    width = layer_width(layer, shape)
    flops = width**2 * (12 * shape.n + 60 * width * min(shape.n_sizes, 2))
    return layer_cost(layer, shape) + Cost(flops * FLOP, 32 * width * (4096 + 3 * width))

"""The ELM without a penalty: β = H†T, the least-squares solution of least norm.

HᵀH would square the condition number, so the rows are folded into the R of a QR factorisation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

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
    n_outputs: int
    n_rows: int = 0

    def plus(self, rows: Rows, check: Callable[[], None] = lambda: None) -> Triangle:
        r = self.r
        for block in blocks(len(rows), max(4096, 2 * self.layer.width)):
            check()
            part = rows.take(block)
            both = np.hstack([self.layer(part.x.astype(np.float64)), part.targets])
            both *= np.sqrt(part.weights_or_ones)[:, None]
            r = qr(np.vstack([r, both]), mode="raw", check_finite=False)[1]
        return replace(self, r=r, n_rows=self.n_rows + len(rows))

    def prefix(self, n_nodes: int) -> Triangle:
        layer = self.layer.prefix(n_nodes)
        r = np.hstack([self.r[:, : layer.width], self.r[:, -self.n_outputs :]])
        return replace(self, layer=layer, r=r)

    def model(self) -> Network:
        cutoff = max(self.n_rows, self.layer.width) * np.finfo(np.float64).eps
        left, right = np.hsplit(self.r, [self.layer.width])
        return Network.of(self.layer, lstsq(left, right, cond=cutoff)[0])


def pseudo_inverse_path(job: Job) -> Iterator[Step]:
    sizes, n_outputs = job.values("L"), job.rows.targets.shape[1]
    layer = job.layer(L=sizes[-1]).on_all_inputs()  # R has no more rows than the table anyway
    empty = Triangle(layer, np.empty((0, layer.width + n_outputs)), n_outputs)
    triangle = empty.plus(job.rows, job.check)
    for size in sizes:
        job.check()
        sums = partial(triangle.prefix, size)
        yield replace(Step.of({"L": size}, sums().model(), job), sums=sums)


def pseudo_inverse_cost(layer: LayerParams, _: object, shape: Shape) -> Cost:
    width = layer_width(layer, shape)
    flops = width**2 * (12 * shape.n + 60 * width * min(shape.n_sizes, 2))
    return layer_cost(layer, shape) + Cost(flops * FLOP, 32 * width * (4096 + 3 * width))

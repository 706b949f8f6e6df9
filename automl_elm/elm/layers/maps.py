"""Hidden layers that are drawn without looking at the labels.

Node j's draw does not depend on L, so a smaller layer is a prefix of a larger one.
"""

from collections import ChainMap
from dataclasses import dataclass, replace
from typing import Annotated, Any, Protocol

import numpy as np
from scipy.linalg import get_blas_funcs, qr

from automl_elm.elm.layers.activations import ACTIVATIONS
from automl_elm.elm.layers.kernels import POWERS, KernelNodes, rounding_floor
from automl_elm.elm.layers.synthetic_centres import Inverse, synthetic_centres
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle
from automl_elm.elm.parameters import Count, Positive
from automl_elm.onnx import Value, concat


class Nodes(Protocol):
    @property
    def width(self) -> int: ...

    @property
    def stores_rows(self) -> bool: ...

    def take(self, nodes: np.ndarray | slice) -> Nodes: ...

    def fill(self, x: np.ndarray, out: np.ndarray) -> None: ...

    def emit(self, x: Value) -> Value: ...


@dataclass(frozen=True)
class AdditiveNodes:
    weights: np.ndarray  # (d, L)
    offsets: np.ndarray  # (L,)
    activation: str
    stores_rows: bool = False

    @property
    def width(self) -> int:
        return len(self.offsets)

    def take(self, nodes: np.ndarray | slice) -> AdditiveNodes:
        return replace(self, weights=self.weights[:, nodes], offsets=self.offsets[nodes])

    def fill(self, x: np.ndarray, out: np.ndarray) -> None:
        stacked = np.vstack([self.weights, self.offsets]).astype(x.dtype, copy=False)
        np.matmul(np.column_stack([x, np.ones(len(x), x.dtype)]), stacked, out=out)
        ACTIVATIONS[self.activation].apply(out)

    def emit(self, x: Value) -> Value:
        return ACTIVATIONS[self.activation].emit(x @ self.weights + self.offsets)


@dataclass(frozen=True)
class Layer:
    """The columns that an output layer weighs: a constant, the inputs, then the nodes."""

    nodes: Nodes
    bias: bool = True
    n_direct: int = 0
    whitening: np.ndarray | None = None  # (L, L) lower triangle that turns a kernel into Nyström's
    basis: np.ndarray | None = None  # (d, n_direct) orthonormal; the direct links see x times this

    @property
    def n_leading(self) -> int:
        return self.bias + self.n_direct

    @property
    def width(self) -> int:
        return self.n_leading + self.nodes.width

    def prefix(self, n_nodes: int) -> Layer:
        whitening = None if self.whitening is None else self.whitening[:n_nodes, :n_nodes]
        return replace(self, nodes=self.nodes.take(slice(n_nodes)), whitening=whitening)

    def on_span_of(self, x: np.ndarray) -> Layer:
        """With no more direct links than rows. Penalised weights lie in the rows' span anyway."""
        if self.n_direct <= len(x):
            return self
        return replace(self, n_direct=len(x), basis=qr(x.T, mode="economic")[0])

    def on_all_inputs(self) -> Layer:
        return self if self.basis is None else replace(self, n_direct=len(self.basis), basis=None)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        # Column-major, so that the nodes' part is one contiguous run for in-place passes.
        h = np.empty((len(x), self.width), x.dtype, order="F")
        h[:, : self.bias] = 1
        direct = x[:, : self.n_direct] if self.basis is None else x @ self.basis
        h[:, self.bias : self.n_leading] = direct
        hidden = h[:, self.n_leading :]
        self.nodes.fill(x, hidden)
        if self.whitening is not None and len(x):
            multiply = get_blas_funcs("trmm", [hidden])
            hidden[:] = multiply(1, self.whitening, hidden, side=1, lower=1, trans_a=1)
        return h

    def emit(self, x: Value) -> Value:
        """The columns after the constant. `Network.of` has folded in whitening and basis."""
        direct = [x] if self.n_direct else []
        return concat(direct + ([self.nodes.emit(x)] if self.nodes.width else []))


def _evenly_spaced(x: np.ndarray) -> np.ndarray:
    return x[:: len(x) // 4096 + 1]


def total_spread(x: np.ndarray) -> float:
    """The root of the inputs' summed variances, from some thousands of rows."""
    return float(np.sqrt(_evenly_spaced(x).var(axis=0, dtype=np.float64).sum())) or 1.0


def kernel_unit(x: np.ndarray) -> float:
    """The distance that a kernel of scale 1 counts as 1: the typical one between two rows."""
    return 2**0.5 * total_spread(x)


def kernel_nodes(params: LayerParams, centres: np.ndarray, x: np.ndarray) -> KernelNodes:
    power = POWERS[params.activation]
    rate = np.array(params.scale / kernel_unit(x)) ** power
    return KernelNodes(centres, power, rate, rounding_floor(x, power), params.centres == "rows")


MAPS = ("additive", "rbf", "reduced", "nystrom")
_FUNCTIONS = ChainMap[str, Any](POWERS, ACTIVATIONS)


@dataclass(frozen=True)
class LayerParams:
    map: Annotated[str, MAPS] = "additive"
    activation: Annotated[str, _FUNCTIONS] = "tanh"  # of an additive node, or the kernel
    L: Count = 200
    scale: Positive = 1.0  # how fast a node changes, for inputs of total variance 1
    direct: bool = False  # the inputs also reach the output layer
    bias: bool = True
    centres: Annotated[str, ("rows", "synthetic")] = "rows"

    @property
    def has_centres(self) -> bool:
        return self.map != "additive"

    @property
    def separable_map(self) -> str:
        """One from which any nodes can be taken. Nyström's whitening would tie them together."""
        return "reduced" if self.map == "nystrom" else self.map

    def draw(self, x: np.ndarray, seed: int = 0, inverse: Inverse = np.asarray) -> Layer:
        n_direct, whitening = x.shape[1] if self.direct else 0, None
        if not self.has_centres:
            return Layer(self._additive(x, seed), self.bias, n_direct)
        if self.centres == "synthetic":
            centres = synthetic_centres(x, self.L, seed, inverse)
        else:
            centres = x[np.random.default_rng(seed).permutation(len(x))[: self.L]]
        nodes = self._rbf(centres, x, seed) if self.map == "rbf" else kernel_nodes(self, centres, x)
        if self.map == "nystrom":  # a Cholesky factor is faster than eigenvectors, and has prefixes
            jitter = 1e-10 if x.dtype == np.float64 else 1e-5  # centres may repeat
            factor = cholesky(nodes.upper_triangle(np.dtype(np.float64), 0), jitter, keep=False)
            whitening = invert_triangle(factor).astype(x.dtype)
        return Layer(nodes, self.bias, n_direct, whitening)

    def _additive(self, x: np.ndarray, seed: int) -> AdditiveNodes:
        draws = np.random.default_rng(seed).standard_normal((self.L, x.shape[1] + 1)).T
        weights = draws[1:] * (self.scale / total_spread(x))
        centre = _evenly_spaced(x).mean(axis=0, dtype=np.float64)
        offsets = draws[0] * max(1.0, self.scale) - centre @ weights
        return AdditiveNodes(weights.astype(x.dtype), offsets.astype(x.dtype), self.activation)

    def _rbf(self, centres: np.ndarray, x: np.ndarray, seed: int) -> KernelNodes:
        widths = np.random.default_rng([seed, 1]).lognormal(0, 0.5, len(centres))
        rates = widths * (self.scale / total_spread(x)) ** 2 / 2
        return KernelNodes(centres, 2.0, rates, stores_rows=self.centres == "rows")

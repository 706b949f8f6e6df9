"""Hidden layers that are drawn without looking at the labels.

Node j's draw does not depend on L, so a smaller layer is a prefix of a larger one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.linalg import get_blas_funcs

from automl_elm.elm.layers.kernels import POWERS, KernelNodes, rounding_floor
from automl_elm.elm.layers.synthetic_centres import synthetic_centres
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle
from automl_elm.elm.recipe import Recipe
from automl_elm.onnx import Value, concat


class Nodes(Protocol):
    @property
    def width(self) -> int: ...

    @property
    def stores_rows(self) -> bool: ...

    def take(self, nodes: np.ndarray | slice) -> Nodes: ...

    def fill(self, x: np.ndarray, out: np.ndarray) -> None: ...

    def emit(self, x: Value) -> Value: ...


def _sigmoid(h: np.ndarray) -> None:
    h *= 0.5  # through tanh, which is faster than exp and cannot overflow
    np.tanh(h, out=h)
    h *= 0.5
    h += 0.5


def _gaussian(h: np.ndarray) -> None:
    h *= -h
    np.maximum(h, -30, out=h)  # products of smaller numbers are subnormal, and slow
    np.exp(h, out=h)


ACTIVATIONS: dict[str, tuple[Callable[[np.ndarray], object], Callable[[Value], Value]]] = {
    # name: (in place on an array, in a graph)
    "sigmoid": (_sigmoid, lambda h: h.op("Sigmoid")),
    "tanh": (lambda h: np.tanh(h, out=h), lambda h: h.op("Tanh")),
    "relu": (lambda h: np.maximum(h, 0, out=h), lambda h: h.op("Relu")),
    "sine": (lambda h: np.sin(h, out=h), lambda h: h.op("Sin")),
    "gaussian": (_gaussian, lambda h: (-h * h).op("Exp")),
}


@dataclass(frozen=True)
class AdditiveNodes:
    weights: np.ndarray  # (d, L)
    offsets: np.ndarray  # (L,)
    activation: str
    stores_rows = False

    @property
    def width(self) -> int:
        return len(self.offsets)

    def take(self, nodes: np.ndarray | slice) -> AdditiveNodes:
        return AdditiveNodes(self.weights[:, nodes], self.offsets[nodes], self.activation)

    def fill(self, x: np.ndarray, out: np.ndarray) -> None:
        stacked = np.vstack([self.weights, self.offsets]).astype(x.dtype, copy=False)
        np.matmul(np.column_stack([x, np.ones(len(x), x.dtype)]), stacked, out=out)
        ACTIVATIONS[self.activation][0](out)

    def emit(self, x: Value) -> Value:
        return ACTIVATIONS[self.activation][1](x @ self.weights + self.offsets)


@dataclass(frozen=True)
class Layer:
    """The columns that an output layer weighs: a constant, the inputs, then the nodes."""

    nodes: Nodes
    bias: bool = True
    n_direct: int = 0
    whitening: np.ndarray | None = None  # (L, L) lower triangle that turns a kernel into Nyström's

    @property
    def n_leading(self) -> int:
        return self.bias + self.n_direct

    @property
    def width(self) -> int:
        return self.n_leading + self.nodes.width

    def prefix(self, n_nodes: int) -> Layer:
        whitening = None if self.whitening is None else self.whitening[:n_nodes, :n_nodes]
        return replace(self, nodes=self.nodes.take(slice(n_nodes)), whitening=whitening)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        # Column-major, so that the nodes' part is one contiguous run for in-place passes.
        h = np.empty((len(x), self.width), x.dtype, order="F")
        h[:, : self.bias] = 1
        h[:, self.bias : self.n_leading] = x[:, : self.n_direct]
        hidden = h[:, self.n_leading :]
        self.nodes.fill(x, hidden)
        if self.whitening is not None and len(x):
            multiply = get_blas_funcs("trmm", [hidden])
            hidden[:] = multiply(1, self.whitening, hidden, side=1, lower=1, trans_a=1)
        return h

    def emit(self, x: Value) -> Value:
        """The columns after the constant. Whitening is folded into the weights before this."""
        direct = [x] if self.n_direct else []
        return concat(direct + ([self.nodes.emit(x)] if self.nodes.width else []))


def _evenly_spaced(x: np.ndarray) -> np.ndarray:
    return x[:: len(x) // 4096 + 1]


def total_spread(x: np.ndarray) -> float:
    """The root of the inputs' summed variances, from some thousands of rows."""
    return float(np.sqrt(_evenly_spaced(x).var(axis=0, dtype=np.float64).sum())) or 1.0


def _additive(recipe: Recipe, x: np.ndarray, random: np.random.Generator) -> Layer:
    x, draws = _evenly_spaced(x), random.standard_normal((recipe.L, x.shape[1] + 1)).T
    weights = draws[1:] * (recipe.scale / total_spread(x))
    offsets = draws[0] * max(1.0, recipe.scale) - x.mean(axis=0, dtype=np.float64) @ weights
    return Layer(AdditiveNodes(weights.astype(x.dtype), offsets.astype(x.dtype), recipe.activation))


def _centres(recipe: Recipe, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if recipe.centres == "synthetic":
        return synthetic_centres(x, recipe.L, recipe.seed)
    return x[random.permutation(len(x))[: recipe.L]]


def _rbf(recipe: Recipe, x: np.ndarray, random: np.random.Generator) -> Layer:
    centres = _centres(recipe, x, random)
    rates = random.lognormal(0, 0.5, len(centres)) * (recipe.scale / total_spread(x)) ** 2 / 2
    return Layer(KernelNodes(centres, 2.0, rates, stores_rows=recipe.centres == "rows"))


def kernel_nodes(recipe: Recipe, centres: np.ndarray, x: np.ndarray) -> KernelNodes:
    """The recipe's kernel. A learned metric has set the unit of distance; else the spread does."""
    power = POWERS[recipe.activation]
    unit = np.sqrt(2) * total_spread(x) if recipe.metric == "none" else 1.0
    rate = np.array(recipe.scale / unit) ** power
    return KernelNodes(centres, power, rate, rounding_floor(x, power), recipe.centres == "rows")


def _reduced_kernel(recipe: Recipe, x: np.ndarray, random: np.random.Generator) -> Layer:
    return Layer(kernel_nodes(recipe, _centres(recipe, x, random), x))


def _nystrom(recipe: Recipe, x: np.ndarray, random: np.random.Generator) -> Layer:
    """Whitened by a Cholesky factor, not by eigenvectors: it is faster, and keeps prefixes."""
    return whitened(kernel_nodes(recipe, _centres(recipe, x, random), x), x.dtype)


def whitened(nodes: KernelNodes, dtype: np.dtype) -> Layer:
    jitter = 1e-10 if dtype == np.float64 else 1e-5  # centres may repeat
    factor = cholesky(nodes.upper_triangle(np.dtype(np.float64), 0), jitter, keep=False)
    return Layer(nodes, whitening=invert_triangle(factor).astype(dtype))


MAPS: dict[str, Callable[[Recipe, np.ndarray, np.random.Generator], Layer]] = {
    "additive": _additive,
    "rbf": _rbf,
    "reduced": _reduced_kernel,
    "nystrom": _nystrom,
}
MAPS_THAT_STORE_ROWS = {"rbf", "reduced", "nystrom"}


def draw_layer(recipe: Recipe, x: np.ndarray) -> Layer:
    layer = MAPS[recipe.map](recipe, x, np.random.default_rng(recipe.seed))
    return replace(layer, bias=recipe.bias, n_direct=x.shape[1] if recipe.direct else 0)


def draw_separate_nodes(recipe: Recipe, count: int, x: np.ndarray) -> Layer:
    """A layer from which any nodes can be taken. Nyström's whitening would tie them together."""
    kind = "reduced" if recipe.map == "nystrom" else recipe.map
    return draw_layer(replace(recipe, map=kind, L=count), x)

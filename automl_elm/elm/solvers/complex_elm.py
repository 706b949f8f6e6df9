"""The fully complex ELM: complex weights, tanh and ridge. The score is the real part of hβ.

Everything is held as real arrays, since ONNX has no complex arithmetic.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.cost import PASS, Cost, Shape
from automl_elm.elm.job import Job, Step
from automl_elm.elm.layers.maps import Layer, LayerParams, total_spread
from automl_elm.elm.linalg.gram import Gram
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.ridge import precise_grams, ridge_cost, solve_ridge
from automl_elm.onnx import Value, concat

_IMAGINARY = 0.35  # the spread of a node's imaginary input; tanh has a pole at iπ/2
_OFF_POLE = 1e-3  # keeps a node finite, and its float32 form accurate, for a row at a pole


@dataclass(frozen=True)
class ComplexNodes:
    """The real parts of tanh(xW + b), then the imaginary parts.

    With t = tanh a and s = 1 − t², tanh(a + ib) = (t + i·s·sin b·cos b)/(1 − s·sin²b).
    """

    weights: np.ndarray  # (d, L) complex
    offsets: np.ndarray  # (L,) complex
    stores_rows = False

    @property
    def width(self) -> int:
        return 2 * len(self.offsets)

    def take(self, nodes: np.ndarray | slice) -> ComplexNodes:
        return ComplexNodes(self.weights[:, nodes], self.offsets[nodes])

    def fill(self, x: np.ndarray, out: np.ndarray) -> None:
        a, b = (
            x @ part(self.weights).astype(x.dtype) + part(self.offsets).astype(x.dtype)
            for part in (np.real, np.imag)
        )
        t, sine = np.tanh(a), np.sin(b)
        shared = (1 - t * t) * sine
        below = np.maximum(1 - shared * sine, _OFF_POLE)
        out[:, : len(self.offsets)] = t / below
        out[:, len(self.offsets) :] = shared * np.cos(b) / below

    def emit(self, x: Value) -> Value:
        t = (x @ self.weights.real + self.offsets.real).op("Tanh")
        b = x @ self.weights.imag + self.offsets.imag
        sine = b.op("Sin")
        shared = (1 - t * t) * sine
        below = (1 - shared * sine).op("Max", _OFF_POLE)
        return concat([t / below, shared * (b + np.pi / 2).op("Sin") / below])


@dataclass(frozen=True)
class ComplexParams:
    complex_inputs: bool = False  # x holds real parts, then imaginary parts


def _draw_nodes(job: Job[ComplexParams]) -> ComplexNodes:
    x, layer, is_complex = job.rows.x, job.recipe.layer, job.params.complex_inputs
    n_inputs = x.shape[1] // 2 if is_complex else x.shape[1]
    draws = np.random.default_rng(job.recipe.seed).standard_normal((2, n_inputs + 1, layer.L))
    # Complex inputs turn the real weights into imaginary sums too, so both must be small.
    real = _IMAGINARY if is_complex else 1.0
    weights = (real * draws[0, 1:] + 1j * _IMAGINARY * draws[1, 1:]) * layer.scale / total_spread(x)
    if is_complex:
        weights = np.vstack([weights, 1j * weights])
    offsets = draws[0, 0] + 1j * _IMAGINARY * draws[1, 0] - x.mean(axis=0) @ weights
    return ComplexNodes(weights, offsets)


def complex_path(job: Job) -> Iterator[Step]:
    """The weights (Re β, −Im β) give Re(hβ) on [Re h, Im h], and Im(hβ) on [Im h, −Re h]."""
    layer = Layer(_draw_nodes(job))
    (real,) = precise_grams(layer, [job.rows], job)
    # The constant's imaginary weight comes last. It enters only the imaginary part.
    nodes = 1 + np.arange(job.recipe.layer.L)
    source = np.r_[0, nodes + job.recipe.layer.L, nodes, 0]
    signs = np.r_[0, np.ones(len(nodes)), -np.ones(len(nodes) + 1)]
    hh = np.pad(real.hh, (0, 1)) + real.take(source).hh * signs * signs[:, None]
    both = Gram(hh, np.pad(real.ht, ((0, 1), (0, 0))))
    for cost in job.values("C"):
        job.check()
        yield Step.of({"C": cost}, Network(layer, solve_ridge(both, 1 / cost)[:-1]), job)


def complex_cost(layer: LayerParams, _: object, shape: Shape) -> Cost:
    cells = (shape.n + shape.n_costs * shape.held_out) * layer.L
    return ridge_cost(replace(layer, L=2 * layer.L), _, shape) + Cost(20 * cells * PASS)

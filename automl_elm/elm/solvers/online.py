"""The online sequential ELM: a ridge fit that keeps its sums, so that rows can be added later.

Adding to HᵀH and solving again gives the weights of the textbook recursion, without its drift.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import Job, Rows
from automl_elm.elm.layers.maps import draw_layer
from automl_elm.elm.linalg.gram import Gram, accumulate
from automl_elm.elm.network import Network
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.ridge import solve_ridge, trusted_grams
from automl_elm.onnx import Value
from automl_elm.onnx.builder import Node


def can_update(recipe: Recipe) -> bool:
    """`fit_online` is a ridge fit on the inputs as they are."""
    return recipe.solver == "ridge" and not recipe.changes_inputs


def tensor_name(role: str, inputs: Container[str]) -> str:
    """Where a graph keeps its "hidden" columns, "weights" and "intercept". No input's name."""
    name = f"online/{role}"
    while name in inputs:
        name += "_"
    return name


@dataclass(frozen=True)
class Sums:
    """All that the output layer needs of the rows so far. Hidden columns leave out the constant."""

    gram: Gram
    C: float
    bias: bool
    whitening: np.ndarray | None = None  # as in `Layer`

    def faded(self, kept: float) -> Sums:
        """With the weight of every row so far multiplied by `kept`. The penalty stays."""
        gram = self.gram
        return replace(self, gram=Gram(gram.hh * kept, gram.ht * kept, gram.n_rows * kept))

    def add(self, hidden: Callable[[np.ndarray], np.ndarray], rows: Rows) -> None:
        """`hidden` gives the hidden columns for a block of `rows.x`.

        As in a fit, they are multiplied in their own dtype unless C would magnify its rounding.
        """

        def columns(block: np.ndarray) -> np.ndarray:
            h = hidden(block)
            h = np.hstack([np.ones((len(h), int(self.bias)), h.dtype), h])
            if self.whitening is not None:
                nodes = h[:, -len(self.whitening) :]
                nodes[:] = nodes @ self.whitening.T
            return h

        added = accumulate(columns, rows)
        if not (self.gram + added).outweighs_float32_rounding(1 / self.C):
            added = accumulate(columns, rows, dtype=np.float64)
        self.gram.include(added)

    def solve(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights on the hidden columns, and the intercept."""
        beta = solve_ridge(self.gram, 1 / self.C)
        if self.whitening is not None:
            nodes = beta[-len(self.whitening) :]
            nodes[:] = self.whitening.T @ nodes
        return beta[self.bias :], beta[0] * self.bias


@dataclass(frozen=True)
class OnlineNetwork(Network):
    sums: Sums

    def emit(self, x: Value) -> Value:
        """The output layer is float64, so that it stays exact whatever later weights it gets."""
        graph, bias = x.graph, self.layer.bias
        hidden = Value(graph, tensor_name("hidden", graph.inputs), x.dtype)
        graph.nodes.append(Node("Identity", (self.layer.emit(x).name,), (hidden.name,), "", {}))
        weights, intercept = (
            graph.constant(values, np.float64, tensor_name(role, graph.inputs))
            for role, values in [("weights", self.beta[bias:]), ("intercept", self.beta[0] * bias)]
        )
        return (hidden.cast(np.float64) @ weights + intercept).cast(x.dtype)


def fit_online(
    recipe: Recipe, rows: Rows, check: Callable[[], None] = lambda: None
) -> OnlineNetwork:
    """The model that `methods.fit` gives for a recipe that can be updated, with its sums."""
    layer = draw_layer(recipe, rows.x)
    (gram,) = trusted_grams(layer, [rows], Job(recipe, rows, rows.x[:0], check=check))
    network = Network.of(layer, solve_ridge(gram, 1 / recipe.C))
    sums = Sums(gram, recipe.C, layer.bias, layer.whitening)
    return OnlineNetwork(network.layer, network.beta, sums)

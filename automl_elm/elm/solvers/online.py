"""The online sequential ELM: a ridge fit whose file keeps its sums, so that rows can be added.

Adding to HᵀH and solving again gives the weights of the textbook recursion, without its drift.

Exact sums give rows away. Any row that some combination of hidden columns singles out can be read
from them, target included, and with fewer rows than columns that is every row. So unless rows may
be stored, a file keeps the HᵀH of synthetic rows, and the HᵀT that leads from it to the fitted
weights. New rows then move the weights nearly as a refit would.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import Job, Rows
from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.layers.synthetic_centres import synthetic_centres
from automl_elm.elm.linalg.gram import Gram, accumulate
from automl_elm.elm.network import Network
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.ridge import RidgeSums, solve_ridge
from automl_elm.onnx import Value
from automl_elm.onnx.builder import Node

LEAST_ROWS = 5  # synthetic rows drawn around fewer would stand for single rows
_HIGH_LEVERAGE = 0.9
_SAMPLE_ROWS = 20_000


def can_update(recipe: Recipe) -> bool:
    """Whether the recipe is a ridge fit on the inputs as they are."""
    return recipe.solver == "ridge" and not recipe.changes_inputs


def tensor_name(role: str, inputs: Container[str]) -> str:
    """Where a graph keeps its "inputs", "hidden" columns, "weights" and "intercept"."""
    name = f"online/{role}"
    while name in inputs:
        name += "_"
    return name


@dataclass(frozen=True)
class Sums(RidgeSums):
    """A ridge fit's sums, and those that a file may hold in their place."""

    synthetic: Gram | None = None  # None if the file holds the exact sums

    def network(self, gram: Gram) -> OnlineNetwork:
        """The fit on the sums of a whole table, of which these saw a sample."""
        if self.synthetic and self.layer.bias and gram.ht.shape[1] > 1:
            # As in `fit_online`. Targets are ±1, and a row's mean weight is 1.
            has_one_row = (gram.ht[0] + gram.hh[0, 0]) / 2 < 1.5
            gram = replace(gram, ht=np.where(has_one_row, -gram.hh[:, :1], gram.ht))
        sums = replace(self, gram=gram)
        return OnlineNetwork(**vars(sums.model()), sums=sums)

    def faded(self, kept: float) -> Sums:
        """With the weight of every row so far multiplied by `kept`. The penalty stays."""
        synthetic = self.synthetic and self.synthetic * kept
        return replace(self, gram=self.gram * kept, synthetic=synthetic)

    def updated(self, rows: Rows) -> Sums:
        if self.synthetic is None:
            return self.plus(rows)
        synthetic = self.synthetic + _synthetic_gram(self.layer, rows)
        gram = self.plus(_anonymised(rows, self)).gram
        return replace(self, gram=replace(gram, n_rows=synthetic.n_rows), synthetic=synthetic)

    def stored(self) -> Gram:
        """What a file holds. Either form solves to the same weights."""
        if self.synthetic is None:
            return self.gram
        # The synthetic rows of a streamed table come from its sample.
        hh = self.synthetic.hh * (self.gram.n_rows / self.synthetic.n_rows)
        beta = solve_ridge(self.gram, 1 / self.C)
        return Gram(hh, hh @ beta + beta / self.C, self.gram.n_rows)


def _stands_alone(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rows that a linear function of the columns singles out, such as a flag's only row."""
    design = np.column_stack([np.ones(len(columns)), columns]) * np.sqrt(weights)[:, None]
    design /= np.maximum(np.linalg.norm(design, axis=0), 1e-300)
    inverse = np.linalg.pinv(design.T @ design, 1e-10, hermitian=True)
    return np.einsum("ij,ij->i", design @ inverse, design) > _HIGH_LEVERAGE


def _synthetic_gram(layer: Layer, rows: Rows) -> Gram:
    """HᵀH of synthetic rows that weigh as much as these."""
    sample = rows.take(slice(None, None, len(rows) // _SAMPLE_ROWS + 1))
    x = sample.x[~_stands_alone(sample.x, np.ones(len(sample)))]
    x = synthetic_centres(x if len(x) >= LEAST_ROWS else sample.x, 2 * len(sample), 0)
    # In float64, or rounding could leave it without a Cholesky factor at a large C.
    gram = accumulate(layer, Rows(x, np.zeros((len(x), rows.targets.shape[1]))), dtype=np.float64)
    weight = rows.weights_or_ones.sum(dtype=np.float64) / len(x)
    return replace(gram * weight, n_rows=len(rows))


def _anonymised(rows: Rows, sums: Sums) -> Rows:
    """New rows as a model may learn them, given that two versions' weights show Σ hᵢ·residualᵢ.

    A row that stands alone gets the mean residual. If that sum has nearly as many numbers as the
    rows do, it could be solved for them. Synthetic rows then take their place, with the targets
    that the model would predict after learning the real ones.
    """
    x, weights, model = rows.x, rows.weights_or_ones.astype(np.float64), sums.model()
    scores = model.scores(x)
    residuals: np.ndarray = rows.targets - scores
    mean = np.average(residuals, axis=0, weights=weights)
    residuals[_stands_alone(np.hstack([x, rows.targets]), weights)] = mean
    residuals += mean - np.average(residuals, axis=0, weights=weights)
    pooled, ascending = Rows(x, scores + residuals, weights), np.sort(np.c_[x, residuals], axis=0)
    effective_share = weights.mean() ** 2 / np.square(weights).mean()  # heavy rows drown the rest
    if np.count_nonzero(np.diff(ascending, axis=0)) * effective_share >= 2 * model.beta.size:
        return pooled
    drawn, taught = synthetic_centres(x, 2 * len(x), 0), sums.plus(pooled).model()
    targets = taught.scores(drawn)
    targets += mean - (targets - model.scores(drawn)).mean(axis=0)
    return Rows(drawn, targets, np.full(len(drawn), weights.sum() / len(drawn)))


@dataclass(frozen=True)
class OnlineNetwork(Network):
    sums: Sums

    @property
    def stores_rows(self) -> bool:
        return self.sums.synthetic is None

    def emit(self, x: Value) -> Value:
        """The output layer is float64, so that it stays exact whatever later weights it gets."""
        graph, bias = x.graph, self.layer.bias
        if not self.stores_rows:  # `update` takes this name as the sign of synthetic sums
            x = _named(x, "inputs")
        hidden = _named(self.layer.emit(x), "hidden")
        weights, intercept = (
            graph.constant(values, np.float64, tensor_name(role, graph.inputs))
            for role, values in [("weights", self.beta[bias:]), ("intercept", self.beta[0] * bias)]
        )
        return (hidden.cast(np.float64) @ weights + intercept).cast(x.dtype)


def _named(value: Value, role: str) -> Value:
    """A cast that changes nothing, and tells a reader of the file the tensor's type."""
    name = tensor_name(role, value.graph.inputs)
    value.graph.nodes.append(Node("Cast", (value.name,), (name,), "", {"to": value.dtype}))
    return Value(value.graph, name, value.dtype)


def fit_online(
    recipe: Recipe, rows: Rows, check: Callable[[], None] = lambda: None, exact: bool = False
) -> OnlineNetwork:
    """The model that `methods.fit` gives, with its sums. `exact` ones give rows away."""
    exact = exact or recipe.stores_rows
    # The weights of a class with one row would lead from HᵀH back to that row.
    if not exact and (is_alone := _stands_alone(rows.targets, rows.weights_or_ones)).any():
        rows = replace(rows, weights=rows.weights_or_ones * ~is_alone)
    sums = Sums.of(Job(recipe, rows, rows.x[:0], check=check))
    sums = replace(sums, synthetic=None if exact else _synthetic_gram(sums.layer, rows))
    return OnlineNetwork(**vars(sums.model()), sums=sums)

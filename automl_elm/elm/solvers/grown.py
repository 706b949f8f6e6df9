"""The grown ELM: each round adds the best of many candidate nodes and re-solves the output layer.

It is EI-ELM in blocks, with the nodes of `ramps`. The penalty 1/C counts in rows: a node that
covers fewer rows than that is shrunk by more than half.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape
from automl_elm.elm.job import Job, Rows, Step
from automl_elm.elm.layers.maps import Layer, LayerParams
from automl_elm.elm.layers.ramps import RampNodes
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle
from automl_elm.elm.linalg.forward_selection import select_forward
from automl_elm.elm.linalg.gram import gram_of
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.logistic import LogLoss, newton_step
from automl_elm.elm.solvers.ramp_candidates import SCREENING_ROWS, GrownParams, RampProposer

_CONSTANT = 10.0  # the constant column is this large, so that the penalty hardly holds it back


class _System:
    """The (L, n) columns so far, and the inverse Cholesky factor of HᵀWH + λI for them."""

    def __init__(self, capacity: int, weights: np.ndarray, ridge: float) -> None:
        self._columns = np.empty((capacity, len(weights)), weights.dtype)
        self._columns[0] = _CONSTANT
        self._inverse = np.zeros((capacity, capacity), weights.dtype)
        self.size, self.ridge = 1, ridge
        self.reweigh(weights)

    @property
    def columns(self) -> np.ndarray:
        return self._columns[: self.size]

    @property
    def inverse(self) -> np.ndarray:
        return self._inverse[: self.size, : self.size]

    def reweigh(self, weights: np.ndarray) -> None:
        self.weights, self.reweighed_at = weights, self.size
        gram = gram_of(self.columns.T, self.columns.T[:, :0], weights).hh
        self.inverse[:] = invert_triangle(cholesky(gram, self._penalties(gram), keep=False))

    def solve(self, right: np.ndarray) -> np.ndarray:
        return self.inverse.T @ (self.inverse @ right.astype(self.inverse.dtype))

    def add_best(self, candidates: np.ndarray, residuals: np.ndarray, n_wanted: int) -> list[int]:
        """Append the candidates that lower the loss most once everything is re-solved."""
        weighted = candidates * self.weights
        overlap = self.inverse @ (self.columns @ weighted.T)
        own = (candidates @ weighted.T).astype(np.float64)
        remainder = own + np.diag(self._penalties(own)) - overlap.T @ overlap
        chosen = select_forward(remainder, candidates @ residuals.T, n_wanted)
        corner = invert_triangle(cholesky(remainder[np.ix_(chosen, chosen)]))
        new = slice(self.size, self.size + len(chosen))
        self._inverse[new, : self.size] = -corner @ (overlap[:, chosen].T @ self.inverse)
        self._inverse[new, new] = corner
        self._columns[new] = candidates[chosen]
        self.size = new.stop
        return chosen

    def _penalties(self, gram: np.ndarray) -> np.ndarray:
        return self.ridge + 100 * np.finfo(self._columns.dtype).eps * gram.diagonal()


def grown_path(job: Job[GrownParams]) -> Iterator[Step]:
    params, rows, most, ridge = job.params, job.rows, job.recipe.layer.L, 1 / job.recipe.C
    xt, held_xt = np.ascontiguousarray(rows.x.T), np.ascontiguousarray(job.held_out.T)
    proposer = RampProposer(xt, params, ridge, job.random())
    nodes, capacity = RampNodes.ones(0, params.depth, xt.dtype), 1 + most
    system = _System(capacity, rows.weights_or_ones, ridge)
    held_columns = np.empty((capacity, len(job.held_out)), xt.dtype)
    held_columns[0] = _CONSTANT
    fits = (_logistic if rows.n_classes else _least_squares)(rows, system)
    (beta, residuals), size = next(fits), 0
    while size < most:
        job.check()
        # Rounds get larger as the layer does: late nodes matter less, and each round costs more.
        n_new = min(max(params.block, size // 12), most - size)
        candidates = proposer.propose(nodes, residuals, system.weights, 2 * n_new)
        added = candidates.take(np.array(system.add_best(candidates.columns(xt), residuals, n_new)))
        held_columns[1 + nodes.width : system.size] = added.columns(held_xt)
        nodes, size = nodes + added, size + n_new
        beta, residuals = next(fits)
        scores = (beta.T.astype(xt.dtype) @ held_columns[: system.size]).T
        yield Step({"L": size}, scores, partial(_network, nodes, beta))


def _network(nodes: RampNodes, beta: np.ndarray) -> Network:
    return Network(Layer(nodes), np.vstack([beta[:1] * _CONSTANT, beta[1:]]))


def _padded(beta: np.ndarray, size: int) -> np.ndarray:
    return np.vstack([beta, np.zeros((size - len(beta), beta.shape[1]))])


def _least_squares(rows: Rows, system: _System) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The weights and residuals as the system grows. A correction also mends earlier rounding."""
    beta = np.zeros((0, rows.targets.shape[1]))
    residuals = np.ascontiguousarray(rows.targets.T) * system.weights
    while True:
        columns, beta = system.columns, _padded(beta, system.size)
        beta = beta + system.solve(columns @ residuals.T - system.ridge * beta)
        residuals = (rows.targets.T - beta.T.astype(columns.dtype) @ columns) * system.weights
        yield beta, residuals


def _logistic(rows: Rows, system: _System) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The same by Newton's method: three steps for the constant, then one for each round."""
    beta = np.zeros((0, rows.targets.shape[1]))
    loss = LogLoss(rows, np.zeros_like(rows.targets.T, order="C"))
    for n_steps in count(1):
        beta = _padded(beta, system.size)
        beta, loss = newton_step(system.columns, beta, loss, system.ridge, system.solve, 3)
        if system.size == 1 or system.size > 1.25 * system.reweighed_at:
            system.reweigh(loss.curvature())
        if n_steps >= 3:
            yield beta, loss.residuals()


def grown_cost(layer: LayerParams, params: GrownParams, shape: Shape) -> Cost:
    size, n, k = layer.L, shape.n, shape.k
    n_rounds = min(size / params.block, 12 + 12.5 * (size / params.block / 12) ** 0.6)
    screening = n_rounds * (8e-4 + min(n, SCREENING_ROWS) * (3e-7 + 1e-7 * min(k, 3)))
    screening += shape.d * (40 * min(n, 2048) + n_rounds * (min(n, SCREENING_ROWS) + 100)) * PASS
    products = size * (n * (4 * size * FLOP + 16 * params.depth * PASS) + 4 * size**2 * FLOP)
    refits = n_rounds * n * (size * (1 + k / 8) + 40 * k) * PASS
    return Cost(screening + products + refits, 4 * size * (n + shape.held_out) + 24 * size**2)

"""One class's plane under each loss. A holds that class's rows and B the others'.

Unless it says otherwise, a plane minimises ½‖Aβ‖² + ½λ‖β‖² + c·Σ loss(1 + Bᵢβ): it is near 0 on
its own class and −1 or less on the rest. Column 0 is the constant. Programmes are solved for −β,
which spares a negated copy of B.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from automl_elm.elm.job import Job
from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.linalg.cholesky import cholesky, solve
from automl_elm.elm.linalg.gram import Gram, gram_of
from automl_elm.elm.network import Network
from automl_elm.elm.parameters import IterationParams, NonNegative, Positive, Share
from automl_elm.elm.solvers.twin.qp import Programme, solve_programme, solve_squared_hinge
from automl_elm.onnx import Value

RULES = {
    # name: (divides by the plane's norm, keeps the sign)
    "value": (False, False),
    "distance": (True, False),
    "signed_value": (False, True),
    "signed_distance": (True, True),
}
_DIFFERENCE = np.array([[-0.5], [0.5]])  # two classes share one score


@dataclass(frozen=True)
class Planes:
    """From each class's plane to its score. The largest score wins."""

    network: Network
    is_signed: bool

    @classmethod
    def of(cls, layer: Layer, beta: np.ndarray, rule: str) -> Planes:
        is_distance, is_signed = RULES[rule]
        if is_distance:
            # Relative norms keep the scores' size from fold to fold, and a flat plane's finite.
            norms = np.linalg.norm(beta[1:], axis=0) + 1e-12
            beta = beta / np.maximum(norms / norms.max(), 1e-2)
        return cls(Network.of(layer, beta), is_signed)

    @property
    def stores_rows(self) -> bool:
        return self.network.stores_rows

    def scores(self, x: np.ndarray) -> np.ndarray:
        values = self.network.scores(x)
        values = values if self.is_signed else -np.abs(values)
        return values @ _DIFFERENCE.astype(x.dtype) if values.shape[1] == 2 else values

    def emit(self, x: Value) -> Value:
        values = self.network.emit(x)
        values = values if self.is_signed else -values.op("Abs")
        return values @ _DIFFERENCE if self.network.beta.shape[1] == 2 else values


_SMALLEST_RESIDUAL = 1e-3  # below it, the capped loss is a parabola


@dataclass(frozen=True)
class Side:
    """Some classes' rows. Their Gram has ones for targets, so it holds the columns' sums."""

    gram: Gram
    h: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # (m, L), if a loss needs rows
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))  # (m,)

    @property
    def size(self) -> float:
        return float(self.gram.ht[0, 0])

    @property
    def mean(self) -> np.ndarray:
        return self.gram.ht[:, 0] / self.size

    @property
    def scatter(self) -> np.ndarray:
        return self.gram.hh - self.size * np.outer(self.mean, self.mean)


@dataclass(frozen=True)
class PlaneProblem:
    own: Side
    others: Side
    penalty: np.ndarray  # (L, L): λI, and the graph's penalty if there is one
    job: Job[TwinParams]

    @property
    def push(self) -> float:
        params = self.job.params
        return params.push * (self.own.size / self.others.size if params.balance else 1)

    @property
    def costs(self) -> np.ndarray:
        return self.push * self.others.weights

    @property
    def closeness(self) -> np.ndarray:
        return self.own.gram.hh + self.penalty


def _squares(problem: PlaneProblem) -> np.ndarray:
    others = problem.others.gram
    factor = cholesky(problem.closeness + problem.push * others.hh, keep=False)
    return -problem.push * solve(factor, others.ht[:, 0])


def _hinge(problem: PlaneProblem) -> np.ndarray:
    """With ALD-TSVM's terms for the mean and the variance of the margins, where they are set."""
    params, others, Q = problem.job.params, problem.others, problem.closeness
    if params.margin_variance:
        Q += params.margin_variance * others.scatter
    reward = -params.margin_mean * others.gram.ht[:, 0]
    return -solve_programme(Programme(Q, others.h, 1.0, problem.costs, q=reward), problem.job)


def _squared_hinge(problem: PlaneProblem) -> np.ndarray:
    return -solve_squared_hinge(
        problem.closeness, problem.others.h, 1.0, problem.costs, problem.job
    )


def _pinball(problem: PlaneProblem) -> np.ndarray:
    """The loss is max(r − ε, 0, −τr − ε): B enters once for each slope."""
    tau, epsilon = problem.job.params.tau, problem.job.params.epsilon
    rows, costs = problem.others.h, problem.costs
    edges = np.full(len(rows), 1 - epsilon)
    if tau:
        edges = np.r_[edges, np.full(len(rows), -1 - epsilon / tau)]
        rows, costs = np.vstack([rows, -rows]), np.r_[costs, tau * costs]
    return -solve_programme(Programme(problem.closeness, rows, edges, costs), problem.job)


def _capped(problem: PlaneProblem) -> np.ndarray:
    """Σ min(|Aᵢβ|, cap) + c·Σ min(|1 + Bᵢβ|, cap) + ½λ‖β‖², by reweighted least squares."""
    own, job, cap = problem.own, problem.job, problem.job.params.cap
    # Weights span three orders of magnitude, which is too much for float32.
    h = np.vstack([own.h, problem.others.h], dtype=np.float64)
    costs = np.r_[own.weights, problem.costs]
    targets = np.where(np.arange(len(h)) < len(own.h), 0.0, -1.0)
    beta, before = _squares(problem), np.inf
    for done in range(job.params.max_iter):
        job.check()
        sizes = np.abs(h @ beta - targets)
        floored = np.maximum(sizes, _SMALLEST_RESIDUAL)
        losses = np.minimum((sizes**2 / floored + floored) / 2, cap)
        value = costs @ losses + beta @ problem.penalty @ beta / 2
        if before - value <= job.params.tol * value:
            job.iterated(done, True)
            return beta
        gram, before = gram_of(h, targets[:, None], costs * (sizes <= cap) / floored), value
        beta = solve(cholesky(gram.hh + problem.penalty, keep=False), gram.ht[:, 0])
    job.iterated(job.params.max_iter, False)
    return beta


def _correntropy(problem: PlaneProblem) -> np.ndarray:
    """Σ σ(1 − exp(−|Aᵢβ|/σ)) takes the place of ½‖Aβ‖². Each round bounds it by a tangent."""
    own, job, sigma = problem.own, problem.job, problem.job.params.cap
    h = np.vstack([own.h, problem.others.h])
    edges = np.where(np.arange(len(h)) < len(own.h), 0.0, 1.0)
    beta, before = _hinge(problem), np.inf
    for done in range(job.params.max_iter):
        slopes = np.exp(-np.abs(own.h @ beta) / sigma)
        hinges = problem.costs @ np.maximum(1 + problem.others.h @ beta, 0)
        value = sigma * own.weights @ (1 - slopes) + hinges + beta @ problem.penalty @ beta / 2
        if before - value <= 10 * job.params.tol * value:  # a round is itself only good to tol
            job.iterated(done, True)
            return beta
        bounds, before = own.weights * np.maximum(slopes, 1e-8), value
        low, high = np.r_[-bounds, np.zeros_like(problem.costs)], np.r_[bounds, problem.costs]
        beta = -solve_programme(Programme(problem.penalty, h, edges, high, low), job)
    job.iterated(job.params.max_iter, False)
    return beta


def _projection(problem: PlaneProblem) -> np.ndarray:
    """With rows less A's mean: ½‖Aw‖² + ½λ‖w‖² − ν·m_B·ρ + Σ(ρ + Bᵢw)₊.

    The margin ρ takes the constant's place among the unknowns.
    """
    own, others = problem.own, problem.others
    Q, q = own.scatter + problem.penalty, np.zeros(len(own.mean))
    Q[0] = Q[:, 0] = 0
    q[0] = -problem.job.params.nu * others.weights.sum()
    rows = others.h - own.mean.astype(others.h.dtype)
    rows[:, 0] = -1
    solution = solve_programme(Programme(Q, rows, 0.0, others.weights, q=q), problem.job)
    return _through_mean(own, -solution[1:])


def _moments(problem: PlaneProblem) -> np.ndarray:
    """The minimax direction (Cov(A) + λI)⁻¹(μ_A − μ_B), scaled to give −1 at B's mean."""
    own = problem.own
    apart = (own.mean - problem.others.mean)[1:]
    direction = solve(cholesky((own.scatter / own.size + problem.penalty)[1:, 1:]), apart)
    return _through_mean(own, direction / max(apart @ direction, 1e-12))


def _parametric(problem: PlaneProblem) -> np.ndarray:
    """½λ‖β‖² + c·(ν·μ_Bβ + the mean of (−Aᵢβ)₊): the own class lies on the positive side."""
    own, params = problem.own, problem.job.params
    costs = params.push * own.weights / own.weights.sum()
    q = params.push * params.nu * problem.others.mean
    # The objective is homogeneous, so this scales β and keeps the programme's numbers near 1.
    count = len(costs)
    programme = Programme(problem.penalty, own.h, 0.0, costs * count, q=q * count)
    return solve_programme(programme, problem.job) / count


def _through_mean(side: Side, direction: np.ndarray) -> np.ndarray:
    return np.r_[-side.mean[1:] @ direction, direction]


PLANES: dict[str, Callable[[PlaneProblem], np.ndarray]] = {
    "squares": _squares,
    "hinge": _hinge,
    "squared_hinge": _squared_hinge,
    "pinball": _pinball,
    "capped": _capped,
    "correntropy": _correntropy,
    "projection": _projection,
    "moments": _moments,
    "parametric": _parametric,
}


@dataclass(frozen=True)
class TwinParams(IterationParams):
    plane_loss: Annotated[str, PLANES] = "hinge"
    rule: Annotated[str, RULES] = "value"
    push: Positive = 1.0  # the papers' c: the cost of other classes' rows that come near a plane
    balance: bool = False  # multiplies `push` by the ratio of a class's rows to the others'
    epsilon: NonNegative = 0.1  # the width that the pinball loss ignores; the shift of a twin bound
    tau: NonNegative = 0.2  # the pinball loss's slope beyond the margin
    nu: Share = 0.5  # the share of rows that may violate a learned margin
    cap: Positive = 1.0  # the residual at which the capped and correntropy losses level off
    margin_mean: NonNegative = 0.0  # rewards a large mean margin
    margin_variance: NonNegative = 0.0  # penalises margins that vary
    smoothness: NonNegative = 0.0  # penalises a plane that differs between neighbouring rows
    fuzzy: bool = False  # rows that lie among other classes cost less
    plane_nodes: bool = False  # the hidden weights are linear twin planes, not random draws
    select_inputs: bool = False

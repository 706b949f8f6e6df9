"""One class's plane under each loss. A holds that class's rows and B the others'.

Unless it says otherwise, a plane minimises ½‖Aβ‖² + ½λ‖β‖² + c·Σ loss(1 + Bᵢβ): it is near 0 on
its own class and −1 or less on the rest. Column 0 is the constant. Programmes are solved for −β,
which spares a negated copy of B.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from automl_elm.elm.job import Job
from automl_elm.elm.linalg.cholesky import cholesky, solve
from automl_elm.elm.linalg.gram import Gram, gram_of
from automl_elm.elm.solvers.twin.qp import Programme, solve_programme, solve_squared_hinge

_SMALLEST_RESIDUAL = 1e-3  # below it, the capped loss is a parabola


@dataclass(frozen=True)
class Side:
    """Some classes' rows. Their Gram has ones for targets, so it holds the columns' sums."""

    gram: Gram
    h: np.ndarray  # (m, L); the least-squares plane needs no rows
    weights: np.ndarray  # (m,)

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
class Contest:
    own: Side
    others: Side
    penalty: np.ndarray  # (L, L): λI, and the graph's penalty if there is one
    job: Job

    @property
    def push(self) -> float:
        recipe = self.job.recipe
        return recipe.push * (self.own.size / self.others.size if recipe.balance else 1)

    @property
    def costs(self) -> np.ndarray:
        return self.push * self.others.weights

    @property
    def closeness(self) -> np.ndarray:
        return self.own.gram.hh + self.penalty


def _squares(contest: Contest) -> np.ndarray:
    others = contest.others.gram
    factor = cholesky(contest.closeness + contest.push * others.hh, keep=False)
    return -contest.push * solve(factor, others.ht[:, 0])


def _hinge(contest: Contest) -> np.ndarray:
    """With ALD-TSVM's terms for the mean and the variance of the margins, where they are set."""
    recipe, others, Q = contest.job.recipe, contest.others, contest.closeness
    if recipe.margin_variance:
        Q += recipe.margin_variance * others.scatter
    reward = -recipe.margin_mean * others.gram.ht[:, 0]
    return -solve_programme(Programme(Q, others.h, 1.0, contest.costs, q=reward), contest.job)


def _squared_hinge(contest: Contest) -> np.ndarray:
    rows, costs = contest.others.h, contest.costs
    return -solve_squared_hinge(contest.closeness, rows, 1.0, costs, 0.0, contest.job)


def _pinball(contest: Contest) -> np.ndarray:
    """The loss is max(r − ε, 0, −τr − ε): B enters once for each slope."""
    tau, epsilon = contest.job.recipe.tau, contest.job.recipe.epsilon
    rows, costs = contest.others.h, contest.costs
    edges = np.full(len(rows), 1 - epsilon)
    if tau:
        edges = np.r_[edges, np.full(len(rows), -1 - epsilon / tau)]
        rows, costs = np.vstack([rows, -rows]), np.r_[costs, tau * costs]
    return -solve_programme(Programme(contest.closeness, rows, edges, costs), contest.job)


def _capped(contest: Contest) -> np.ndarray:
    """Σ min(|Aᵢβ|, cap) + c·Σ min(|1 + Bᵢβ|, cap) + ½λ‖β‖², by reweighted least squares."""
    own, job, cap = contest.own, contest.job, contest.job.recipe.cap
    # Weights span three orders of magnitude, which is too much for float32.
    h = np.vstack([own.h, contest.others.h], dtype=np.float64)
    costs = np.r_[own.weights, contest.costs]
    targets = np.where(np.arange(len(h)) < len(own.h), 0.0, -1.0)
    beta, before = _squares(contest), np.inf
    for done in range(job.recipe.max_iter):
        job.check()
        sizes = np.abs(h @ beta - targets)
        floored = np.maximum(sizes, _SMALLEST_RESIDUAL)
        losses = np.minimum((sizes**2 / floored + floored) / 2, cap)
        value = costs @ losses + beta @ contest.penalty @ beta / 2
        if before - value <= job.recipe.tol * value:
            job.iterated(done, True)
            return beta
        gram, before = gram_of(h, targets[:, None], costs * (sizes <= cap) / floored), value
        beta = solve(cholesky(gram.hh + contest.penalty, keep=False), gram.ht[:, 0])
    job.iterated(job.recipe.max_iter, False)
    return beta


def _correntropy(contest: Contest) -> np.ndarray:
    """Σ σ(1 − exp(−|Aᵢβ|/σ)) takes the place of ½‖Aβ‖². Each round bounds it by a tangent."""
    own, job, sigma = contest.own, contest.job, contest.job.recipe.cap
    h = np.vstack([own.h, contest.others.h])
    edges = np.where(np.arange(len(h)) < len(own.h), 0.0, 1.0)
    beta, before = _hinge(contest), np.inf
    for done in range(job.recipe.max_iter):
        slopes = np.exp(-np.abs(own.h @ beta) / sigma)
        hinges = contest.costs @ np.maximum(1 + contest.others.h @ beta, 0)
        value = sigma * own.weights @ (1 - slopes) + hinges + beta @ contest.penalty @ beta / 2
        if before - value <= 10 * job.recipe.tol * value:  # a round is itself only good to tol
            job.iterated(done, True)
            return beta
        bounds, before = own.weights * np.maximum(slopes, 1e-8), value
        low, high = np.r_[-bounds, np.zeros_like(contest.costs)], np.r_[bounds, contest.costs]
        beta = -solve_programme(Programme(contest.penalty, h, edges, high, low), job)
    job.iterated(job.recipe.max_iter, False)
    return beta


def _projection(contest: Contest) -> np.ndarray:
    """With rows less A's mean: ½‖Aw‖² + ½λ‖w‖² − ν·m_B·ρ + Σ(ρ + Bᵢw)₊.

    The margin ρ takes the constant's place among the unknowns.
    """
    own, others = contest.own, contest.others
    Q, q = own.scatter + contest.penalty, np.zeros(len(own.mean))
    Q[0] = Q[:, 0] = 0
    q[0] = -contest.job.recipe.nu * others.weights.sum()
    rows = others.h - own.mean.astype(others.h.dtype)
    rows[:, 0] = -1
    solution = solve_programme(Programme(Q, rows, 0.0, others.weights, q=q), contest.job)
    return _through_mean(own, -solution[1:])


def _moments(contest: Contest) -> np.ndarray:
    """The minimax direction (Cov(A) + λI)⁻¹(μ_A − μ_B), scaled to give −1 at B's mean."""
    own = contest.own
    apart = (own.mean - contest.others.mean)[1:]
    direction = solve(cholesky((own.scatter / own.size + contest.penalty)[1:, 1:]), apart)
    return _through_mean(own, direction / max(apart @ direction, 1e-12))


def _parametric(contest: Contest) -> np.ndarray:
    """½λ‖β‖² + c·(ν·μ_Bβ + the mean of (−Aᵢβ)₊): the own class lies on the positive side."""
    own, recipe = contest.own, contest.job.recipe
    costs = recipe.push * own.weights / own.weights.sum()
    q = recipe.push * recipe.nu * contest.others.mean
    # The objective is homogeneous, so this scales β and keeps the programme's numbers near 1.
    count = len(costs)
    programme = Programme(contest.penalty, own.h, 0.0, costs * count, q=q * count)
    return solve_programme(programme, contest.job) / count


def _through_mean(side: Side, direction: np.ndarray) -> np.ndarray:
    return np.r_[-side.mean[1:] @ direction, direction]


PLANES: dict[str, Callable[[Contest], np.ndarray]] = {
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

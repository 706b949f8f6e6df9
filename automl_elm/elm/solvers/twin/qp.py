"""The one quadratic programme behind every twin plane, solved in the space of the columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import Job, blocks
from automl_elm.elm.linalg.cholesky import cholesky, solve
from automl_elm.elm.parameters import IterationParams

type Numbers = np.ndarray | float
_SIGNS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True)
class Programme:
    """Minimise ½βᵀQβ + qᵀβ + Σᵢ max over α in [lowᵢ, highᵢ] of (α·rᵢ − ½δᵢα²), for r = t − Mβ.

    The box [0, c] gives a hinge, [−c, c] an absolute value, and δ > 0 rounds their corner.
    """

    Q: np.ndarray  # (L, L)
    M: np.ndarray  # (m, L), whose dtype the products take
    t: Numbers
    high: np.ndarray  # (m,)
    low: Numbers = 0.0
    q: Numbers = 0.0
    delta: Numbers = 0.0

    def times(self, beta: np.ndarray) -> np.ndarray:
        return (self.M @ beta.astype(self.M.dtype)).astype(np.float64, copy=False)

    def pull(self, alpha: np.ndarray) -> np.ndarray:
        return (alpha.astype(self.M.dtype) @ self.M).astype(np.float64, copy=False)

    def factor(self, weights: np.ndarray) -> np.ndarray:
        """The Cholesky factor of Q + Mᵀ·diag(weights)·M."""
        system, roots = self.Q.copy(), np.sqrt(weights).astype(self.M.dtype)
        for block in blocks(len(roots)):
            scaled = self.M[block] * roots[block, None]
            system += scaled.T @ scaled
        return cholesky(system, keep=False)

    def objective(self, beta: np.ndarray, residuals: np.ndarray) -> float:
        alpha = np.clip(residuals / (self.delta + 1e-100), self.low, self.high)
        losses = alpha @ (residuals - self.delta * alpha / 2)
        return float(beta @ (self.Q @ beta / 2 + self.q) + losses)


def solve_programme(programme: Programme, job: Job[IterationParams]) -> np.ndarray:
    is_single = programme.M.dtype == np.float32
    beta, n_rounds, has_converged = _interior_point(programme, job)
    if is_single and not has_converged:
        return solve_programme(replace(programme, M=programme.M.astype(np.float64)), job)
    job.iterated(n_rounds, has_converged)
    return beta


def solve_squared_hinge(
    Q: np.ndarray, M: np.ndarray, t: Numbers, costs: np.ndarray, job: Job[IterationParams]
) -> np.ndarray:
    """For the loss ½·cost·(r)₊². Newton's method ends in a few steps, but now and then crawls."""
    never_reached = 2 * np.sqrt(costs * (costs * np.square(t)).sum())
    programme = Programme(Q, M, t, never_reached + costs, delta=1 / costs)
    beta = np.zeros(len(Q))
    residuals = t - programme.times(beta)
    value = programme.objective(beta, residuals)
    for done in range(min(20, job.params.max_iter)):
        job.check()
        weights = costs * (residuals > 0)
        descent = programme.pull(weights * residuals) - Q @ beta
        try:
            step = solve(programme.factor(weights), descent)
        except np.linalg.LinAlgError:
            break
        moved = programme.times(step)
        if descent @ step <= 0.1 * job.params.tol * abs(value):
            job.iterated(done + 1, True)
            return beta + step
        for share in 0.5 ** np.arange(12):
            lower = programme.objective(beta + share * step, residuals - share * moved)
            if lower < value:
                break
        beta, residuals, value = beta + share * step, residuals - share * moved, lower
    return solve_programme(programme, job)


def _interior_point(p: Programme, job: Job[IterationParams]) -> tuple[np.ndarray, int, bool]:
    """Mehrotra's predictor and corrector, on the distances of α from its bounds and their duals."""
    beta, tol = np.zeros(len(p.Q)), job.params.tol
    slacks = np.tile((p.high - p.low) / 2, (2, 1))  # α − low and high − α
    duals = np.maximum(_SIGNS * (p.delta * (p.low + slacks[0]) - p.t), 0) + 1
    least = 1e-3 * min(1.0, slacks.mean())  # the objective itself may be 0
    for done in range(job.params.max_iter):
        job.check()
        alpha, residuals = p.low + slacks[0], p.t - p.times(beta)
        pull, gap = p.pull(alpha), np.vdot(slacks, duals)
        gradient = p.Q @ beta + p.q - pull
        is_stationary = np.abs(gradient).max() <= tol * (1 + np.abs(pull).max())
        relative_gap = gap / (least + abs(p.objective(beta, residuals)))
        if is_stationary and relative_gap <= tol:
            return beta, done, True
        if relative_gap < 1e-20:  # only rounding is left, and the slacks would underflow
            break
        try:
            direction = _newton(p, slacks, duals, residuals - p.delta * alpha, gradient)
        except np.linalg.LinAlgError:
            break
        _, by_slacks, by_duals, longest = direction(0.0)
        reach = min(1.0, longest)
        predicted = np.vdot(slacks + reach * by_slacks, duals + reach * by_duals)
        centre = (predicted / gap) ** 3 * gap / slacks.size
        by_beta, by_slacks, by_duals, longest = direction(centre - by_slacks * by_duals)
        reach = min(1.0, 0.995 * longest)
        beta = beta + reach * by_beta
        slacks, duals = slacks + reach * by_slacks, duals + reach * by_duals
    return beta, done + 1, False


def _newton(
    p: Programme, slacks: np.ndarray, duals: np.ndarray, errors: np.ndarray, gradient: np.ndarray
) -> Callable[[Numbers], tuple[np.ndarray, np.ndarray, np.ndarray, float]]:
    """The optimality conditions, linearised at one point and factored once."""
    weights = 1 / (p.delta + (duals / slacks).sum(axis=0))
    factor = p.factor(weights)

    def direction(products: Numbers) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The changes that aim at slacks·duals = products, and how far they keep both positive."""
        aims = products / slacks
        aimed = errors + aims[0] - aims[1]
        by_beta = solve(factor, p.pull(weights * aimed) - gradient)
        by_slacks = _SIGNS * (weights * (aimed - p.times(by_beta)))
        shrinking = by_slacks / slacks
        by_duals = aims - duals * (shrinking + 1)
        fastest = max(-shrinking.min(), -(by_duals / duals).min(), 1e-12)
        return by_beta, by_slacks, by_duals, 1 / fastest

    return direction

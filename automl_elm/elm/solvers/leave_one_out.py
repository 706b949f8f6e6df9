"""Exact leave-one-out scores of least-squares fits, for a sample of their rows.

They are honest only while the hidden layer was drawn without the labels. `shares` is the part of
each row's weight that is left out: less than 1 where the row stands for several copies.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh, svd

from automl_elm.elm.job import Job, Rows
from automl_elm.elm.layers.maps import kernel_nodes
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle, solve, solve_triangle
from automl_elm.elm.linalg.gram import Gram
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.kernel_ridge import kernel_factors, kernel_network


def _without_own_pull(targets: np.ndarray, fitted: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    return targets - (targets - fitted) / np.maximum(1 - leverage, 1e-9)[:, None]


def ridge_leave_one_out(
    gram: Gram, ridge: float, sample: Rows, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and the sample's scores. Its `x` holds hidden outputs."""
    factor = cholesky(gram.hh, ridge)
    beta = solve(factor, gram.ht)
    basis = solve_triangle(factor.astype(sample.x.dtype), sample.x.T)
    leverage = shares * sample.weights_or_ones * np.einsum("ij,ij->j", basis, basis)
    return beta, _without_own_pull(sample.targets, sample.x @ beta.astype(basis.dtype), leverage)


def leave_one_out_errors(
    gram: Gram, costs: Sequence[float], sample: Rows, shares: np.ndarray, importance: np.ndarray
) -> np.ndarray:
    """For each C, the sample's summed squared residuals. One decomposition serves them all."""
    h, weights = sample.x.astype(np.float64), sample.weights_or_ones
    if len(sample) == gram.n_rows < len(gram.hh) / 2:  # few rows, and all of them are here
        _, singular, transposed = svd(h * np.sqrt(weights)[:, None], full_matrices=False)
        values, vectors = singular**2, transposed.T
    else:
        values, vectors = eigh(gram.hh, driver="evd")
    turned, pulls = h @ vectors, vectors.T @ gram.ht
    inverses = 1 / (np.maximum(values, 0) + 1 / np.array(costs)[:, None])
    errors = []
    for inverse, spreads in zip(inverses, inverses @ np.square(turned).T, strict=True):
        fitted = turned @ (inverse[:, None] * pulls)
        scores = _without_own_pull(sample.targets, fitted, shares * weights * spreads)
        errors.append(importance @ np.square(scores - sample.targets).sum(axis=1))
    return np.array(errors)


def kernel_leave_one_out(job: Job, shares: np.ndarray) -> tuple[Network, np.ndarray]:
    """The exact kernel ELM, and the scores of its last rows, one for each share.

    The last corner of a Cholesky factor gives the last corner of the inverse at almost no cost.
    """
    rows, last = job.rows, slice(len(job.rows) - len(shares), None)
    nodes = kernel_nodes(job.recipe.layer, rows.x, rows.x)
    (factor,) = kernel_factors(job, nodes, rows)
    alpha = solve(factor, rows.targets)
    corner = invert_triangle(np.asfortranarray(np.tril(factor[last, last]), np.float64))
    ridges = 1 / (job.recipe.C * rows.weights_or_ones[last].astype(np.float64))
    leverage = shares * (1 - ridges * np.square(corner).sum(axis=0))
    fitted = rows.targets[last] - ridges[:, None] * alpha[last]
    scores = _without_own_pull(rows.targets[last], fitted, leverage)
    return kernel_network(nodes, alpha, job.recipe.layer.bias), scores

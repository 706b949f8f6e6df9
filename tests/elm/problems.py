"""Small seeded problems, and plain solvers to compare with."""

import numpy as np
from scipy.optimize import minimize

from automl_elm.elm.job import Job, Rows
from automl_elm.elm.recipe import Recipe


def classes(n=60, n_classes=2, d=4, weighted=False, dtype=np.float64):
    random = np.random.default_rng(0)
    labels = np.arange(n) % n_classes
    x = random.normal(size=(n, d)) + 0.8 * random.normal(size=(n_classes, d))[labels]
    weights = random.uniform(0.5, 2, n) if weighted else None
    return Rows.of_classes(x.astype(dtype), labels, n_classes, weights)


def numbers(n=80, n_outputs=1, d=4, weighted=False, dtype=np.float64):
    random = np.random.default_rng(1)
    x = random.normal(size=(n, d))
    y = np.sin(x @ random.normal(size=(d, n_outputs))) + 0.1 * random.normal(size=(n, n_outputs))
    weights = random.uniform(0.5, 2, n) if weighted else None
    return Rows(x.astype(dtype), y.astype(dtype), weights)


def recipe_of(**params):
    return Recipe.of(params)


def layer_of(x, **params):
    return recipe_of(**params).layer.draw(x)


def job_of(rows, sweep=None, **fields):
    return Job(recipe_of(**fields), rows, rows.x[:7] + 0.1, sweep or {})


def ridge(h, targets, cost, weights=None):
    """By a least-squares solver on stacked rows, which shares nothing with a Cholesky solve."""
    roots = np.sqrt(np.ones(len(h)) if weights is None else weights)[:, None]
    left = np.vstack([h * roots, np.eye(h.shape[1]) / np.sqrt(cost)])
    right = np.vstack([targets * roots, np.zeros((h.shape[1], targets.shape[1]))])
    return np.linalg.lstsq(left, right)[0]


def penalised_error(h, targets, cost):
    beta = ridge(h, targets, cost)
    return np.square(targets - h @ beta).sum() + np.square(beta).sum() / cost


def left_out_scores(h, targets, cost, weights=None):
    weights = np.ones(len(h)) if weights is None else weights
    others = weights * (1 - np.eye(len(h)))
    return np.array([row @ ridge(h, targets, cost, w) for row, w in zip(h, others, strict=True)])


def primal(Q, costs, *pieces, q=0.0):
    """SLSQP on ½βᵀQβ + qᵀβ + costsᵀξ, where ξ ≥ Mβ + t for each piece (M, t)."""
    width, m = len(Q), len(costs)
    linear = np.r_[q + np.zeros(width), costs]
    left = np.vstack([np.hstack([-M + np.zeros((m, width)), np.eye(m)]) for M, _ in pieces])
    right = np.concatenate([t + np.zeros(m) for _, t in pieces])
    found = minimize(
        lambda v: v[:width] @ Q @ v[:width] / 2 + linear @ v,
        np.r_[np.zeros(width), np.full(m, np.abs(right).max())],
        jac=lambda v: np.r_[Q @ v[:width], np.zeros(m)] + linear,
        constraints={"type": "ineq", "fun": lambda v: left @ v - right, "jac": lambda _: left},
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 500},
    )
    return found.x[:width]

"""Ways to order a pool's nodes, best first. Each gives at most `count` of them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from automl_elm.elm.linalg.forward_selection import GrowingFactor, select_forward
from automl_elm.elm.solvers.pruning.pool import Pool
from automl_elm.errors import InputError

N_BINS = 5
_BINNED_ROWS = 4096


def _forward(pool: Pool, count: int) -> list[int]:
    return select_forward(*pool.beyond_leading(), count)


def _best_of_fresh(pool: Pool, count: int) -> list[int]:
    return select_forward(*pool.beyond_leading(), count, group=pool.job.params.candidates)


def _as_drawn(pool: Pool, count: int) -> list[int]:
    return list(range(min(count, pool.layer.nodes.width)))


def least_angle(gram: np.ndarray, pulls: np.ndarray, count: int) -> list[int]:
    """Multiresponse least-angle regression: chosen columns keep equal pulls as the fit moves."""
    norms = np.sqrt(np.maximum(gram.diagonal(), 1e-100))
    factor, pulls = GrowingFactor(gram / norms / norms[:, None], count), pulls / norms[:, None]
    heading = np.zeros_like(pulls)  # what the pulls would lose at the chosen columns' full fit
    best = int(np.square(pulls).sum(axis=1).argmax())
    while factor.usable()[best]:
        heading += factor.choose(best) * (pulls[best] - heading[best])
        shared = pulls[best] @ pulls[best]
        a, b, e = (
            np.einsum("ij,ij->i", left, right) - shared
            for left, right in [(heading, heading), (pulls, heading), (pulls, pulls)]
        )
        strides = np.minimum(e, 0) / np.minimum(b - np.sqrt(np.maximum(b**2 - a * e, 0)), -1e-100)
        best = int(np.where(factor.usable(), strides, np.inf).argmin())
        stride = min(strides[best], 1)
        pulls -= stride * heading
        heading *= 1 - stride
    return factor.chosen


def _least_angle(pool: Pool, count: int) -> list[int]:
    return least_angle(*pool.beyond_leading(), count)


def relevance(h: np.ndarray, labels: np.ndarray, weights: np.ndarray, measure: str) -> np.ndarray:
    """Each column's χ² or information gain, from its counts by quantile bin and class."""
    n_classes, n_nodes = labels.max() + 1, h.shape[1]
    edges = np.sort(h, axis=0)[len(h) * np.arange(1, N_BINS) // N_BINS]
    bins = sum(h >= edge for edge in edges) + N_BINS * np.arange(n_nodes)
    cells, size = bins * n_classes + labels[:, None], n_nodes * N_BINS * n_classes
    seen = np.bincount(cells.ravel(), weights.repeat(n_nodes), size).reshape(n_nodes, N_BINS, -1)
    expected = seen.sum(axis=2, keepdims=True) * seen.sum(axis=1, keepdims=True) / weights.sum()
    expected[expected == 0] = 1e-100
    if measure == "chi2":
        return (np.square(seen - expected) / expected).sum(axis=(1, 2))
    return (seen * np.log(np.where(seen > 0, seen / expected, 1))).sum(axis=(1, 2)) / weights.sum()


def _by_relevance(measure: str, pool: Pool, count: int) -> list[int]:
    rows = pool.job.rows
    if len(rows) > _BINNED_ROWS:
        rows = rows.take(pool.job.random(stream=5).permutation(len(rows))[:_BINNED_ROWS])
    if rows.labels is None:
        raise InputError(f"The selection {measure!r} is for classes. For numbers, use 'forward'.")
    h = pool.layer(rows.x)[:, pool.layer.n_leading :]
    scores = relevance(h, rows.labels, rows.weights_or_ones, measure)
    return np.argsort(-scores, kind="stable")[:count].tolist()


RANKINGS: dict[str, Callable[[Pool, int], list[int]]] = {
    "forward": _forward,
    "least_angle": _least_angle,
    "chi2": partial(_by_relevance, "chi2"),
    "information": partial(_by_relevance, "information"),
    "two_stage": _best_of_fresh,  # the second stage is criteria.delete_backward
    "as_drawn": _as_drawn,
}

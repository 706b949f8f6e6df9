"""How many of the ranked nodes to keep. A criterion scores 0, 1, 2, … of them; the least wins."""

from collections.abc import Callable

import numpy as np

from automl_elm.elm.job import blocks
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle
from automl_elm.elm.solvers.pruning.pool import Pool

_LEAST_FREEDOM = 1e-9  # 1 − leverage; a row that alone decides a weight has none


def press(ranked: Pool) -> np.ndarray:
    """The summed squared leave-one-out residuals of every prefix, in one pass over the rows.

    A weight above 1 counts as copies of a row, of which one is left out.
    """
    rows, layer = ranked.job.rows, ranked.layer
    inverse = invert_triangle(cholesky(ranked.gram.hh, ranked.ridge))
    explained, totals = inverse @ ranked.gram.ht, np.zeros(layer.width)
    for block in blocks(len(rows), 512):
        ranked.job.check()
        part = rows.take(block)
        weights, basis = part.weights_or_ones, inverse @ layer(part.x).T
        squares = np.zeros_like(basis)
        for along, targets in zip(explained.T, part.targets.T, strict=True):
            squares += np.square(targets - (basis * along[:, None]).cumsum(axis=0))
        freedom = 1 - np.minimum(weights, 1) * np.square(basis).cumsum(axis=0)
        totals += squares / np.square(np.maximum(freedom, _LEAST_FREEDOM)) @ weights
    return np.r_[np.inf, totals][layer.n_leading :]


def _from_errors(formula: Callable[..., np.ndarray]) -> Callable[[Pool], np.ndarray]:
    """These formulas trust the training error, so they allow half as many weights as rows."""

    def criterion(ranked: Pool) -> np.ndarray:
        rows, errors = ranked.job.rows, ranked.errors()
        n = max(len(rows), float(rows.weights_or_ones.sum()))
        n_weights = ranked.layer.n_leading + np.arange(len(errors))
        count = int((n_weights <= n / 2).sum())
        values = np.full(len(errors), np.inf)
        if count:
            values[:count] = formula(errors[:count], n_weights[:count], n)
        return values

    return criterion


CRITERIA: dict[str, Callable[[Pool], np.ndarray]] = {
    "none": lambda ranked: -np.arange(ranked.layer.nodes.width + 1.0),
    "press": press,
    "aic": _from_errors(lambda rss, p, n: n * np.log(rss / n) + 2 * p),
    "cp": _from_errors(lambda rss, p, n: rss / (rss[-1] / (n - p[-1])) - n + 2 * p),
    "fpe": _from_errors(lambda rss, p, n: rss / n * (n + p) / (n - p)),
}


def delete_backward(pool: Pool) -> np.ndarray:
    """The nodes that remain after deleting the cheapest one for as long as PRESS falls."""
    rows, n_leading = pool.job.rows, pool.layer.n_leading
    h, weights = pool.layer(rows.x).astype(np.float64), rows.weights_or_ones
    root = invert_triangle(cholesky(pool.gram.hh, pool.ridge))
    inverse = root.T @ root
    beta = inverse @ pool.gram.ht
    one_copy = np.minimum(weights, 1)
    residuals, freedom = rows.targets - h @ beta, 1 - one_copy * np.square(h @ root.T).sum(axis=1)
    kept, cheapest, least = np.arange(n_leading, pool.layer.width), -1, np.inf
    while True:
        value = weights / np.maximum(freedom, _LEAST_FREEDOM) ** 2 @ np.square(residuals).sum(1)
        if value >= least:
            break
        kept, least = kept[kept != cheapest], value
        if len(kept) <= 1:
            break
        pool.job.check()
        cheapest = kept[(np.square(beta[kept]).sum(axis=1) / inverse[kept, kept]).argmin()]
        column, pivot = inverse[cheapest].copy(), inverse[cheapest, cheapest]
        reach = h @ column
        residuals += np.outer(reach / pivot, beta[cheapest])
        freedom += one_copy * reach**2 / pivot
        beta -= np.outer(column / pivot, beta[cheapest])
        inverse -= np.outer(column / pivot, column)
    return kept - n_leading

"""The pruned solver: rank a pool of nodes, keep the leading ones and refit them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Step, blocks
from automl_elm.elm.layers.maps import Layer, LayerParams
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle, solve_triangle
from automl_elm.elm.linalg.forward_selection import GrowingFactor, select_forward
from automl_elm.elm.linalg.gram import Gram
from automl_elm.elm.network import Network
from automl_elm.elm.parameters import Count
from automl_elm.elm.solvers.incremental import IncrementalParams
from automl_elm.elm.solvers.ridge import precise_grams, solve_ridge
from automl_elm.errors import InputError


@dataclass(frozen=True)
class Pool:
    """The layer's leading columns, its constant and direct links, are never pruned."""

    job: Job
    layer: Layer
    gram: Gram
    ridge: float

    def take(self, nodes: np.ndarray) -> Pool:
        layer = replace(self.layer, nodes=self.layer.nodes.take(nodes))
        columns = np.r_[: layer.n_leading, layer.n_leading + nodes]
        return replace(self, layer=layer, gram=self.gram.take(columns))

    def beyond_leading(self) -> tuple[np.ndarray, np.ndarray]:
        """HᵀH + λI and HᵀT for the nodes, once the leading columns have explained their part."""
        at, hh, ht = self.layer.n_leading, self.gram.hh, self.gram.ht
        system = hh[at:, at:] + self.ridge * np.eye(len(hh) - at)
        if not at:
            return system, ht
        factor = cholesky(hh[:at, :at], self.ridge)
        overlap = solve_triangle(factor, hh[:at, at:])
        return system - overlap.T @ overlap, ht[at:] - overlap.T @ solve_triangle(factor, ht[:at])

    def errors(self) -> np.ndarray:
        """The penalised squared error with 0, 1, 2, … of the nodes."""
        rows = self.job.rows
        total = rows.weights_or_ones @ np.square(rows.targets, dtype=np.float64).sum(axis=1)
        explained = solve_triangle(cholesky(self.gram.hh, self.ridge), self.gram.ht)
        errors = total - np.r_[0, np.square(explained).sum(axis=1).cumsum()]
        return np.maximum(errors[self.layer.n_leading :], 1e-12 * total + 1e-100)


N_BINS = 5
_BINNED_ROWS = 4096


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
        root: np.ndarray = np.sqrt((b**2 - a * e).clip(0))  # nested ufuncs take mypy minutes
        strides = np.minimum(e, 0) / np.minimum(b - root, -1e-100)
        best = int(np.where(factor.usable(), strides, np.inf).argmin())
        stride = min(strides[best], 1)
        pulls -= stride * heading
        heading *= 1 - stride
    return factor.chosen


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


# Each gives at most `count` nodes, best first.
RANKINGS: dict[str, Callable[[Pool, int], list[int]]] = {
    "forward": lambda pool, count: select_forward(*pool.beyond_leading(), count),
    "least_angle": lambda pool, count: least_angle(*pool.beyond_leading(), count),
    "chi2": partial(_by_relevance, "chi2"),
    "information": partial(_by_relevance, "information"),
    "two_stage": lambda pool, count: select_forward(  # the second stage is `delete_backward`
        *pool.beyond_leading(), count, group=pool.job.params.candidates
    ),
    "as_drawn": lambda pool, count: list(range(min(count, pool.layer.nodes.width))),
}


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


# Each scores keeping 0, 1, 2, … of the ranked nodes. The least wins.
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


@dataclass(frozen=True)
class PrunedParams(IncrementalParams):
    """L is the most nodes that are kept."""

    pool: Count = 400
    selection: Annotated[str, RANKINGS] = "forward"
    criterion: Annotated[str, CRITERIA] = "none"  # may keep fewer than L

    def pool_size(self, n_kept: int) -> int:
        """Where nodes come one by one, no more are drawn than the places need."""
        in_turn = {"as_drawn": n_kept, "two_stage": n_kept * self.candidates}
        return in_turn.get(self.selection, self.pool)


def pruned_path(job: Job[PrunedParams]) -> Iterator[Step]:
    params, sizes = job.params, job.values("L")
    layer = job.layer(map=job.recipe.layer.separable_map, L=params.pool_size(sizes[-1]))
    (gram,) = precise_grams(layer, [job.rows], job)
    for cost in job.values("C"):
        pool = Pool(job, layer, gram, 1 / cost)
        order = np.array(RANKINGS[params.selection](pool, sizes[-1]), dtype=np.intp)
        for size in sizes:
            job.check()
            kept = _cut(pool.take(order[:size]))
            network = Network.of(kept.layer, solve_ridge(kept.gram, kept.ridge))
            yield Step.of({"L": size, "C": cost}, network, job)


def _cut(ranked: Pool) -> Pool:
    params, rows = ranked.job.params, ranked.job.rows
    count = int(CRITERIA[params.criterion](ranked).argmin())
    if params.target_error:
        allowed = params.target_error**2 * rows.weights_or_ones.sum() * rows.targets.shape[1]
        count = min(count, int((ranked.errors() > allowed).sum()))
    kept = ranked.take(np.arange(min(max(count, 1), ranked.layer.nodes.width)))
    return kept.take(delete_backward(kept)) if params.selection == "two_stage" else kept


def pruned_cost(layer: LayerParams, params: PrunedParams, shape: Shape) -> Cost:
    whole = replace(layer, L=params.pool_size(layer.L))
    width, kept = layer_width(whole, shape), min(layer.L, whole.L)
    ranking = kept * (3e-5 + width * (kept / 2 + 12 * shape.k) * PASS) + 20 * width**2 * PASS
    if params.selection in ("chi2", "information"):
        ranking += min(shape.n, 4096) * width * 60 * PASS
    refit = 2e-4 + kept**2 * (kept * FLOP + 20 * PASS)
    refit += shape.held_out * kept * (2 * shape.d * FLOP + 4 * PASS)
    memory = 40 * width**2
    if params.criterion == "press" or params.selection == "two_stage":
        refit += shape.n * kept * (4 * kept * FLOP + 20 * (1 + shape.k) * PASS)
        memory += 20 * shape.n * kept
    # Sizes are swept in ratios, so the smaller ones together cost about as much as the largest.
    seconds = shape.n_costs * (ranking + min(shape.n_sizes, 2.5) * refit)
    return layer_cost(whole, shape) + Cost(seconds + 1.5 * shape.n * width**2 * FLOP, memory)

"""M-estimation: minimise Σ wᵢ·ρ(rᵢ) + ‖β‖²/(2C) by reweighted least squares.

A row's residual is the norm over its outputs. Huber's fit estimates the residuals' scale as it
goes. The bisquare is not convex, so it starts from that fit and keeps its scale.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from automl_elm.elm.cost import Cost, Shape, rounds_cost
from automl_elm.elm.job import Job, Rows, Step
from automl_elm.elm.layers.maps import LayerParams
from automl_elm.elm.linalg.gram import Gram, gram_of, precise_columns
from automl_elm.elm.network import Network
from automl_elm.elm.parameters import IterationParams
from automl_elm.elm.solvers.ridge import solve_ridge

# A row's weight, from its residual in scales. Both keep 95% efficiency under Gaussian noise.
ROBUST_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "huber": lambda sizes: 1.345 / np.maximum(sizes, 1.345),
    # Nested ufuncs would take mypy minutes.
    "bisquare": lambda sizes: (1 - (sizes / 4.685).clip(max=1) ** 2) ** 2,
}
# Well separated classes have tiny residuals. At a smaller scale than this, the bisquare would
# drop the rows near the boundary, and not only those on the wrong side of it.
_LEAST_CLASS_SCALE = 0.4


@dataclass(frozen=True)
class RobustParams(IterationParams):
    robust_loss: Annotated[str, ROBUST_LOSSES] = "huber"


def robust_path(job: Job[RobustParams]) -> Iterator[Step]:
    layer, costs = job.layer(), job.values("C")
    (h,), (gram,) = precise_columns(layer, [job.rows], 1 / costs[-1])
    for cost in costs:
        yield Step.of({"C": cost}, Network.of(layer, _reweigh(job, h, gram, 1 / cost)), job)


def residual_scales(sizes: np.ndarray, rows: Rows) -> np.ndarray:
    """(n,). Each class has its own scale: one for all would discard a whole minority."""
    n_outputs = rows.targets.shape[1]
    per_median = 1 / 0.6745 if n_outputs == 1 else 1.0
    if rows.labels is None:
        return np.full(len(rows), max(per_median * _median(sizes, rows.weights), 1e-7))
    scales = np.full(rows.n_classes, _LEAST_CLASS_SCALE * np.sqrt(min(n_outputs, 2)))
    for label in np.unique(rows.labels):
        own = rows.labels == label
        weights = None if rows.weights is None else rows.weights[own]
        scales[label] = max(scales[label], per_median * _median(sizes[own], weights))
    return scales[rows.labels]


def _median(values: np.ndarray, weights: np.ndarray | None) -> float:
    if weights is None:
        return float(np.median(values))
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _reweigh(job: Job[RobustParams], h: np.ndarray, gram: Gram, ridge: float) -> np.ndarray:
    rows, params, given = job.rows, job.params, job.rows.weights_or_ones
    beta = solve_ridge(gram, ridge)
    residuals = rows.targets - h @ beta.astype(h.dtype)
    for loss in dict.fromkeys(["huber", params.robust_loss]):
        for done in range(params.max_iter):
            job.check()
            sizes = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
            if loss == "huber":
                scales = residual_scales(sizes, rows)
            weights = given * ROBUST_LOSSES[loss](sizes / scales)
            # Solving for a correction mends the rounding of earlier rounds.
            weighted = gram_of(h, residuals, weights)
            rounding = 10 * np.finfo(h.dtype).eps * weighted.hh.diagonal().mean()
            step = solve_ridge(Gram(weighted.hh, weighted.ht - ridge * beta), ridge + rounding)
            moved = h @ step.astype(h.dtype)
            beta, residuals = beta + step, residuals - moved
            change = weights / scales**2 @ np.einsum("ij,ij->i", moved, moved)
            if change <= params.tol * given.sum():
                job.iterated(done + 1, True)
                break
        else:
            job.iterated(params.max_iter, False)
    return beta


def robust_cost(layer: LayerParams, params: RobustParams, shape: Shape) -> Cost:
    n_rounds = 3 if params.robust_loss == "huber" else 6
    return rounds_cost(layer, shape, 1 + shape.n_costs * n_rounds)

"""The logistic or softmax output layer: minimise Σ wᵢ·log-lossᵢ + ‖β‖²/(2C).

Arrays here have a column for each row, since numpy is slow along a short last axis.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Rows, Step
from automl_elm.elm.layers.maps import LayerParams
from automl_elm.elm.linalg.cholesky import cholesky, solve
from automl_elm.elm.linalg.gram import accumulate
from automl_elm.elm.network import Network


def per_class(scores: np.ndarray) -> np.ndarray:
    """(K, n) scores with a row for every class: two classes share one score, with either sign."""
    return np.concatenate([-scores, scores]) if len(scores) == 1 else scores


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


class LogLoss:
    """The loss at given (K, n) scores, with its derivatives."""

    def __init__(self, rows: Rows, scores: np.ndarray) -> None:
        assert rows.labels is not None
        self.rows, self.scores, self.weights = rows, scores, rows.weights_or_ones
        logs = log_softmax(per_class(scores))
        self.probabilities = np.exp(logs)
        self.value = -float(logs[rows.labels, np.arange(len(rows))].astype(float) @ self.weights)

    def residuals(self) -> np.ndarray:
        """Minus the gradient."""
        p = self.probabilities
        if len(self.scores) == 1:
            return (self.rows.targets.T - (p[1] - p[0])) * self.weights
        return ((self.rows.targets.T > 0) - p) * self.weights

    def curvature(self) -> np.ndarray:
        """(n,): exact for two classes, else the mean over classes."""
        p = self.probabilities
        spread = (p * (1 - p)).sum(axis=0)
        return self.weights * spread * (2 if len(self.scores) == 1 else 1 / (len(p) - 1))

    def times_hessian(self, change: np.ndarray) -> np.ndarray:
        if len(self.scores) == 1:
            return self.curvature() * change
        p = self.probabilities
        return p * (change - (p * change).sum(axis=0)) * self.weights


def newton_step(
    columns: np.ndarray,
    beta: np.ndarray,
    loss: LogLoss,
    ridge: float,
    precondition: Callable[[np.ndarray], np.ndarray],
    n_inner: int,
) -> tuple[np.ndarray, LogLoss]:
    """One damped Newton step by conjugate gradients, for (L, n) columns and (L, K) weights."""
    remainder = columns @ loss.residuals().T - ridge * beta
    step, moved = np.zeros_like(beta), np.zeros_like(loss.scores)
    direction = precondition(remainder)
    first = size = float(np.vdot(remainder, direction))
    for inner in range(n_inner):
        if size <= 1e-3 * first:
            break
        change = direction.T.astype(columns.dtype) @ columns
        bent = loss.times_hessian(change)
        length = size / float(np.vdot(change, bent) + ridge * np.vdot(direction, direction))
        step += length * direction
        moved += length * change
        if inner + 1 < n_inner:
            remainder = remainder - length * (columns @ bent.T + ridge * direction)
            smoothed = precondition(remainder)
            size, before = float(np.vdot(remainder, smoothed)), size
            direction = smoothed + size / before * direction
    objective = loss.value + ridge / 2 * np.vdot(beta, beta)
    for share in (1.0, 0.5, 0.2, 0.05, 0.01):
        tried, after = beta + share * step, LogLoss(loss.rows, loss.scores + share * moved)
        if after.value + ridge / 2 * np.vdot(tried, tried) <= objective:
            return tried, after
    return beta, loss


def logistic_path(job: Job) -> Iterator[Step]:
    """From small C to large, each fit starting at the one before."""
    rows, layer = job.rows, job.layer()
    h, held_out = layer(rows.x), layer(job.held_out)
    beta = np.zeros((layer.width, rows.targets.shape[1]))
    loss = LogLoss(rows, np.zeros_like(rows.targets.T, order="C"))
    tolerance = 1e-10 if h.dtype == np.float64 else 2e-3
    for cost in job.values("C"):
        for _ in range(50):
            weighted = Rows(h, rows.targets[:, :0], loss.curvature())
            gram = accumulate(np.asarray, weighted, job.check).hh
            rounding = 100 * np.finfo(h.dtype).eps * gram.diagonal() + 1e-6 * gram.diagonal().mean()
            factor = cholesky(gram, 1 / cost + rounding, keep=False)
            before = loss.value
            beta, loss = newton_step(h.T, beta, loss, 1 / cost, partial(solve, factor), 8)
            if abs(before - loss.value) <= tolerance * before:
                break
        yield Step({"C": cost}, held_out @ beta.astype(h.dtype), partial(Network.of, layer, beta))


def logistic_cost(layer: LayerParams, _: object, shape: Shape) -> Cost:
    width, n_steps = layer_width(layer, shape), 4 + 3 * shape.n_costs
    inner = 2 if shape.k == 1 else 8
    passes = shape.n * (width * 2 + inner * (width * (1 + shape.k / 8) + 12 * shape.k))
    step = (shape.n + width) * width**2 * FLOP + passes * PASS
    return layer_cost(layer, shape) + Cost(n_steps * step, 4 * shape.n * width + 32 * width**2)

"""One Newton step for an output layer, from sums over rows that are never in memory together.

With g the loss's descent direction at the weights β so far, G = HᵀWH its curvature, and M the
curvature between classes, the step is (G + λI)⁻¹ g M⁻¹. For squared errors M = I, and the step is
the exact minimiser of Σ wᵢ‖Tᵢ − hᵢβ′‖² + λ‖β′ − β‖².

g costs L operations a row and G costs L², so G may come from a share of the rows. The step then
misses by about √(L / rows in G) of its own length.
"""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import Predictor, Rows, Transform, blocks
from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.linalg.gram import Gram, accumulate
from automl_elm.elm.network import Average, Chain, Network
from automl_elm.elm.solvers.logistic import LogLoss
from automl_elm.elm.solvers.ridge import solve_ridge

_BLOCK_ROWS = 512  # the columns of a wide layer stay in the cache
_LEAST_CURVATURE = 1e-4  # between classes, where the typical one is 1


@dataclass(frozen=True)
class OutputLayer:
    """Weights, and the fixed steps that lead from a model's inputs to the columns they weigh."""

    changes: tuple[Transform, ...]
    layer: Layer
    beta: np.ndarray
    is_logistic: bool
    dtype: type = np.float32  # of the products

    def columns(self, x: np.ndarray) -> np.ndarray:
        for change in self.changes:
            x = change(x)
        return self.layer(x).astype(self.dtype, copy=False)


def output_layers(model: Predictor, is_logistic: bool) -> list[OutputLayer]:
    """None if some part of the model is no plain network."""
    if isinstance(model, Network):
        return [OutputLayer((), model.layer, model.beta, is_logistic)]
    if isinstance(model, Chain):
        inner = output_layers(model.then, is_logistic)
        return [replace(each, changes=(model.first, *each.changes)) for each in inner]
    if isinstance(model, Average):
        parts = [output_layers(member, is_logistic) for member in model.members]
        return [each for part in parts for each in part] if all(parts) else []
    return []


def with_networks(model: Predictor, networks: list[Network]) -> Predictor:
    """The model with its networks replaced, in the order of `output_layers`. Uses the list up."""
    if isinstance(model, Chain):
        return replace(model, then=with_networks(model.then, networks))
    if isinstance(model, Average):
        return replace(model, members=tuple(with_networks(m, networks) for m in model.members))
    return networks.pop(0)


@dataclass
class Derivatives:
    gram: Gram  # G, and g in the place of HᵀT
    between_classes: np.ndarray  # M, not yet divided by its typical size
    gram_seconds: float = 0.0  # what G cost beyond the rest

    @classmethod
    def empty(cls, output: OutputLayer) -> Derivatives:
        width, n_outputs = output.beta.shape
        return cls(Gram.empty(width, n_outputs), np.zeros((n_outputs, n_outputs)))

    def __add__(self, other: Derivatives) -> Derivatives:
        return Derivatives(
            self.gram + other.gram,
            self.between_classes + other.between_classes,
            self.gram_seconds + other.gram_seconds,
        )

    def step(self, damping: float) -> np.ndarray:
        step, mixing = solve_ridge(self.gram, damping), self.between_classes
        if not mixing.any():
            return step
        mixing = mixing * (len(mixing) - 1) / mixing.trace()
        return np.linalg.solve(mixing + _LEAST_CURVATURE * np.eye(len(mixing)), step.T).T


def derivatives_of(output: OutputLayer, rows: Rows, share: float = 1.0) -> Derivatives:
    """G comes from the leading `share` of the rows, and is scaled up to stand for all."""
    sums = Derivatives.empty(output)
    beta: np.ndarray = output.beta.astype(output.dtype)

    def visit(part: Rows) -> tuple[np.ndarray, np.ndarray | None]:
        """Add the rows to g and M. Returns their columns, and their weights in G."""
        started, h, weights = time.perf_counter(), output.columns(part.x), part.weights
        if output.is_logistic:
            loss = LogLoss(part, beta.T @ h.T)
            residuals = loss.residuals().T
            weights = np.maximum(loss.curvature(), 1e-12)  # tinier products are subnormal, and slow
            if beta.shape[1] > 1:
                weighted = loss.probabilities.astype(float) * loss.weights
                sums.between_classes += np.diag(weighted.sum(axis=1))
                sums.between_classes -= weighted @ loss.probabilities.T
        else:
            residuals = (part.targets - h @ beta) * part.weights_or_ones[:, None]
        sums.gram.ht += h.T @ residuals
        sums.gram_seconds -= time.perf_counter() - started
        return h, weights

    def rooted(positions: np.ndarray) -> np.ndarray:
        """One visit serves both sums, since computing the columns is dear."""
        h, weights = visit(rows.take(positions))
        return h if weights is None else np.multiply(h, np.sqrt(weights)[:, None], out=h)

    started, n_leading = time.perf_counter(), math.ceil(share * len(rows))
    leading = Rows(np.arange(n_leading), np.empty((n_leading, 0), np.float32))
    sums.gram.hh = accumulate(rooted, leading).hh
    sums.gram.hh *= len(rows) / n_leading
    for start in range(n_leading, len(rows), _BLOCK_ROWS):
        visit(rows.take(slice(start, start + _BLOCK_ROWS)))
    sums.gram.n_rows = len(rows)
    sums.gram_seconds += time.perf_counter() - started
    return sums


def losses_at(output: OutputLayer, rows: Rows, betas: list[np.ndarray]) -> np.ndarray:
    """The loss on these rows under each of several weights."""
    losses = np.zeros(len(betas))
    for block in blocks(len(rows)):
        part = rows.take(block)
        h = output.columns(part.x).astype(float)
        for at, beta in enumerate(betas):
            if output.is_logistic:
                losses[at] += LogLoss(part, beta.T @ h.T).value
            else:
                losses[at] += np.square(part.targets - h @ beta).sum(axis=1) @ part.weights_or_ones
    return np.nan_to_num(losses, nan=np.inf)

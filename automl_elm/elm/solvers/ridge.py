"""The least-squares output layer: minimise Σ wᵢ‖Tᵢ − hᵢβ‖² + ‖β‖²/C, for many C and L at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import eigh, svd

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Point, Rows, Step, blocks
from automl_elm.elm.layers.maps import Layer, LayerParams
from automl_elm.elm.linalg.cholesky import cholesky, solve, solve_triangle
from automl_elm.elm.linalg.gram import Gram, accumulate
from automl_elm.elm.network import Network


def solve_ridge_prefixes(gram: Gram, ridge: float, widths: Sequence[int]) -> np.ndarray:
    """(L, len(widths), K): the weights on each leading set of columns, padded with zeros.

    A leading block of a Cholesky factor is the factor of that block, so one factor serves all.
    """
    factor = cholesky(gram.hh, ridge)
    halfway = solve_triangle(factor, gram.ht)
    inside = np.arange(len(factor))[:, None] < np.asarray(widths)
    padded = (halfway[:, None, :] * inside[:, :, None]).reshape(len(factor), -1)
    return solve_triangle(factor, padded, transposed=True).reshape(len(factor), len(widths), -1)


def solve_ridge(gram: Gram, ridge: float) -> np.ndarray:
    return solve_ridge_prefixes(gram, ridge, [len(gram.hh)])[:, 0]


def precise_grams(layer: Layer, parts: Sequence[Rows], job: Job) -> list[Gram]:
    """Each part's Gram, multiplied in float32 unless the largest C would magnify its rounding."""
    grams = [accumulate(layer, part, job.check) for part in parts]
    is_double = job.rows.x.dtype == np.float64
    if is_double or sum(grams[1:], grams[0]).outweighs_float32_rounding(1 / job.values("C")[-1]):
        return grams
    return [accumulate(layer, part, job.check, np.float64) for part in parts]


@dataclass(frozen=True)
class RidgeSums:
    """Incremental ridge, for `partial_fit`, `update` and streaming alike."""

    layer: Layer
    gram: Gram
    C: float

    @classmethod
    def of(cls, job: Job) -> Self:
        layer = job.layer().on_all_inputs()  # later rows lie outside the span of these
        return cls(layer, precise_grams(layer, [job.rows], job)[0], job.recipe.C)

    def plus(self, rows: Rows) -> Self:
        total = self.gram + accumulate(self.layer, rows)
        if rows.x.dtype != np.float64 and not total.outweighs_float32_rounding(1 / self.C):
            total = self.gram + accumulate(self.layer, rows, dtype=np.float64)
        return replace(self, gram=total)

    def model(self) -> Network:
        return Network.of(self.layer, solve_ridge(self.gram, 1 / self.C))


def ridge_path(job: Job) -> Iterator[Step]:
    layer = job.layer(L=job.values("L")[-1])
    (gram,) = precise_grams(layer, [job.rows], job)
    return _sweep(job, layer, gram, job.held_out)


def ridge_fold_paths(job: Job, folds: Sequence[np.ndarray]) -> Iterator[Iterator[Step]]:
    """The path for each fold of the job's rows. A fold's Gram is the total less its own."""
    layer = job.layer(L=job.values("L")[-1])
    always_trained = np.setdiff1d(np.arange(len(job.rows)), np.concatenate(folds))
    parts = [job.rows.take(index) for index in (*folds, always_trained)]
    grams = precise_grams(layer, parts, job)
    total = sum(grams[1:], grams[0])
    for part, gram in zip(parts[:-1], grams, strict=False):
        yield _sweep(job, layer, total - gram, part.x)


def _sweep(job: Job, layer: Layer, gram: Gram, held_out: np.ndarray) -> Iterator[Step]:
    sizes = job.values("L")
    widths = [min(layer.n_leading + size, layer.width) for size in sizes]
    solutions = []
    for cost in job.values("C"):
        job.check()
        solutions.append(solve_ridge_prefixes(gram, 1 / cost, widths))
    betas = np.concatenate(solutions, axis=1)
    flat = betas.reshape(layer.width, -1).astype(held_out.dtype)
    scores = np.vstack([layer(held_out[block]) @ flat for block in blocks(len(held_out))])
    scores = scores.reshape(len(held_out), *betas.shape[1:])
    points: list[Point] = [{"L": size, "C": cost} for cost in job.values("C") for size in sizes]
    for at, point in enumerate(points):
        beta = betas[: widths[at % len(sizes)], at]
        yield Step(point, scores[:, at], partial(Network.of, layer, beta))


def without_own_pull(targets: np.ndarray, fitted: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """Exact leave-one-out scores. They are honest only if the layer was drawn without labels."""
    return targets - (targets - fitted) / np.maximum(1 - leverage, 1e-9)[:, None]


def ridge_leave_one_out(gram: Gram, ridge: float, sample: Rows, shares: np.ndarray) -> np.ndarray:
    """The scores of a sample whose `x` holds hidden outputs.

    `shares` is the part of each row's weight that is left out: below 1 if the row has copies.
    """
    factor = cholesky(gram.hh, ridge)
    basis = solve_triangle(factor.astype(sample.x.dtype), sample.x.T)
    leverage = shares * sample.weights_or_ones * np.einsum("ij,ij->j", basis, basis)
    fitted = sample.x @ solve(factor, gram.ht).astype(basis.dtype)
    return without_own_pull(sample.targets, fitted, leverage)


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
        scores = without_own_pull(sample.targets, fitted, shares * weights * spreads)
        errors.append(importance @ np.square(scores - sample.targets).sum(axis=1))
    return np.array(errors)


def ridge_cost(layer: LayerParams, _: object, shape: Shape) -> Cost:
    width, outputs = layer_width(layer, shape), shape.n_costs * shape.n_sizes * shape.k
    solves = shape.n_costs * width**2 * (width * FLOP + 10 * PASS)
    products = (1.5 * shape.n * width + 2 * outputs * (width + shape.held_out)) * width * FLOP
    memory = 48 * width**2 + 16 * outputs * (width + shape.held_out)
    return layer_cost(layer, shape) + Cost(solves + products, memory)

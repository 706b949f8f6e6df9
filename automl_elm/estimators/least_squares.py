"""The least-squares forms. They keep sums that more rows can be added to, and no rows."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from automl_elm.elm.job import Job, Predictor, Rows
from automl_elm.elm.layers.maps import Layer, draw_layer
from automl_elm.elm.linalg.gram import Gram, accumulate
from automl_elm.elm.linalg.threads import blas_threads
from automl_elm.elm.network import Network
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.leave_one_out import leave_one_out_errors, ridge_leave_one_out
from automl_elm.elm.solvers.pseudo_inverse import Triangle
from automl_elm.elm.solvers.ridge import solve_ridge, trusted_grams
from automl_elm.elm.solvers.twin.bounds import mean_of_square_bounds
from automl_elm.elm.solvers.twin.classes import sides_of_sums, solve_planes, split_by_class
from automl_elm.elm.solvers.twin.rules import Planes
from automl_elm.estimators.held_out import Scored, is_plenty, sample_of, scored

AUTO_COSTS = np.logspace(-4, 6, 21).tolist()


class Sums(Protocol):
    def add(self, job: Job) -> None: ...

    def solve(self, job: Job, copies: np.ndarray) -> tuple[Predictor, Scored | None]:
        """The model and, where that is cheap and exact, held-out scores of the job's rows."""


def has_sums(recipe: Recipe) -> bool:
    learns_inputs = recipe.plane_nodes or recipe.select_inputs or recipe.smoothness
    is_square_twin = recipe.solver == "twin" and recipe.plane_loss == "squares"
    return recipe.solver in ("ridge", "pseudo_inverse") or (is_square_twin and not learns_inputs)


def first_sums(job: Job) -> Sums:
    layer, rows = draw_layer(job.recipe, job.rows.x), job.rows
    if job.recipe.solver == "pseudo_inverse":
        sums = _Unpenalised(layer, Triangle.empty(layer.width, rows.targets.shape[1]))
        sums.add(job)
        return sums
    if job.recipe.solver == "twin" and rows.n_classes:
        return _ByClass(layer, trusted_grams(layer, split_by_class(rows), job))
    return _Ridge(layer, *trusted_grams(layer, [rows], job))


def first_sums_with_best_cost(job: Job, copies: np.ndarray) -> tuple[Sums, float]:
    """The C with the least leave-one-out error on a sample of the rows."""
    rows, layer, at = job.rows, draw_layer(job.recipe, job.rows.x), sample_of(job.rows)
    sample, shares = _hidden_sample(layer, rows, at, copies)
    importance = sample.weights_or_ones
    if rows.labels is not None:
        totals = np.bincount(rows.labels, rows.weights_or_ones)[rows.labels[at]]
        importance = importance * totals / np.bincount(rows.labels[at], importance)[rows.labels[at]]
    for dtype in (rows.x.dtype, np.float64):
        gram = accumulate(layer, rows, dtype=dtype)
        with blas_threads(layer.width):
            errors = leave_one_out_errors(gram, AUTO_COSTS, sample, shares, importance)
        cost = AUTO_COSTS[int(errors.argmin())]
        if dtype == np.float64 or gram.outweighs_float32_rounding(1 / cost):
            break
    return _Ridge(layer, gram), cost


def _hidden_sample(
    layer: Layer, rows: Rows, at: np.ndarray, copies: np.ndarray
) -> tuple[Rows, np.ndarray]:
    sample = rows.take(at)
    return replace(sample, x=layer(sample.x)), 1 / np.maximum(copies[at], 1)


@dataclass
class _Ridge:
    layer: Layer
    gram: Gram

    def add(self, job: Job) -> None:
        self.gram += accumulate(self.layer, job.rows)

    def solve(self, job: Job, copies: np.ndarray) -> tuple[Predictor, Scored | None]:
        recipe, ridge = job.recipe, 1 / job.recipe.C
        if recipe.solver == "twin":
            beta = mean_of_square_bounds(self.gram, ridge, recipe.push)
            return Network.of(self.layer, beta), None
        if not job.rows.n_classes or is_plenty(len(job.rows), self.layer.width):
            return Network.of(self.layer, solve_ridge(self.gram, ridge)), None
        sample, shares = _hidden_sample(self.layer, job.rows, sample_of(job.rows), copies)
        beta, scores = ridge_leave_one_out(self.gram, ridge, sample, shares)
        return Network.of(self.layer, beta), scored(sample, scores)


@dataclass
class _Unpenalised:
    layer: Layer
    triangle: Triangle

    def add(self, job: Job) -> None:
        self.triangle.add(self.layer, job.rows)

    def solve(self, job: Job, copies: np.ndarray) -> tuple[Predictor, None]:
        return Network.of(self.layer, self.triangle.solve(self.layer.width)), None


@dataclass
class _ByClass:
    layer: Layer
    grams: list[Gram]

    def add(self, job: Job) -> None:
        for label, part in enumerate(split_by_class(job.rows)):
            self.grams[label] += accumulate(self.layer, part)

    def solve(self, job: Job, copies: np.ndarray) -> tuple[Predictor, None]:
        penalty = np.eye(self.layer.width) / job.recipe.C
        beta = solve_planes(sides_of_sums(self.grams), penalty, job)
        return Planes.of(self.layer, beta, job.recipe.rule), None

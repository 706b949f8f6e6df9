"""Twin regression: the mean of a lower and an upper bound.

With s = ±1 and ỹ = y − sε, a bound minimises ½‖ỹ − Hβ‖² + ½λ‖β‖² + c·Σ loss(s·(hᵢβ − ỹᵢ)).
"""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from automl_elm.elm.job import Job
from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.linalg.gram import Gram, trusted_columns
from automl_elm.elm.linalg.threads import spread
from automl_elm.elm.solvers.ridge import solve_ridge, trusted_grams
from automl_elm.elm.solvers.twin.qp import Programme, solve_programme, solve_squared_hinge
from automl_elm.errors import InputError

BOUND_LOSSES = ("hinge", "squared_hinge", "squares")


def bounds_for_each_cost(job: Job, layer: Layer) -> Iterator[np.ndarray]:
    """(L, K) weights for each of the job's values of C."""
    rows, recipe, costs = job.rows, job.recipe, job.values("C")
    if recipe.plane_loss not in BOUND_LOSSES:
        raise InputError(
            f"The twin loss {recipe.plane_loss!r} is for classes. "
            f"For numbers, choose from {', '.join(BOUND_LOSSES)}."
        )
    if recipe.plane_loss == "squares":
        (gram,) = trusted_grams(layer, [rows], job)
        yield from (mean_of_square_bounds(gram, 1 / cost, recipe.push) for cost in costs)
        return
    (h,), (gram,) = trusted_columns(layer, [rows], 1 / costs[-1])
    cases = list(product(range(rows.targets.shape[1]), (1, -1)))
    for cost in costs:
        bounds = spread(partial(_bound, job, h, gram, 1 / cost), cases)
        yield np.reshape(bounds, (-1, 2, layer.width)).mean(axis=1).T


def mean_of_square_bounds(gram: Gram, ridge: float, push: float) -> np.ndarray:
    """Both bounds are linear in their targets, so their shifts cancel."""
    return solve_ridge(gram, ridge / (1 + push))


def _bound(job: Job, h: np.ndarray, gram: Gram, ridge: float, case: tuple[int, int]) -> np.ndarray:
    """Solved for −s times the step from the ridge fit, so that the objective is the loss alone."""
    (output, sign), recipe = case, job.recipe
    shift, Q = sign * recipe.epsilon, gram.hh + ridge * np.eye(len(gram.hh))
    start = solve_ridge(Gram(gram.hh, gram.ht[:, [output]] - shift * gram.hh[:, :1]), ridge)[:, 0]
    excess = sign * (h @ start.astype(h.dtype) - job.rows.targets[:, output] + shift).astype(float)
    costs = recipe.push * job.rows.weights_or_ones.astype(np.float64)
    if recipe.plane_loss == "hinge":
        return start - sign * solve_programme(Programme(Q, h, excess, costs), job)
    return start - sign * solve_squared_hinge(Q, h, excess, costs, 0.0, job)

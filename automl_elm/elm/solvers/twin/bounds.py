"""Twin regression: the mean of a lower and an upper bound.

With s = ±1 and ỹ = y − sε, a bound minimises ½‖ỹ − Hβ‖² + ½λ‖β‖² + c·Σ loss(s·(hᵢβ − ỹᵢ)).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from automl_elm.elm.job import Job, Step
from automl_elm.elm.linalg.gram import Gram, precise_columns
from automl_elm.elm.linalg.threads import spread
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.ridge import ridge_path, solve_ridge
from automl_elm.elm.solvers.twin.planes import TwinParams
from automl_elm.elm.solvers.twin.qp import Programme, solve_programme, solve_squared_hinge
from automl_elm.errors import InputError

BOUND_LOSSES = ("hinge", "squared_hinge", "squares")


def bounds_path(job: Job[TwinParams]) -> Iterator[Step]:
    params = job.params
    if params.plane_loss not in BOUND_LOSSES:
        raise InputError(
            f"The twin loss {params.plane_loss!r} is for classes. "
            f"For numbers, choose from {', '.join(BOUND_LOSSES)}."
        )
    costs = job.values("C")
    if params.plane_loss == "squares":  # both bounds are linear in the targets: the shifts cancel
        ridge = ridge_path(replace(job, sweep={"C": [(1 + params.push) * C for C in costs]}))
        yield from (replace(step, point={"C": C}) for C, step in zip(costs, ridge, strict=True))
        return
    layer = job.layer()
    (h,), (gram,) = precise_columns(layer, [job.rows], 1 / costs[-1])
    cases = list(product(range(job.rows.targets.shape[1]), (1, -1)))
    for cost in costs:
        bounds = spread(partial(_bound, job, h, gram, 1 / cost), cases)
        beta = np.reshape(bounds, (-1, 2, layer.width)).mean(axis=1).T
        yield Step.of({"C": cost}, Network.of(layer, beta), job)


def _bound(
    job: Job[TwinParams], h: np.ndarray, gram: Gram, ridge: float, case: tuple[int, int]
) -> np.ndarray:
    """Solved for −s times the step from the ridge fit, so that the objective is the loss alone."""
    (output, sign), params = case, job.params
    shift, Q = sign * params.epsilon, gram.hh + ridge * np.eye(len(gram.hh))
    start = solve_ridge(Gram(gram.hh, gram.ht[:, [output]] - shift * gram.hh[:, :1]), ridge)[:, 0]
    excess = sign * (h @ start.astype(h.dtype) - job.rows.targets[:, output] + shift).astype(float)
    costs = params.push * job.rows.weights_or_ones.astype(np.float64)
    if params.plane_loss == "hinge":
        return start - sign * solve_programme(Programme(Q, h, excess, costs), job)
    return start - sign * solve_squared_hinge(Q, h, excess, costs, 0.0, job)

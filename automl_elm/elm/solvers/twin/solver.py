"""The twin solver's paths over C, for classes and for numbers, and its cost."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, layer_width, rounds_cost
from automl_elm.elm.job import Job, Step, Sums
from automl_elm.elm.layers.maps import LayerParams
from automl_elm.elm.linalg.gram import Gram, precise_columns
from automl_elm.elm.linalg.threads import spread
from automl_elm.elm.network import Chain, Network
from automl_elm.elm.solvers.ridge import RidgeSums, ridge_path, solve_ridge
from automl_elm.elm.solvers.twin.classes import (
    BOOTSTRAP_ROWS,
    LOSSES_FROM_SUMS,
    SELECTION_FOLDS,
    SELECTION_ROWS,
    SHARES_OF_INPUTS,
    ClassSums,
    narrowed,
    plane_layer,
    select_inputs,
    solve_planes,
)
from automl_elm.elm.solvers.twin.planes import Planes, TwinParams
from automl_elm.elm.solvers.twin.qp import Programme, solve_programme, solve_squared_hinge
from automl_elm.errors import InputError

BOUND_LOSSES = ("hinge", "squared_hinge", "squares")
# Passes over the other classes' rows that one plane usually takes, each with a factorisation.
_PASSES = {"squared_hinge": 4, "pinball": 16, "capped": 25, "correntropy": 45}


def twin_path(job: Job[TwinParams]) -> Iterator[Step]:
    job = job.changed(bias=True)
    if len(job.rows) < 2:  # a lone row has no neighbours and makes no folds
        job = job.changed(fuzzy=False, smoothness=0.0, select_inputs=False)
    if not job.rows.n_classes:
        yield from bounds_path(job)
        return
    keep = select_inputs(job) if job.params.select_inputs else None
    inner = narrowed(job, keep) if keep else job
    layer = plane_layer(inner) if job.params.plane_nodes else inner.layer()
    for cost, beta in zip(job.values("C"), solve_planes(inner, layer), strict=True):
        planes = Planes.of(layer, beta, job.params.rule)
        yield Step.of({"C": cost}, Chain(keep, planes) if keep else planes, job)


def twin_sums(job: Job[TwinParams]) -> Sums:
    """Only for least squares, on a layer that was drawn without the labels."""
    if job.rows.n_classes:
        return ClassSums.of(job)
    return RidgeSums.of(job.changed(bias=True, C=(1 + job.params.push) * job.recipe.C))


def bounds_path(job: Job[TwinParams]) -> Iterator[Step]:
    """Twin regression: the mean of a lower and an upper bound.

    With s = ±1 and ỹ = y − sε, a bound minimises ½‖ỹ − Hβ‖² + ½λ‖β‖² + c·Σ loss(s·(hᵢβ − ỹᵢ)).
    """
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
        bounds = list(spread(partial(_bound, job, h, gram, 1 / cost), cases))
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
    return start - sign * solve_squared_hinge(Q, h, excess, costs, job)


def twin_cost(layer: LayerParams, params: TwinParams, shape: Shape) -> Cost:
    """A shape does not say whether it holds classes. Two bounds cost up to twice two planes."""
    width, n_planes = layer_width(layer, shape), max(2, shape.k)
    needs_rows = params.plane_loss not in LOSSES_FROM_SUMS
    n_pushed, n_passes = (shape.n, _PASSES.get(params.plane_loss, 8)) if needs_rows else (0, 1)
    each = replace(shape, n=n_pushed * 7 // 10 if shape.k == 1 else n_pushed, k=1)
    seconds = (shape.n - each.n) * width * ((1.5 * width + 2 * shape.d) * FLOP + 3 * PASS)
    if params.fuzzy:
        seconds += shape.n**2 * (4 * width * FLOP + 15 * PASS)
    if params.smoothness:
        seconds += shape.n**2 * (2 * shape.d * FLOP + 10 * PASS) + 20 * shape.n * width**2 * FLOP
    if params.plane_nodes:
        seconds += layer.L * (5e-4 + BOOTSTRAP_ROWS * shape.d * 10 * PASS)
    if params.select_inputs:
        inner = Shape(min(shape.n, SELECTION_ROWS) * 2 // 3, shape.d, shape.k)
        n_fits = SELECTION_FOLDS * len(SHARES_OF_INPUTS)
        seconds += n_fits * twin_cost(layer, replace(params, select_inputs=False), inner).seconds
    memory = width * (8 * n_planes * width + 15 * n_pushed)
    return rounds_cost(layer, each, shape.n_costs * n_planes * n_passes) + Cost(seconds, memory)

"""The twin solver's path over C, and its cost."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Step
from automl_elm.elm.layers.maps import LayerParams
from automl_elm.elm.network import Chain
from automl_elm.elm.solvers.twin import inputs
from automl_elm.elm.solvers.twin.bounds import bounds_path
from automl_elm.elm.solvers.twin.classes import (
    LOSSES_FROM_SUMS,
    ClassSums,
    class_sides,
    planes_for_each_cost,
)
from automl_elm.elm.solvers.twin.planes import TwinParams
from automl_elm.elm.solvers.twin.rules import Planes


def twin_path(job: Job[TwinParams]) -> Iterator[Step]:
    job = job.changed(bias=True)
    if len(job.rows) < 2:  # a lone row has no neighbours and makes no folds
        job = job.changed(fuzzy=False, smoothness=0.0, select_inputs=False)
    if not job.rows.n_classes:
        return bounds_path(job)
    return _on_selected_inputs(job) if job.params.select_inputs else _planes_path(job)


def _on_selected_inputs(job: Job[TwinParams]) -> Iterator[Step]:
    keep = inputs.select_inputs(job)
    for step in _planes_path(inputs.narrowed(job, keep)):
        yield Step(step.point, step.scores, partial(Chain, keep, step.build()))


def _planes_path(job: Job[TwinParams]) -> Iterator[Step]:
    params = job.params
    layer = inputs.plane_layer(job) if params.plane_nodes else job.layer()
    sides = class_sides(job, layer)
    has_sums = params.plane_loss == "squares" and not (params.plane_nodes or params.smoothness)
    for cost, beta in zip(job.values("C"), planes_for_each_cost(job, layer, sides), strict=True):
        step = Step.of({"C": cost}, Planes.of(layer, beta, params.rule), job)
        sums = partial(ClassSums.of, job.changed(C=cost), layer, sides)
        yield replace(step, sums=sums if has_sums else None)


# Passes over the other classes' rows that one plane usually takes, each with a factorisation.
_PASSES = {"squared_hinge": 4, "pinball": 16, "capped": 25, "correntropy": 45}


def twin_cost(layer: LayerParams, params: TwinParams, shape: Shape) -> Cost:
    """A shape does not say whether it holds classes. Two bounds cost up to twice two planes."""
    width, n_planes = layer_width(layer, shape), max(2, shape.k)
    factoring = width**2 * (width * FLOP + 15 * PASS) + 1e-4
    plane, memory = factoring, 8 * (n_planes + 6) * width**2
    if params.plane_loss not in LOSSES_FROM_SUMS:
        per_row = width * (1.3 * width * FLOP + 3 * PASS) + 150 * PASS
        n_others = shape.n * (0.7 if shape.k == 1 else 1)
        plane = _PASSES.get(params.plane_loss, 8) * (factoring + 1e-4 + n_others * per_row)
        memory += 24 * shape.n * width
    seconds = 1.5 * shape.n * width**2 * FLOP + shape.n_costs * n_planes * plane
    seconds += shape.n_costs * layer_cost(layer, replace(shape, n=0)).seconds
    if params.fuzzy:
        seconds += shape.n**2 * (4 * width * FLOP + 15 * PASS)
    if params.smoothness:
        seconds += shape.n**2 * (2 * shape.d * FLOP + 10 * PASS) + 20 * shape.n * width**2 * FLOP
    if params.plane_nodes:
        seconds += layer.L * (5e-4 + inputs.BOOTSTRAP_ROWS * shape.d * 10 * PASS)
    if params.select_inputs:
        inner = Shape(min(shape.n, inputs.SELECTION_ROWS) * 2 // 3, shape.d, shape.k)
        n_fits = inputs.SELECTION_FOLDS * len(inputs.SHARES_OF_INPUTS)
        seconds += n_fits * twin_cost(layer, replace(params, select_inputs=False), inner).seconds
    return layer_cost(layer, shape) + Cost(seconds, memory)

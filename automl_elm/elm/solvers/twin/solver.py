"""The twin solver's path over C, and its cost."""

from collections.abc import Iterator
from dataclasses import replace

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Predictor, Step
from automl_elm.elm.layers.maps import draw_layer
from automl_elm.elm.network import Chain, Network
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.twin import inputs
from automl_elm.elm.solvers.twin.bounds import bounds_for_each_cost
from automl_elm.elm.solvers.twin.classes import LOSSES_FROM_SUMS, planes_for_each_cost
from automl_elm.elm.solvers.twin.rules import Planes


def twin_path(job: Job) -> Iterator[Step]:
    job = replace(job, recipe=replace(job.recipe, bias=True))
    if len(job.rows) < 2:  # a lone row has no neighbours and makes no folds
        alone = replace(job.recipe, fuzzy=False, smoothness=0.0, select_inputs=False)
        job = replace(job, recipe=alone)
    for cost, model in zip(job.values("C"), _models(job), strict=True):
        yield Step.of({"C": cost}, model, job)


def _models(job: Job) -> Iterator[Predictor]:
    recipe = job.recipe
    if not job.rows.n_classes:
        layer = draw_layer(recipe, job.rows.x)
        return (Network.of(layer, beta) for beta in bounds_for_each_cost(job, layer))
    if recipe.select_inputs:
        keep = inputs.select_inputs(job)
        job = replace(job, recipe=replace(recipe, select_inputs=False))
        narrow = job.with_inputs(keep(job.rows.x), keep(job.held_out))
        return (Chain(keep, model) for model in _models(narrow))
    layer = inputs.plane_layer(job) if recipe.plane_nodes else draw_layer(recipe, job.rows.x)
    return (Planes.of(layer, beta, recipe.rule) for beta in planes_for_each_cost(job, layer))


# Passes over the other classes' rows that one plane usually takes, each with a factorisation.
_PASSES = {"squared_hinge": 4, "pinball": 16, "capped": 25, "correntropy": 45}


def twin_cost(recipe: Recipe, shape: Shape) -> Cost:
    """A shape does not say whether it holds classes. Two bounds cost up to twice two planes."""
    width, n_planes = layer_width(recipe, shape), max(2, shape.k)
    factoring = width**2 * (width * FLOP + 15 * PASS) + 1e-4
    plane, memory = factoring, 8 * (n_planes + 6) * width**2
    if recipe.plane_loss not in LOSSES_FROM_SUMS:
        per_row = width * (1.3 * width * FLOP + 3 * PASS) + 150 * PASS
        n_others = shape.n * (0.7 if shape.k == 1 else 1)
        plane = _PASSES.get(recipe.plane_loss, 8) * (factoring + 1e-4 + n_others * per_row)
        memory += 24 * shape.n * width
    seconds = 1.5 * shape.n * width**2 * FLOP + shape.n_costs * n_planes * plane
    seconds += shape.n_costs * layer_cost(recipe, replace(shape, n=0)).seconds
    if recipe.fuzzy:
        seconds += shape.n**2 * (4 * width * FLOP + 15 * PASS)
    if recipe.smoothness:
        seconds += shape.n**2 * (2 * shape.d * FLOP + 10 * PASS) + 20 * shape.n * width**2 * FLOP
    if recipe.plane_nodes:
        seconds += recipe.L * (5e-4 + inputs.BOOTSTRAP_ROWS * shape.d * 10 * PASS)
    if recipe.select_inputs:
        inner = Shape(min(shape.n, inputs.SELECTION_ROWS) * 2 // 3, shape.d, shape.k)
        n_fits = inputs.SELECTION_FOLDS * len(inputs.SHARES_OF_INPUTS)
        seconds += n_fits * twin_cost(replace(recipe, select_inputs=False), inner).seconds
    return layer_cost(recipe, shape) + Cost(seconds, memory)

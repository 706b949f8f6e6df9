"""Ridge fits that first look at the labels: the weighted ELM, and EELM with its projected nodes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from automl_elm.elm.cost import Cost, Shape
from automl_elm.elm.job import Job, Step
from automl_elm.elm.layers.maps import AdditiveNodes, Layer, LayerParams
from automl_elm.elm.layers.synthetic_centres import synthetic_centres
from automl_elm.elm.linalg.gram import accumulate
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.ridge import precise_grams, ridge_cost, ridge_path, solve_ridge


def weighted_path(job: Job) -> Iterator[Step]:
    """Every class weighs the same. The mean weight stays, so that C keeps its meaning."""
    labels, given = job.rows.labels, job.rows.weights_or_ones
    assert labels is not None
    weights = given / np.bincount(labels, given)[labels]
    weights *= given.sum() / weights.sum()
    return ridge_path(replace(job, rows=replace(job.rows, weights=weights)))


def bumps_along(direction: np.ndarray, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights and offsets of Gaussian nodes on rows that are evenly spaced in rank.

    Each is so narrow that, on those rows, H is diagonally dominant and so has full rank.
    """
    direction = direction / max(float(np.std(x @ direction)), 1e-9)
    sums = x @ direction
    places = sums[np.unique(sums.round(2), return_index=True)[1]]
    places = places[np.unique(np.linspace(0, len(places) - 1, count).round().astype(int))]
    spacing = np.diff(places, prepend=-np.inf, append=np.inf)
    rates = np.sqrt(np.log(2 * len(places))) / np.minimum(spacing[:-1], spacing[1:])
    return np.outer(direction, rates), -places * rates


def projected_path(job: Job) -> Iterator[Step]:
    """Each output has L nodes along the direction of its linear fit. A random one learns little."""
    rows, count = job.rows, job.recipe.layer.L
    linear = job.layer(map="additive", L=0, direct=True, bias=True)
    fitted = solve_ridge(accumulate(linear, rows, job.check, np.float64), 1.0)
    directions = Network.of(linear, fitted).beta[1:]
    # The nodes' places are projections of `x`: with one input, its very values.
    x, stores_rows = rows.x, job.recipe.stores_rows
    if not stores_rows:
        x = synthetic_centres(x, len(x), job.recipe.seed, job.inverse)
    weights, offsets = zip(*(bumps_along(a, x, count) for a in directions.T), strict=True)
    layer = Layer(AdditiveNodes(np.hstack(weights), np.hstack(offsets), "gaussian", stores_rows))
    (gram,) = precise_grams(layer, [rows], job)
    for cost in job.values("C"):
        yield Step.of({"C": cost}, Network(layer, solve_ridge(gram, 1 / cost)), job)


def projected_cost(layer: LayerParams, _: object, shape: Shape) -> Cost:
    linear = replace(layer, L=0, direct=True)
    return ridge_cost(replace(layer, L=layer.L * shape.k), _, shape) + ridge_cost(linear, _, shape)

"""I-ELM and EI-ELM: each new node is fitted to the residual, and earlier weights stay fixed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.cost import PASS, Cost, Shape, layer_cost
from automl_elm.elm.job import Job, Step, blocks
from automl_elm.elm.layers.maps import Layer, LayerParams
from automl_elm.elm.network import Network
from automl_elm.elm.parameters import Count, NonNegative

_BLOCK_NODES = 64


@dataclass(frozen=True)
class IncrementalParams:
    candidates: Count = 1  # fresh nodes that compete for each place, where nodes come one by one
    target_error: NonNegative = 0.0  # no node is added once the training RMSE is this low


def incremental_path(job: Job[IncrementalParams]) -> Iterator[Step]:
    params, sizes, kind = job.params, job.values("L"), job.recipe.layer.separable_map
    layer = job.layer(map=kind, L=sizes[-1] * params.candidates).on_all_inputs()
    roots = np.sqrt(job.rows.weights_or_ones)[:, None]
    residuals = np.ascontiguousarray((job.rows.targets * roots).T)
    allowed = params.target_error**2 * np.square(roots).sum() * len(residuals)
    leading = layer.prefix(0)(job.rows.x) * roots
    beta, chosen = [_fit_best(column[:, None], residuals)[1] for column in leading.T], []
    for group, h in enumerate(_groups(job, layer, roots)):
        best, weights = _fit_best(h, residuals)
        chosen.append(group * params.candidates + best)
        beta.append(weights)
        if np.vdot(residuals, residuals) <= allowed:
            break
    for size in sizes:
        kept = replace(layer, nodes=layer.nodes.take(np.array(chosen[:size])))
        yield Step.of({"L": size}, Network(kept, np.array(beta[: kept.width], float)), job)


def _groups(job: Job[IncrementalParams], layer: Layer, roots: np.ndarray) -> Iterator[np.ndarray]:
    """The weighted outputs of each place's candidates, computed for several places at a time."""
    size = job.params.candidates
    for nodes in blocks(layer.nodes.width, size * max(1, _BLOCK_NODES // size)):
        job.check()
        h = Layer(layer.nodes.take(nodes), bias=False)(job.rows.x)
        h *= roots
        yield from (h[:, group] for group in blocks(h.shape[1], size))


def _fit_best(h: np.ndarray, residuals: np.ndarray) -> tuple[int, np.ndarray]:
    """The column that lowers the (K, n) residuals most, and its weights. Takes its fit off them."""
    pulls, lengths = residuals @ h, np.einsum("ij,ij->j", h, h)
    weights = pulls / np.where(lengths > 1e-10 * len(h), lengths, np.inf)
    best = int((weights * pulls).sum(axis=0).argmax())
    residuals -= weights[:, best, None] * h[:, best]
    return best, weights[:, best]


def incremental_cost(layer: LayerParams, params: IncrementalParams, shape: Shape) -> Cost:
    drawn = replace(layer, L=layer.L * params.candidates)
    per_place = 3e-5 + shape.n * (params.candidates * (3 + shape.k / 4) + 3 * shape.k) * PASS
    seconds = layer_cost(drawn, shape).seconds + layer.L * per_place
    return Cost(seconds, 8 * shape.n * max(_BLOCK_NODES, params.candidates))

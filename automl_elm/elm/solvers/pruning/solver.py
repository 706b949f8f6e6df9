"""The pruned solver: rank a pool of nodes, keep the leading ones and refit them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Step
from automl_elm.elm.layers.maps import LayerParams
from automl_elm.elm.network import Network
from automl_elm.elm.parameters import Count
from automl_elm.elm.solvers.pruning.criteria import CRITERIA, delete_backward
from automl_elm.elm.solvers.pruning.incremental import IncrementalParams
from automl_elm.elm.solvers.pruning.pool import Pool
from automl_elm.elm.solvers.pruning.rankings import RANKINGS
from automl_elm.elm.solvers.ridge import precise_grams, solve_ridge


@dataclass(frozen=True)
class PrunedParams(IncrementalParams):
    """L is the most nodes that are kept."""

    pool: Count = 400
    selection: Annotated[str, RANKINGS] = "forward"
    criterion: Annotated[str, CRITERIA] = "none"  # may keep fewer than L

    def pool_size(self, n_kept: int) -> int:
        """Where nodes come one by one, no more are drawn than the places need."""
        in_turn = {"as_drawn": n_kept, "two_stage": n_kept * self.candidates}
        return in_turn.get(self.selection, self.pool)


def pruned_path(job: Job[PrunedParams]) -> Iterator[Step]:
    params, sizes = job.params, job.values("L")
    layer = job.layer(map=job.recipe.layer.separable_map, L=params.pool_size(sizes[-1]))
    (gram,) = precise_grams(layer, [job.rows], job)
    for cost in job.values("C"):
        pool = Pool(job, layer, gram, 1 / cost)
        order = np.array(RANKINGS[params.selection](pool, sizes[-1]), dtype=np.intp)
        for size in sizes:
            job.check()
            kept = _cut(pool.take(order[:size]))
            network = Network.of(kept.layer, solve_ridge(kept.gram, kept.ridge))
            yield Step.of({"L": size, "C": cost}, network, job)


def _cut(ranked: Pool) -> Pool:
    params, rows = ranked.job.params, ranked.job.rows
    count = int(CRITERIA[params.criterion](ranked).argmin())
    if params.target_error:
        allowed = params.target_error**2 * rows.weights_or_ones.sum() * rows.targets.shape[1]
        count = min(count, int((ranked.errors() > allowed).sum()))
    kept = ranked.take(np.arange(min(max(count, 1), ranked.layer.nodes.width)))
    return kept.take(delete_backward(kept)) if params.selection == "two_stage" else kept


def pruned_cost(layer: LayerParams, params: PrunedParams, shape: Shape) -> Cost:
    whole = replace(layer, L=params.pool_size(layer.L))
    width, kept = layer_width(whole, shape), min(layer.L, whole.L)
    ranking = kept * (3e-5 + width * (kept / 2 + 12 * shape.k) * PASS) + 20 * width**2 * PASS
    if params.selection in ("chi2", "information"):
        ranking += min(shape.n, 4096) * width * 60 * PASS
    refit = 2e-4 + kept**2 * (kept * FLOP + 20 * PASS)
    refit += shape.held_out * kept * (2 * shape.d * FLOP + 4 * PASS)
    memory = 40 * width**2
    if params.criterion == "press" or params.selection == "two_stage":
        refit += shape.n * kept * (4 * kept * FLOP + 20 * (1 + shape.k) * PASS)
        memory += 20 * shape.n * kept
    # Sizes are swept in ratios, so the smaller ones together cost about as much as the largest.
    seconds = shape.n_costs * (ranking + min(shape.n_sizes, 2.5) * refit)
    return layer_cost(whole, shape) + Cost(seconds + 1.5 * shape.n * width**2 * FLOP, memory)

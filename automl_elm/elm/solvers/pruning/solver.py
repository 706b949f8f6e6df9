"""The pruned solver: rank a pool of nodes, keep the leading ones and refit them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, layer_cost, layer_width
from automl_elm.elm.job import Job, Step
from automl_elm.elm.layers.maps import draw_separate_nodes
from automl_elm.elm.network import Network
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.pruning.criteria import CRITERIA, delete_backward
from automl_elm.elm.solvers.pruning.pool import Pool
from automl_elm.elm.solvers.pruning.rankings import RANKINGS
from automl_elm.elm.solvers.ridge import solve_ridge, trusted_grams


def pool_size(recipe: Recipe) -> int:
    """Where nodes come one by one, no more are drawn than L places need."""
    in_turn = {"as_drawn": recipe.L, "two_stage": recipe.L * recipe.candidates}
    return in_turn.get(recipe.selection, recipe.pool)


def pruned_path(job: Job) -> Iterator[Step]:
    recipe, sizes = job.recipe, job.values("L")
    layer = draw_separate_nodes(recipe, pool_size(replace(recipe, L=sizes[-1])), job.rows.x)
    (gram,) = trusted_grams(layer, [job.rows], job)
    for cost in job.values("C"):
        pool = Pool(job, layer, gram, 1 / cost)
        order = np.array(RANKINGS[recipe.selection](pool, sizes[-1]), dtype=np.intp)
        for size in sizes:
            job.check()
            kept = _cut(pool.take(order[:size]))
            network = Network(kept.layer, solve_ridge(kept.gram, kept.ridge))
            yield Step.of({"L": size, "C": cost}, network, job)


def _cut(ranked: Pool) -> Pool:
    recipe, rows = ranked.job.recipe, ranked.job.rows
    count = int(CRITERIA[recipe.criterion](ranked).argmin())
    if recipe.target_error:
        allowed = recipe.target_error**2 * rows.weights_or_ones.sum() * rows.targets.shape[1]
        count = min(count, int((ranked.errors() > allowed).sum()))
    kept = ranked.take(np.arange(min(max(count, 1), ranked.layer.nodes.width)))
    return kept.take(delete_backward(kept)) if recipe.selection == "two_stage" else kept


def pruned_cost(recipe: Recipe, shape: Shape) -> Cost:
    whole = replace(recipe, L=pool_size(recipe))
    width, kept = layer_width(whole, shape), min(recipe.L, whole.L)
    ranking = kept * (3e-5 + width * (kept / 2 + 12 * shape.k) * PASS) + 20 * width**2 * PASS
    if recipe.selection in ("chi2", "information"):
        ranking += min(shape.n, 4096) * width * 60 * PASS
    refit = 2e-4 + kept**2 * (kept * FLOP + 20 * PASS)
    refit += shape.held_out * kept * (2 * shape.d * FLOP + 4 * PASS)
    memory = 40 * width**2
    if recipe.criterion == "press" or recipe.selection == "two_stage":
        refit += shape.n * kept * (4 * kept * FLOP + 20 * (1 + shape.k) * PASS)
        memory += 20 * shape.n * kept
    # Sizes are swept in ratios, so the smaller ones together cost about as much as the largest.
    seconds = shape.n_costs * (ranking + min(shape.n_sizes, 2.5) * refit)
    return layer_cost(whole, shape) + Cost(seconds + 1.5 * shape.n * width**2 * FLOP, memory)

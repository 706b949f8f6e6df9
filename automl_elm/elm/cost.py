"""Time and memory from shapes alone, so that a search can plan before it starts a trial."""

from dataclasses import dataclass, replace

from automl_elm.elm.features.metric_learning import schedule
from automl_elm.elm.job import BLOCK_ROWS
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.cells import OVERLAP
from automl_elm.elm.solvers.proposals import SCREENING_ROWS

# Seconds on one recent core. A timed search corrects them by what it observes.
FLOP = 6e-12  # in a float32 matrix product; float64 takes twice that
PASS = 3e-10  # for one element of an elementwise pass


@dataclass(frozen=True)
class Shape:
    n: int  # training rows
    d: int
    k: int  # outputs
    held_out: int = 0
    n_costs: int = 1  # values of C that are swept
    n_sizes: int = 1  # values of L
    n_flags: int = 0  # those of the d inputs that are 0 or 1


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.0
    bytes: float = 0.0

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.seconds + other.seconds, self.bytes + other.bytes)


def layer_width(recipe: Recipe, shape: Shape) -> int:
    return recipe.L + 1 + (shape.d if recipe.direct else 0)


def layer_cost(recipe: Recipe, shape: Shape) -> Cost:
    """Drawing the layer and computing its outputs once, a block at a time."""
    cells = (shape.n + shape.held_out) * recipe.L
    seconds = cells * (2 * shape.d * FLOP + 3 * PASS)
    if recipe.map == "nystrom":
        seconds += (cells * recipe.L + 2 * recipe.L**3) * FLOP
    return Cost(seconds + 1e-3, 16 * BLOCK_ROWS * layer_width(recipe, shape))


def ridge_cost(recipe: Recipe, shape: Shape) -> Cost:
    width, outputs = layer_width(recipe, shape), shape.n_costs * shape.n_sizes * shape.k
    solves = shape.n_costs * width**2 * (width * FLOP + 10 * PASS)
    products = (1.5 * shape.n * width + 2 * outputs * (width + shape.held_out)) * width * FLOP
    memory = 48 * width**2 + 16 * outputs * (width + shape.held_out)
    return layer_cost(recipe, shape) + Cost(solves + products, memory)


def logistic_cost(recipe: Recipe, shape: Shape) -> Cost:
    width, n_steps = layer_width(recipe, shape), 4 + 3 * shape.n_costs
    inner = 2 if shape.k == 1 else 8
    passes = shape.n * (width * 2 + inner * (width * (1 + shape.k / 8) + 12 * shape.k))
    step = (shape.n + width) * width**2 * FLOP + passes * PASS
    return layer_cost(recipe, shape) + Cost(n_steps * step, 4 * shape.n * width + 32 * width**2)


def kernel_cost(recipe: Recipe, shape: Shape) -> Cost:
    size = min(shape.n, recipe.L)
    n_cells = 1 if shape.n <= recipe.L else OVERLAP * shape.n / size + 0.5
    if recipe.centres == "synthetic":
        nystrom = recipe.changed(map="nystrom", L=min(2 * size, recipe.L), direct=False)
        one = ridge_cost(nystrom, replace(shape, n=size, held_out=int(shape.held_out / n_cells)))
        return Cost(n_cells * one.seconds, one.bytes)
    entry = 2 * shape.d * FLOP + 5 * PASS
    solves = shape.n_costs * size**2 * (size / 3 * FLOP + 2 * shape.k * FLOP + 3 * PASS)
    seconds = n_cells * (size**2 / 2 * entry + solves) + shape.held_out * size * entry
    return Cost(seconds + 1e-3, 16 * size**2)


def grown_cost(recipe: Recipe, shape: Shape) -> Cost:
    size, n, k = recipe.L, shape.n, shape.k
    n_rounds = min(size / recipe.block, 12 + 12.5 * (size / recipe.block / 12) ** 0.6)
    screening = n_rounds * (8e-4 + min(n, SCREENING_ROWS) * (3e-7 + 1e-7 * min(k, 3)))
    products = size * (n * (4 * size * FLOP + 16 * recipe.depth * PASS) + 4 * size**2 * FLOP)
    refits = n_rounds * n * (size * (1 + k / 8) + 40 * k) * PASS
    return Cost(screening + products + refits, 4 * size * (n + shape.held_out) + 24 * size**2)


def metric_cost(recipe: Recipe, shape: Shape) -> Cost:
    n_steps, m = schedule(recipe, shape.n)
    step = 2e-4 + m**2 * (6 * m * FLOP + 4 * (shape.d + shape.k) * FLOP + 20 * PASS)
    pool = min(shape.n / 2, 12 * m) * shape.d * 3 * PASS
    turned = shape.d**2 if recipe.metric == "full" else 0
    applied = 2 * (shape.n + shape.held_out) * (turned * FLOP + 4 * shape.d * PASS)
    seconds = n_steps * (step + pool + turned * (4 * m * FLOP + 8 * PASS)) + applied
    return Cost(seconds, 12 * shape.n * shape.d + 32 * turned)

"""Time and memory from shapes alone, so that a search can plan before it starts a trial."""

from dataclasses import dataclass, replace

from automl_elm.elm.job import BLOCK_ROWS
from automl_elm.elm.layers.maps import LayerParams
from automl_elm.elm.layers.synthetic_centres import MOST_ROWS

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


def layer_width(layer: LayerParams, shape: Shape) -> int:
    return layer.L + 1 + (min(shape.d, shape.n) if layer.direct else 0)


def drawing_cost(n_centres: int, shape: Shape) -> Cost:
    """Of synthetic centres."""
    cells = (min(shape.n, MOST_ROWS) + 2 * n_centres) * shape.d
    return Cost(200 * cells * PASS + 2e-3, 30 * cells)


def layer_cost(layer: LayerParams, shape: Shape) -> Cost:
    """Drawing the layer and computing its outputs once, a block at a time."""
    n_rows, n_weights = shape.n + shape.held_out, layer.L * shape.d
    seconds = n_rows * layer.L * (2 * shape.d * FLOP + 3 * PASS) + 40 * n_weights * PASS
    memory = 16.0 * BLOCK_ROWS * layer_width(layer, shape) + 24 * n_weights
    if layer.map == "nystrom":
        seconds += (n_rows + 2 * layer.L) * layer.L**2 * FLOP
    if layer.has_centres and layer.centres == "synthetic":
        drawing = drawing_cost(layer.L, shape)
        seconds, memory = seconds + drawing.seconds, memory + drawing.bytes
    if layer.direct and shape.d > shape.n:
        seconds += shape.n * shape.d * (20 * n_rows * FLOP + 20 * PASS)
        memory += 24 * shape.n * shape.d
    return Cost(seconds + 1e-3, memory)


def rounds_cost(layer: LayerParams, shape: Shape, n_rounds: float) -> Cost:
    """Rounds that each weigh the hidden outputs in memory afresh, and solve. Then the scoring."""
    width = layer_width(layer, shape)
    per_row = width * (1.4 * width * FLOP + (2.3 + shape.k / 4) * PASS) + 125 * PASS
    one_round = shape.n * per_row + width**2 * (width * FLOP + 15 * PASS) + 2e-4
    scoring = shape.n_costs * layer_cost(layer, replace(shape, n=0)).seconds
    rounds = Cost(n_rounds * one_round + scoring, 12 * shape.n * width + 40 * width**2)
    return layer_cost(layer, shape) + rounds

"""Everything that decides a fit, as plain values that a search space can name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    solver: str = "ridge"  # a key of methods.METHODS
    C: float = 1.0  # the penalty is 1/C
    seed: int = 0

    # The hidden layer
    map: str = "additive"  # a key of maps.MAPS
    activation: str = "tanh"  # a key of maps.ACTIVATIONS, or of kernels.POWERS for a kernel
    L: int = 200
    scale: float = 1.0  # how fast a node changes, for inputs of total variance 1
    direct: bool = False  # the inputs also reach the output layer
    bias: bool = True

    # Steps before the hidden layer that learn from the labels
    level_means: bool = False
    metric: str = "none"  # none, diagonal or full
    metric_steps: int = 60
    metric_rows: int = 384  # rows in each step
    metric_rate: float = 0.15
    metric_turn: float = 0.1
    metric_loss: str = "likelihood"

    # Growing
    depth: int = 3
    block: int = 12  # nodes added in a round
    sharpness: float = 0.5  # 0 draws ramps as wide as the data, 1 mostly steps
    logistic: bool = True  # classes get a logistic output layer

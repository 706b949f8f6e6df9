"""Everything that decides a fit, as plain values that a search space can name."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any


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
    centres: str = "rows"  # or synthetic

    # Changes to the inputs, before the hidden layer
    level_means: bool = False
    steps: int = 0  # ramps that each input is spread over
    metric: str = "none"  # none, diagonal or full
    metric_steps: int = 40  # on 2,000 rows; see metric.schedule
    metric_rows: int = 256  # rows in each step

    # Growing
    depth: int = 3
    block: int = 12  # nodes added in a round
    sharpness: float = 0.9  # 0 draws ramps as wide as the data, 1 mostly steps

    # Solvers that iterate
    tol: float = 1e-3
    max_iter: int = 60

    # Twin planes
    plane_loss: str = "hinge"  # a key of twin.planes.PLANES
    rule: str = "value"  # a key of twin.rules.RULES
    push: float = 1.0  # the papers' c: the cost of other classes' rows that come near a plane
    balance: bool = False  # multiplies `push` by the ratio of a class's rows to the others'
    epsilon: float = 0.1  # the width that the pinball loss ignores; the shift of a twin bound
    tau: float = 0.2  # the pinball loss's slope beyond the margin
    nu: float = 0.5  # the share of rows that may violate a learned margin
    cap: float = 1.0  # the residual at which the capped and correntropy losses level off
    margin_mean: float = 0.0  # rewards a large mean margin
    margin_variance: float = 0.0  # penalises margins that vary
    smoothness: float = 0.0  # penalises a plane that differs between neighbouring rows
    fuzzy: bool = False  # rows that lie among other classes cost less
    plane_nodes: bool = False  # the hidden weights are linear twin planes, not random draws
    select_inputs: bool = False

    complex_inputs: bool = False  # x holds real parts, then imaginary parts; for solver complex

    # Robust fits
    robust_loss: str = "huber"  # or bisquare

    # Pruning. L is the most nodes that are kept.
    pool: int = 400
    selection: str = "forward"  # a key of pruning.rankings.RANKINGS
    criterion: str = "none"  # a key of pruning.criteria.CRITERIA, which may keep fewer than L
    candidates: int = 1  # fresh nodes that compete for each place, where nodes come one by one
    target_error: float = 0.0  # no node is added once the training RMSE is this low

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Recipe:
        """From the flat names of a search space. What is left out takes its default."""
        return cls(**params)

    def param(self, name: str) -> Any:
        """By its flat name."""
        return getattr(self, name)

    def changed(self, **params: Any) -> Recipe:
        return Recipe.of(asdict(self) | params)

    @property
    def changes_inputs(self) -> bool:
        """Such a step may see labels."""
        return bool(self.level_means or self.steps or self.metric != "none")


DEFAULTS: dict[str, Any] = asdict(Recipe())
"""Every flat name, with its default."""

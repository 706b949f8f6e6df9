"""The estimators: each family's parameters, and the row of the table of solvers that they pick."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from automl_elm.elm.solvers.pruned import RANKINGS
from automl_elm.elm.solvers.robust import ROBUST_LOSSES
from automl_elm.elm.solvers.twin.planes import PLANES
from automl_elm.elm.solvers.twin.solver import BOUND_LOSSES
from automl_elm.estimators.base import Classifier, Estimator, Regressor
from automl_elm.estimators.parameters import KERNEL_NODES, estimator

_NODES = ("additive", "rbf", *KERNEL_NODES)


@dataclass(repr=False, eq=False)
class _Layered(Estimator):
    n_hidden: int = 200
    _: KW_ONLY
    activation: str = "tanh"
    nodes: str = "additive"
    centres: str = "rows"
    scale: float = 1.0
    direct: bool = False


@dataclass(repr=False, eq=False, kw_only=True)
class _ELM(_Layered):
    C: float | str = "auto"

    _choices: ClassVar = {"nodes": ("additive", "rbf", "complex", "projected")}


@dataclass(repr=False, eq=False)
class _Kernel(Estimator):
    n_hidden: int | None = None
    _: KW_ONLY
    kernel: str = "gaussian"
    nodes: str = "nystrom"
    centres: str = "rows"
    C: float = 10.0
    scale: float = 1.0
    gamma: float | None = None
    cell_rows: int | None = None

    _family = "Kernel"
    _choices: ClassVar = {"nodes": KERNEL_NODES}


@dataclass(repr=False, eq=False)
class _Grown(Estimator):
    n_hidden: int = 100
    _: KW_ONLY
    C: float = 0.1
    depth: int = 3
    block: int = 12
    sharpness: float = 0.9

    _family = "Grown"


@dataclass(repr=False, eq=False, kw_only=True)
class _Iterative(_Layered):
    kernel: str = "gaussian"
    C: float = 1.0
    tol: float = 1e-3
    max_iter: int = 100


@dataclass(repr=False, eq=False, kw_only=True)
class _Twin(_Iterative):
    loss: str = "hinge"
    push: float = 1.0
    epsilon: float = 0.1

    _family = "Twin"
    _choices: ClassVar = {"nodes": _NODES, "loss": BOUND_LOSSES}


@dataclass(repr=False, eq=False, kw_only=True)
class _Robust(_Iterative):
    loss: str = "huber"

    _family = "Robust"
    _choices: ClassVar = {"nodes": _NODES, "loss": ROBUST_LOSSES}


@dataclass(repr=False, eq=False, kw_only=True)
class _Pruned(_Layered):
    kernel: str = "gaussian"
    C: float = 10.0
    pool: int = 400
    selection: str = "forward"
    criterion: str = "cp"
    candidates: int = 10
    target_error: float = 0.0

    _family = "Pruned"
    _choices: ClassVar = {
        "nodes": ("additive", "rbf", "reduced"),
        "selection": (*RANKINGS, "incremental"),
    }


@estimator
class ELMClassifier(Classifier, _ELM):
    """Random hidden nodes and a least-squares output layer, with calibrated probabilities."""


@estimator
class ELMRegressor(Regressor, _ELM):
    """Random hidden nodes and a least-squares output layer, for one target or several."""


@estimator
class LogisticELMClassifier(Classifier, _Layered):
    """Random nodes or a kernel's centres, under an output layer that minimises the log loss."""

    _: KW_ONLY
    kernel: str = "gaussian"
    C: float = 1.0

    _family = "Logistic"
    _choices: ClassVar = {"nodes": _NODES}


@estimator
class GrownELMClassifier(Classifier, _Grown):
    """Nodes that act as a tree's soft splits, added in rounds where they lower the log loss."""


@estimator
class GrownELMRegressor(Regressor, _Grown):
    """Nodes that act as a tree's soft splits, added in rounds where they lower the error."""


@estimator
class KernelELMClassifier(Classifier, _Kernel):
    """Kernel ridge on class indicators. It holds training rows, unless `centres` is synthetic."""


@estimator
class KernelELMRegressor(Regressor, _Kernel):
    """Kernel ridge regression. It holds training rows, unless `centres` is synthetic."""


@estimator
class TwinELMClassifier(Classifier, _Twin):
    """A plane for each class, near its own rows and pushed away from the others by `loss`."""

    _: KW_ONLY
    rule: str = "value"
    balance: bool = False
    tau: float = 0.2
    nu: float = 0.5
    cap: float = 1.0
    margin_mean: float = 0.0
    margin_variance: float = 0.0
    smoothness: float = 0.0
    fuzzy: bool = False
    select_inputs: bool = False

    _choices: ClassVar = {"nodes": (*_NODES, "planes"), "loss": PLANES}


@estimator
class TwinELMRegressor(Regressor, _Twin):
    """The mean of a lower and an upper bound, each pushed to its side of the targets by `loss`."""


@estimator
class RobustELMClassifier(Classifier, _Robust):
    """An ELM under Huber's loss or the bisquare, so that wrong labels count less."""


@estimator
class RobustELMRegressor(Regressor, _Robust):
    """An ELM under Huber's loss or the bisquare, so that outlying targets count less."""


@estimator
class PrunedELMClassifier(Classifier, _Pruned):
    """At most `n_hidden` nodes, chosen from a larger pool. `n_hidden_` is the number kept."""


@estimator
class PrunedELMRegressor(Regressor, _Pruned):
    """At most `n_hidden` nodes, chosen from a larger pool. `n_hidden_` is the number kept."""

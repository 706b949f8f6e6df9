"""The estimators: each family's parameters, and the row of the table of solvers that they pick."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from automl_elm.elm.solvers.pruning.rankings import RANKINGS
from automl_elm.elm.solvers.robust import ROBUST_LOSSES
from automl_elm.elm.solvers.twin.bounds import BOUND_LOSSES
from automl_elm.elm.solvers.twin.planes import PLANES
from automl_elm.estimators.base import KERNEL_NODES, Classifier, Estimator, Regressor
from automl_elm.estimators.parameters import documented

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

    def _settings(self) -> dict[str, Any]:
        placeholder = {"C": 1.0} if self.C == "auto" else {}
        if self.nodes in ("complex", "projected"):
            return {"solver": self.nodes, **placeholder}
        if np.inf == self.C:
            return {"solver": "pseudo_inverse", "map": self.nodes, "C": 1.0}
        return {"solver": "ridge", "map": self.nodes, **placeholder}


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

    _choices: ClassVar = {"nodes": KERNEL_NODES}

    def _settings(self) -> dict[str, Any]:
        if self.n_hidden is None:
            return {"solver": "kernel", "L": self.cell_rows or 1}
        return {"solver": "ridge", "map": self.nodes}


@dataclass(repr=False, eq=False)
class _Grown(Estimator):
    n_hidden: int = 100
    _: KW_ONLY
    C: float = 0.1
    depth: int = 3
    block: int = 12
    sharpness: float = 0.9

    def _settings(self) -> dict[str, Any]:
        return {"solver": "grown"}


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

    _choices: ClassVar = {"nodes": _NODES, "loss": BOUND_LOSSES}

    def _settings(self) -> dict[str, Any]:
        layer = {"plane_nodes": True} if self.nodes == "planes" else {"map": self.nodes}
        return {"solver": "twin", "plane_loss": self.loss, **layer}


@dataclass(repr=False, eq=False, kw_only=True)
class _Robust(_Iterative):
    loss: str = "huber"

    _choices: ClassVar = {"nodes": _NODES, "loss": ROBUST_LOSSES}

    def _settings(self) -> dict[str, Any]:
        return {"solver": "robust", "map": self.nodes, "robust_loss": self.loss}


@dataclass(repr=False, eq=False, kw_only=True)
class _Pruned(_Layered):
    kernel: str = "gaussian"
    C: float = 10.0
    pool: int = 400
    selection: str = "forward"
    criterion: str = "cp"
    candidates: int = 10
    target_error: float = 0.0

    _choices: ClassVar = {
        "nodes": ("additive", "rbf", "reduced"),
        "selection": (*RANKINGS, "incremental"),
    }

    def _settings(self) -> dict[str, Any]:
        solver = "incremental" if self.selection == "incremental" else "pruned"
        return {"solver": solver, "map": self.nodes}


@documented
@dataclass(repr=False, eq=False)
class ELMClassifier(Classifier, _ELM):
    """Random hidden nodes and a least-squares output layer, with calibrated probabilities."""


@documented
@dataclass(repr=False, eq=False)
class ELMRegressor(Regressor, _ELM):
    """Random hidden nodes and a least-squares output layer, for one target or several."""


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class LogisticELMClassifier(Classifier, _Layered):
    """Random nodes or a kernel's centres, under an output layer that minimises the log loss."""

    kernel: str = "gaussian"
    C: float = 1.0

    _choices: ClassVar = {"nodes": _NODES}

    def _settings(self) -> dict[str, Any]:
        return {"solver": "logistic", "map": self.nodes}


@documented
@dataclass(repr=False, eq=False)
class GrownELMClassifier(Classifier, _Grown):
    """Nodes that act as a tree's soft splits, added in rounds where they lower the log loss."""


@documented
@dataclass(repr=False, eq=False)
class GrownELMRegressor(Regressor, _Grown):
    """Nodes that act as a tree's soft splits, added in rounds where they lower the error."""


@documented
@dataclass(repr=False, eq=False)
class KernelELMClassifier(Classifier, _Kernel):
    """Kernel ridge on class indicators. It holds training rows, unless `centres` is synthetic."""


@documented
@dataclass(repr=False, eq=False)
class KernelELMRegressor(Regressor, _Kernel):
    """Kernel ridge regression. It holds training rows, unless `centres` is synthetic."""


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class TwinELMClassifier(Classifier, _Twin):
    """A plane for each class, near its own rows and pushed away from the others by `loss`."""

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


@documented
@dataclass(repr=False, eq=False)
class TwinELMRegressor(Regressor, _Twin):
    """The mean of a lower and an upper bound, each pushed to its side of the targets by `loss`."""


@documented
@dataclass(repr=False, eq=False)
class RobustELMClassifier(Classifier, _Robust):
    """An ELM under Huber's loss or the bisquare, so that wrong labels count less."""


@documented
@dataclass(repr=False, eq=False)
class RobustELMRegressor(Regressor, _Robust):
    """An ELM under Huber's loss or the bisquare, so that outlying targets count less."""


@documented
@dataclass(repr=False, eq=False)
class PrunedELMClassifier(Classifier, _Pruned):
    """At most `n_hidden` nodes, chosen from a larger pool. `n_hidden_` is the number kept."""


@documented
@dataclass(repr=False, eq=False)
class PrunedELMRegressor(Regressor, _Pruned):
    """At most `n_hidden` nodes, chosen from a larger pool. `n_hidden_` is the number kept."""

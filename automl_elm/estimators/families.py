"""The five families' parameters, and the recipe that each set of them stands for.

docs/estimators.md describes the parameters. Most have the name of the recipe's field.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from automl_elm.elm.layers.kernels import POWERS
from automl_elm.elm.layers.maps import ACTIVATIONS
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.settings import FIELD_WORDS, number_fault
from automl_elm.elm.solvers.twin.bounds import BOUND_LOSSES
from automl_elm.errors import InputError, suggest
from automl_elm.estimators.base import Classifier, Estimator, Regressor
from automl_elm.estimators.fitted import Request

_MAPS = ("additive", "rbf", "nystrom", "reduced")
_KERNEL_MAPS = ("nystrom", "reduced")
_WORDS: dict[str, Iterable[str]] = {"activation": ACTIVATIONS, "kernel": POWERS, **FIELD_WORDS}


class _Family(Estimator):
    _words: ClassVar[dict[str, Iterable[str]]] = {}  # by parameter

    def _plain_request(self) -> Request:
        params, kind = self.get_params(), self._kind()
        words = {**_WORDS, **self._words}
        fields = {}
        for name, value in params.items():
            if name in words and not (isinstance(value, str) and value in words[name]):
                raise InputError(f"{name}={value!r} is unknown. {suggest(str(value), words[name])}")
            if hasattr(Recipe, name) and name not in kind:
                if fault := number_fault(name, value):
                    raise InputError(f"{name}={value!r} {fault}.")
                fields[name] = value
        recipe = Recipe(**{"L": params["n_hidden"], **fields, **kind})
        if not isinstance(recipe.L, Integral) or int(recipe.L) < (0 if recipe.direct else 1):
            raise InputError(f"n_hidden={recipe.L!r} must be a whole number above 0.")
        is_kernel = recipe.map in _KERNEL_MAPS or recipe.solver == "kernel"
        return Request(replace(recipe, activation=params["kernel"]) if is_kernel else recipe)


@dataclass(repr=False, eq=False)
class _Layered(_Family):
    n_hidden: int = 200
    _: KW_ONLY
    activation: str = "tanh"
    nodes: str = "additive"
    scale: float = 1.0
    direct: bool = False


@dataclass(repr=False, eq=False, kw_only=True)
class _ELM(_Layered):
    C: float | str = "auto"

    _words: ClassVar = {"nodes": ("additive", "rbf", "complex", "projected")}

    def _kind(self) -> dict[str, Any]:
        for_now = {"C": 1.0} if self.C == "auto" else {}
        if self.nodes in ("complex", "projected"):
            return {"solver": self.nodes, **for_now}
        if np.inf == self.C:
            return {"solver": "pseudo_inverse", "map": self.nodes, "C": 1.0}
        return {"solver": "ridge", "map": self.nodes, **for_now}

    def _plain_request(self) -> Request:
        request = super()._plain_request()
        return replace(request, chooses_cost=self.C == "auto" and request.recipe.solver == "ridge")


@dataclass(repr=False, eq=False)
class _Kernel(_Family):
    n_hidden: int | None = None
    _: KW_ONLY
    kernel: str = "gaussian"
    nodes: str = "nystrom"
    C: float = 10.0
    scale: float = 1.0
    gamma: float | None = None

    _words: ClassVar = {"nodes": _KERNEL_MAPS}

    def _kind(self) -> dict[str, Any]:
        is_exact = self.n_hidden is None
        return {"solver": "kernel", "L": 1} if is_exact else {"solver": "ridge", "map": self.nodes}

    def _plain_request(self) -> Request:
        if self.gamma is not None and (fault := number_fault("scale", self.gamma)):
            raise InputError(f"gamma={self.gamma!r} {fault}.")
        return replace(super()._plain_request(), gamma=self.gamma)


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

    _words: ClassVar = {"nodes": _MAPS, "loss": BOUND_LOSSES}

    def _kind(self) -> dict[str, Any]:
        return {"solver": "twin", "map": self.nodes, "plane_loss": self.loss}


@dataclass(repr=False, eq=False, kw_only=True)
class _Robust(_Iterative):
    loss: str = "huber"

    _words: ClassVar = {"nodes": _MAPS, "loss": FIELD_WORDS["robust_loss"]}

    def _kind(self) -> dict[str, Any]:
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

    _words: ClassVar = {
        "nodes": ("additive", "rbf", "reduced"),
        "selection": (*FIELD_WORDS["selection"], "incremental"),
    }

    def _kind(self) -> dict[str, Any]:
        solver = "incremental" if self.selection == "incremental" else "pruned"
        return {"solver": solver, "map": self.nodes}


@dataclass(repr=False, eq=False)
class ELMClassifier(Classifier, _ELM):
    """Random hidden nodes and a least-squares output layer, with calibrated probabilities.

    `C="auto"` chooses the penalty 1/C by leave-one-out, and `C=numpy.inf` is the pseudo-inverse.
    """


@dataclass(repr=False, eq=False)
class ELMRegressor(Regressor, _ELM):
    """Random hidden nodes and a least-squares output layer, for one target or several.

    `C="auto"` chooses the penalty 1/C by leave-one-out, and `C=numpy.inf` is the pseudo-inverse.
    """


@dataclass(repr=False, eq=False)
class KernelELMClassifier(Classifier, _Kernel):
    """Kernel ridge on class indicators: exact or on `n_hidden` landmarks. Holds training rows."""


@dataclass(repr=False, eq=False)
class KernelELMRegressor(Regressor, _Kernel):
    """Kernel ridge regression: exact, or on `n_hidden` landmarks. It holds training rows."""


@dataclass(repr=False, eq=False, kw_only=True)
class TwinELMClassifier(Classifier, _Twin):
    """A plane for each class, near its own rows and pushed away from the others by `loss`.

    With `smoothness` above 0, rows whose label is −1 count as unlabelled.
    """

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

    _words: ClassVar = {"nodes": (*_MAPS, "planes"), "loss": FIELD_WORDS["plane_loss"]}

    def _kind(self) -> dict[str, Any]:
        learned = {"map": "additive", "plane_nodes": True} if self.nodes == "planes" else {}
        return super()._kind() | learned

    def _can_add_rows(self) -> bool:
        return super()._can_add_rows() and not (self.select_inputs or self.smoothness)


@dataclass(repr=False, eq=False)
class TwinELMRegressor(Regressor, _Twin):
    """The mean of a lower and an upper bound, each pushed to its side of the targets by `loss`."""


@dataclass(repr=False, eq=False)
class RobustELMClassifier(Classifier, _Robust):
    """An ELM under Huber's loss or the bisquare, so that wrong labels count less."""


@dataclass(repr=False, eq=False)
class RobustELMRegressor(Regressor, _Robust):
    """An ELM under Huber's loss or the bisquare, so that outlying targets count less."""


@dataclass(repr=False, eq=False)
class PrunedELMClassifier(Classifier, _Pruned):
    """At most `n_hidden` nodes, chosen from a larger pool. `n_hidden_` is the number kept."""


@dataclass(repr=False, eq=False)
class PrunedELMRegressor(Regressor, _Pruned):
    """At most `n_hidden` nodes, chosen from a larger pool. `n_hidden_` is the number kept."""

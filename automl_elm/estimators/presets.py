"""A published algorithm as an estimator."""

from typing import Any

import numpy as np

from automl_elm.elm.presets import find_preset
from automl_elm.errors import InputError, suggest
from automl_elm.estimators import families
from automl_elm.table.options import TASKS

_ESTIMATORS: dict[str, tuple[Any, Any]] = {
    "elm": (families.ELMClassifier, families.ELMRegressor),
    "kernel": (families.KernelELMClassifier, families.KernelELMRegressor),
    "twin": (families.TwinELMClassifier, families.TwinELMRegressor),
    "robust": (families.RobustELMClassifier, families.RobustELMRegressor),
    "pruned": (families.PrunedELMClassifier, families.PrunedELMRegressor),
}
_PARAMETER_OF = {"L": "n_hidden", "map": "nodes", "plane_loss": "loss", "robust_loss": "loss"}
# How a family's estimator is told to use another solver than its usual one.
_SOLVERS: dict[str, dict[str, Any]] = {
    "pseudo_inverse": {"C": np.inf},
    "weighted": {"class_weight": "balanced"},
    "projected": {"nodes": "projected"},
    "complex": {"nodes": "complex"},
    "kernel": {"n_hidden": None},
    "incremental": {"selection": "incremental"},
}


def preset(name: str, task: str = "classification", **params: Any) -> Any:
    """An unfitted estimator for an algorithm's name, as in `preset("TELM", n_hidden=500)`."""
    found = find_preset(name)
    if task not in TASKS:
        raise InputError(f"task={task!r} is unknown. {suggest(task, TASKS)}")
    if task not in found.tasks:
        raise InputError(f"{name} is a classifier and has no form for regression.")
    named = {_PARAMETER_OF.get(field, field): value for field, value in found.params.items()}
    if found.family == "kernel" or named.get("nodes") == "nystrom":
        named["kernel"] = named.pop("activation")
    if named.pop("plane_nodes", False):
        named["nodes"] = "planes"
    if task == "regression":
        named.pop("rule", None)
    by_solver = _SOLVERS.get(named.pop("solver"), {})
    return _ESTIMATORS[found.family][TASKS.index(task)](**named | by_solver).set_params(**params)

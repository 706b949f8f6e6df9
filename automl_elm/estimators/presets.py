"""A published algorithm, or any model of a search space, as an estimator."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from automl_elm.elm.presets import PRESETS
from automl_elm.elm.recipe import DEFAULTS
from automl_elm.errors import InputError, suggest
from automl_elm.estimators import families
from automl_elm.estimators.parameters import KERNEL_NODES, PICKS
from automl_elm.table.options import TASKS

_RENAMED = {"L": "n_hidden", "map": "nodes", "seed": "random_state"}


def preset(name: str, task: str = "classification", **params: Any) -> Any:
    """An unfitted estimator for a published algorithm, as in `preset("TELM", n_hidden=500)`.

    Parameters
    ----------
    name : str
        The algorithm's name, such as "RVFL", "KELM" or "TWSVM".
    task : {"classification", "regression"}, default="classification"
        Whether a classifier or a regressor is wanted.
    **params
        Parameters of the estimator, which replace the algorithm's own.

    Returns
    -------
    estimator
        An instance of the class for the algorithm's family.
    """
    if name == "PSO-TELM":
        raise InputError(
            "PSO-TELM is a search over TELM, not one fit. Use the search space 'pso-telm', "
            "as in AutoELMClassifier(space='pso-telm')."
        )
    if not (found := PRESETS.get(name)):
        raise InputError(f"There is no preset {name!r}. {suggest(name, PRESETS)}")
    if task in TASKS and task not in found.tasks:
        raise InputError(f"{name} is a classifier and has no form for regression.")
    return _estimator(found.params, task).set_params(**params)


def from_params(params: Mapping[str, Any], task: str = "classification") -> Any:
    """An unfitted estimator for one model of a search, as in `from_params(summary.params)`.

    Parameters
    ----------
    params : mapping
        A trial's parameters, by their names in a search space. Those that prepare a raw table
        (`encoding`, `target`, `level_means`, `rows`) are left to the steps of a pipeline.
    task : {"classification", "regression"}, default="classification"
        Whether a classifier or a regressor is wanted.

    Returns
    -------
    estimator
        It has the trial's solver and hidden layer, with random draws of its own.
    """
    if "L" not in params and "solver" not in params:
        raise InputError("These are not the parameters of one model. Tune with blend=False.")
    estimator = _estimator({**DEFAULTS, **params}, task)
    if params.get("solver") == "kernel":
        estimator.set_params(cell_rows=params.get("L", DEFAULTS["L"]))
    return estimator


def _estimator(params: Mapping[str, Any], task: str) -> Any:
    if task not in TASKS:
        raise InputError(f"task={task!r} is unknown. {suggest(task, TASKS)}")
    named = {_RENAMED.get(name, name): value for name, value in params.items()}
    solver = named["solver"]
    family, picks = {**PICKS, "weighted": ("", {"class_weight": "balanced"})}[solver]
    if solver == "kernel" or named.get("nodes") in KERNEL_NODES:
        family, named["kernel"] = family or "Kernel", named.pop("activation")
    if solver == "kernel":
        named.pop("nodes", None)
    if named.get("plane_nodes"):
        named["nodes"] = "planes"
    named["loss"] = named.get("plane_loss" if solver == "twin" else "robust_loss")
    role = "Classifier" if task == "classification" else "Regressor"
    if not (kind := getattr(families, f"{family}ELM{role}", None)):
        raise InputError(f"The solver {solver!r} has no form for {task}.")
    taken = {field.name: named[field.name] for field in fields(kind) if field.name in named}
    return kind(**taken | picks)

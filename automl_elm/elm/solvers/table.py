"""The table of solvers. The search, the estimators and streaming all fit through it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from automl_elm.elm.cost import Cost, Shape
from automl_elm.elm.job import Job, Step, Sums
from automl_elm.elm.layers.maps import LayerParams
from automl_elm.elm.parameters import NoParams
from automl_elm.elm.solvers.complex_elm import ComplexParams, complex_cost, complex_path
from automl_elm.elm.solvers.grown import grown_cost, grown_path
from automl_elm.elm.solvers.incremental import IncrementalParams, incremental_cost, incremental_path
from automl_elm.elm.solvers.kernel_ridge import kernel_cost, kernel_fold_paths, kernel_path
from automl_elm.elm.solvers.logistic import logistic_cost, logistic_path
from automl_elm.elm.solvers.pruned import PrunedParams, pruned_cost, pruned_path
from automl_elm.elm.solvers.pseudo_inverse import Triangle, pseudo_inverse_cost, pseudo_inverse_path
from automl_elm.elm.solvers.ramp_candidates import GrownParams
from automl_elm.elm.solvers.ridge import RidgeSums, ridge_cost, ridge_fold_paths, ridge_path
from automl_elm.elm.solvers.robust import RobustParams, robust_cost, robust_path
from automl_elm.elm.solvers.twin.planes import TwinParams
from automl_elm.elm.solvers.twin.solver import twin_cost, twin_path, twin_sums
from automl_elm.elm.solvers.variants import projected_cost, projected_path, weighted_path

BOTH_TASKS, CLASSES = ("classification", "regression"), ("classification",)


@dataclass(frozen=True)
class Solver:
    path: Callable[[Job], Iterator[Step]]  # yields the same points whatever the rows
    cost: Callable[[LayerParams, Any, Shape], Cost]
    sweeps: tuple[str, ...] = ()  # the parameters that the path takes several values of
    params: type = NoParams  # the type of `job.params`
    tasks: tuple[str, ...] = BOTH_TASKS
    class_scores: str = "targets"  # a kind in calibration.FEATURES
    # All folds for little more than one fit. Only for a solver that chooses nothing by the labels.
    fold_paths: Callable[[Job, Sequence[np.ndarray]], Iterator[Iterator[Step]]] | None = None
    # The path is a growth that can end at any step, and the folds' models average well.
    grows: bool = False
    sized_by_rows: bool = False  # its nodes grow with the rows; L only bounds one solve
    sums: Callable[[Job], Sums] | None = None  # the same fit, in a form that takes more rows
    streams: bool = False  # a network whose output layer minimises squared errors or the log loss


SOLVERS = {
    "ridge": Solver(
        ridge_path,
        ridge_cost,
        ("L", "C"),
        fold_paths=ridge_fold_paths,
        sums=RidgeSums.of,
        streams=True,
    ),
    "logistic": Solver(
        logistic_path, logistic_cost, ("C",), tasks=CLASSES, class_scores="logits", streams=True
    ),
    "kernel": Solver(
        kernel_path, kernel_cost, ("C",), fold_paths=kernel_fold_paths, sized_by_rows=True
    ),
    "grown": Solver(
        grown_path, grown_cost, (), GrownParams, class_scores="logits", grows=True, streams=True
    ),
    "twin": Solver(twin_path, twin_cost, ("C",), TwinParams, class_scores="planes", sums=twin_sums),
    "robust": Solver(robust_path, robust_cost, ("C",), RobustParams),
    "pruned": Solver(pruned_path, pruned_cost, ("L", "C"), PrunedParams, streams=True),
    "incremental": Solver(
        incremental_path, incremental_cost, ("L",), IncrementalParams, streams=True
    ),
    "pseudo_inverse": Solver(pseudo_inverse_path, pseudo_inverse_cost, ("L",), sums=Triangle.of),
    "weighted": Solver(weighted_path, ridge_cost, ("L", "C"), tasks=CLASSES),
    "projected": Solver(projected_path, projected_cost, ("C",)),
    "complex": Solver(complex_path, complex_cost, ("C",), ComplexParams),
}

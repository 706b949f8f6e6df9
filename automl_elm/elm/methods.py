"""The table of solvers, and the one way to run a recipe through them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from automl_elm.elm import cost
from automl_elm.elm.cost import Cost, Shape
from automl_elm.elm.features.metric_learning import learn_stretch
from automl_elm.elm.features.piecewise_linear import MOST_RAMPS, Steps
from automl_elm.elm.features.target_encoding import learn_level_means
from automl_elm.elm.job import Job, Predictor, Rows, Step
from automl_elm.elm.layers.maps import MAPS_THAT_STORE_ROWS
from automl_elm.elm.network import Chain, Transform
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.complex_elm import complex_cost, complex_path
from automl_elm.elm.solvers.grown import grown_path
from automl_elm.elm.solvers.kernel_ridge import kernel_fold_paths, kernel_path
from automl_elm.elm.solvers.logistic import logistic_path
from automl_elm.elm.solvers.pruning.incremental import incremental_cost, incremental_path
from automl_elm.elm.solvers.pruning.solver import pruned_cost, pruned_path
from automl_elm.elm.solvers.pseudo_inverse import pseudo_inverse_cost, pseudo_inverse_path
from automl_elm.elm.solvers.ridge import ridge_fold_paths, ridge_path
from automl_elm.elm.solvers.robust import robust_cost, robust_path
from automl_elm.elm.solvers.twin.solver import twin_cost, twin_path
from automl_elm.elm.solvers.variants import projected_cost, projected_path, weighted_path

BOTH_TASKS = ("classification", "regression")


@dataclass(frozen=True)
class Method:
    path: Callable[[Job], Iterator[Step]]  # yields the same points whatever the rows
    cost: Callable[[Recipe, Shape], Cost]
    sweeps: tuple[str, ...] = ()  # the recipe fields that the path takes several values of
    tasks: tuple[str, ...] = BOTH_TASKS
    class_scores: str = "targets"  # a kind in calibration.FEATURES
    # All folds for little more than one fit. Only for a solver that chooses nothing by the labels.
    fold_paths: Callable[[Job, Sequence[np.ndarray]], Iterator[Iterator[Step]]] | None = None
    # The path is a growth that can end at any step, and the folds' models average well.
    grows: bool = False
    sized_by_rows: bool = False  # every training row is a node; L only bounds one solve
    streams: bool = False  # a network whose output layer minimises squared errors or the log loss
    own_params: tuple[str, ...] = ()  # recipe fields that most other solvers do not read


_ITERATING = ("tol", "max_iter")
_ADDING = ("candidates", "target_error")
_PLANES = (
    *("plane_loss", "rule", "push", "balance", "epsilon", "tau", "nu", "cap", "margin_mean"),
    *("margin_variance", "smoothness", "fuzzy", "plane_nodes", "select_inputs"),
)
METHODS = {
    "ridge": Method(
        ridge_path, cost.ridge_cost, ("L", "C"), fold_paths=ridge_fold_paths, streams=True
    ),
    "logistic": Method(
        logistic_path, cost.logistic_cost, ("C",), ("classification",), "logits", streams=True
    ),
    "kernel": Method(
        kernel_path, cost.kernel_cost, ("C",), fold_paths=kernel_fold_paths, sized_by_rows=True
    ),
    "grown": Method(
        grown_path,
        cost.grown_cost,
        class_scores="logits",
        grows=True,
        streams=True,
        own_params=("depth", "block", "sharpness"),
    ),
    "twin": Method(
        twin_path, twin_cost, ("C",), class_scores="planes", own_params=_PLANES + _ITERATING
    ),
    "robust": Method(robust_path, robust_cost, ("C",), own_params=("robust_loss", *_ITERATING)),
    "pruned": Method(
        pruned_path,
        pruned_cost,
        ("L", "C"),
        streams=True,
        own_params=("pool", "selection", "criterion", *_ADDING),
    ),
    "incremental": Method(
        incremental_path, incremental_cost, ("L",), streams=True, own_params=_ADDING
    ),
    "pseudo_inverse": Method(pseudo_inverse_path, pseudo_inverse_cost, ("L",)),
    "weighted": Method(weighted_path, cost.ridge_cost, ("L", "C"), ("classification",)),
    "projected": Method(projected_path, projected_cost, ("C",)),
    "complex": Method(complex_path, complex_cost, ("C",)),
}


def has_centres(recipe: Recipe) -> bool:
    return METHODS[recipe.solver].sized_by_rows or recipe.map in MAPS_THAT_STORE_ROWS


def stores_rows(recipe: Recipe) -> bool:
    """Whether the model would hold encoded training rows as centres."""
    return has_centres(recipe) and recipe.centres == "rows"


def shares_work_between_folds(recipe: Recipe, n_rows: int) -> bool:
    """False as soon as a step sees labels: it must then run afresh inside each fold."""
    method = METHODS[recipe.solver]
    has_cells = method.sized_by_rows and (n_rows > recipe.L or recipe.centres != "rows")
    return method.fold_paths is not None and not recipe.changes_inputs and not has_cells


def predict_cost(recipe: Recipe, shape: Shape) -> Cost:
    shape = replace(shape, d=shape.d + min(recipe.steps * (shape.d - shape.n_flags), MOST_RAMPS))
    solving = METHODS[recipe.solver].cost(recipe, shape)
    return solving if recipe.metric == "none" else solving + cost.metric_cost(recipe, shape)


def path(job: Job) -> Iterator[Step]:
    """The recipe's fits on the job's rows: first the changes to the inputs, then a solver."""
    recipe, changes = job.recipe, list[Transform]()
    costs = dict(zip(job.values("C"), job.values("C"), strict=True))
    if recipe.level_means and job.rows.levels:
        means, x = learn_level_means(job)
        job = job.with_inputs(x, means(job.held_out))
        changes.append(means)
    if recipe.steps and (steps := Steps.of(job.rows.x, recipe.steps)):
        job = job.with_inputs(steps(job.rows.x), steps(job.held_out))
        changes.append(steps)
    if recipe.metric != "none":
        key = replace(recipe, solver="", map="", C=0, L=0, scale=0)
        stretch = job.cache[key] = job.cache.get(key) or learn_stretch(job)
        job = job.with_inputs(stretch(job.rows.x), stretch(job.held_out))
        changes.append(stretch)
        if has_centres(recipe):  # C is then relative to the noise that the kernel learned
            costs = {given / stretch.noise: given for given in costs}
            job = replace(job, sweep={**job.sweep, "C": list(costs)})
    for step in METHODS[recipe.solver].path(job):
        point = {name: costs[at] if name == "C" else at for name, at in step.point.items()}
        yield Step(point, step.scores, partial(_chained, changes, step.build))


def _chained(changes: Sequence[Transform], build: Callable[[], Predictor]) -> Predictor:
    model = build()
    for change in reversed(changes):
        model = Chain(change, model)
    return model


def fit(recipe: Recipe, rows: Rows, check: Callable[[], None] = lambda: None) -> Predictor:
    (last,) = deque(path(Job(recipe, rows, rows.x[:0], check=check)), maxlen=1)
    return last.build()

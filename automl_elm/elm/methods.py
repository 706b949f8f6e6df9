"""The one way to fit a recipe: its feature steps, then its row in the table of solvers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from automl_elm.elm.cost import Cost, Shape
from automl_elm.elm.features.metric_learning import LearnedMetric
from automl_elm.elm.job import Job, Predictor, Rows, Step, Transform
from automl_elm.elm.network import Chain
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.table import SOLVERS


def path(job: Job) -> Iterator[Step]:
    """The recipe's fits on the job's rows, one for each point of the sweep."""
    recipe, changes = job.recipe, list[Transform]()
    costs = {given: given for given in job.values("C")}
    for feature in recipe.features:
        if fitted := feature.fit(job):
            change, job = fitted
            changes.append(change)
            if isinstance(change, LearnedMetric) and recipe.has_centres:
                costs = {given / change.noise: given for given in costs}  # C is relative to it
                job = replace(job, sweep={**job.sweep, "C": list(costs)})
    for step in SOLVERS[recipe.solver].path(job):
        point = {name: costs[at] if name == "C" else at for name, at in step.point.items()}
        yield Step(point, step.scores, partial(_chained, changes, step.build))


def _chained(changes: Sequence[Transform], build: Callable[[], Predictor]) -> Predictor:
    model = build()
    for change in reversed(changes):
        model = Chain(change, model)
    return model


def fit(recipe: Recipe, rows: Rows, check: Callable[[], None] = lambda: None) -> Predictor:
    *_, last = path(Job(recipe, rows, rows.x[:0], check=check))
    return last.build()


def shares_work_between_folds(recipe: Recipe, n_rows: int) -> bool:
    """False as soon as a step sees labels: it must then run afresh inside each fold."""
    solver = SOLVERS[recipe.solver]
    if solver.sized_by_rows and not (recipe.stores_rows and n_rows <= recipe.layer.L):
        return False  # only one exact solve has an inverse to share
    return solver.fold_paths is not None and not recipe.changes_inputs


def predict_cost(recipe: Recipe, shape: Shape) -> Cost:
    total = Cost()
    for feature in recipe.features:
        cost, shape = feature.cost(shape)
        total += cost
    return total + SOLVERS[recipe.solver].cost(recipe.layer, recipe.solver_params, shape)

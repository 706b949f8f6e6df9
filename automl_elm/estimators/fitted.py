"""A fit on raw arrays: scaling, a model from the table of solvers, and the way back."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import psutil
from sklearn.exceptions import ConvergenceWarning

from automl_elm.elm import methods
from automl_elm.elm.cost import Shape
from automl_elm.elm.job import Job, Predictor, Sums, blocks
from automl_elm.elm.layers.kernels import POWERS
from automl_elm.elm.layers.maps import kernel_unit
from automl_elm.elm.linalg.threads import every_core, spread
from automl_elm.elm.network import Chain
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.cells import Cells
from automl_elm.elm.solvers.table import SOLVERS
from automl_elm.elm.solvers.twin.planes import Planes
from automl_elm.errors import InputError
from automl_elm.estimators import validation
from automl_elm.estimators.arrays import Arrays, ScaledRows, Scaling, distinct_rows
from automl_elm.estimators.targets import Classes, Numbers
from automl_elm.onnx import Value
from automl_elm.resources import available_bytes

NO_WEIGHT = "Every row has a weight of zero. Give some rows a weight above zero."

_FLOAT32_FROM_ROWS = 2500  # smaller fits take milliseconds even in float64
_THREADS_FROM_SECONDS = 0.005
_CHECKED_ROWS = 64
_FLOAT32_TOLERANCE = 1e-5  # a tenth of what an export may differ by: other rows may differ more
_WIDE = 1000  # inputs; the sums of so many direct links are dearer than fewer rows


@dataclass(frozen=True)
class Request:
    """An estimator's parameters, checked."""

    recipe: Recipe
    standardize: bool
    takes_more_rows: bool
    chooses_cost: bool
    one_solve: bool  # an exact kernel takes all rows at once, however many
    gamma: float | None
    classes: Classes | None  # None for numbers


@dataclass(frozen=True)
class Fitted:
    recipe: Recipe
    scaling: Scaling
    model: Predictor
    targets: Classes | Numbers
    sums: Sums | None  # of a least-squares fit, which can then take more rows
    n_iter: int
    survives_float32: bool = False

    def plus(self, given: Arrays) -> Fitted:
        """With more rows. The scaling, the hidden layer and C stay."""
        assert self.sums is not None
        if not len(given := _with_weight(given, self.targets)):
            return self
        with every_core(len(given) > 1000):
            order, weights, copies = distinct_rows(given)
            rows = self.targets.rows(self.scaling(given.x[order]), given.y[order], weights)
            sums, targets = self.sums.plus(rows), self.targets
            model = sums.model()
            if isinstance(targets, Classes) and targets.calibrates:
                scored = validation.score_new_rows(model, sums, rows, copies)
                targets = targets.calibrated(rows, scored, self.recipe)
            return replace(self, model=model, targets=targets, sums=sums).checked_on(given)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """In float64, so that a row gets the same answer in any batch."""
        parts = [x[block] for block in blocks(len(x))]
        with every_core() if len(parts) > 1 else nullcontext():
            return np.vstack([*spread(lambda part: self.model.scores(self.scaling(part)), parts)])

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """Probabilities, or numbers in the targets' units."""
        return self.targets.outputs(self.scores(x))

    def emit(self, x: Value, may_round: bool) -> Value:
        """From float64 to float64. With `may_round`, float32 lies between if it is faithful."""
        dtype = np.float32 if may_round and self.survives_float32 else np.float64
        return self.targets.emit(self.model.emit(self.scaling.emit(x).cast(dtype)).cast(np.float64))

    def checked_on(self, given: Arrays) -> Fitted:
        z = self.scaling(given.x[:: len(given) // _CHECKED_ROWS + 1])
        with np.errstate(all="ignore"):
            exact, rounded = self.model.scores(z), self.model.scores(z.astype(np.float32))
            if isinstance(self.targets, Classes):
                exact, rounded = map(self.targets.outputs, (exact, rounded.astype(float)))
            error = np.abs(exact - rounded).max()
        return replace(self, survives_float32=bool(error <= _FLOAT32_TOLERANCE))

    @property
    def n_nodes(self) -> int:
        model: Any = self.model
        while isinstance(model, Chain):
            model = model.then
        model = model.network if isinstance(model, Planes) else model
        networks = model.networks if isinstance(model, Cells) else [model]
        width = sum(network.layer.nodes.width for network in networks)
        return width // 2 if self.recipe.solver == "complex" else width


def fit(request: Request, given: Arrays) -> Fitted:
    if not len(given := _with_weight(given, request.classes)):
        raise InputError(NO_WEIGHT)
    recipe = request.recipe.changed(L=len(given)) if request.one_solve else request.recipe
    in_float32 = len(given) >= _FLOAT32_FROM_ROWS and recipe.solver != "pseudo_inverse"
    seconds = _check_cost(request, recipe, given, in_float32)
    with every_core(seconds > _THREADS_FROM_SECONDS):
        order, weights, copies = distinct_rows(given)
        dtype = np.float32 if in_float32 and len(order) >= _FLOAT32_FROM_ROWS else np.float64
        scaling, z = _scaled(request, given.x, order, np.dtype(dtype))
        if request.gamma is not None:
            rate = request.gamma ** (1 / POWERS[recipe.layer.activation])
            recipe = recipe.changed(scale=rate * kernel_unit(z))
        y = given.y[order]
        targets = request.classes or Numbers.of(y, weights, recipe.solver == "robust")
        job = Job(recipe, targets.rows(z, y, weights), z[:0])
        try:
            return _solved(job, copies, request, scaling, targets).checked_on(given)
        except np.linalg.LinAlgError as error:
            raise InputError(
                f"The system is singular at C={recipe.C:g}. Lower C or the weights."
            ) from error


def _solved(
    job: Job, copies: np.ndarray, request: Request, scaling: Scaling, targets: Classes | Numbers
) -> Fitted:
    solves: list[tuple[int, bool]] = []
    job, rows = replace(job, iterated=lambda *solve: solves.append(solve)), job.rows
    is_wide = job.recipe.layer.direct and rows.x.shape[1] > max(len(rows), _WIDE)
    sums_of = SOLVERS[job.recipe.solver].sums if request.takes_more_rows and not is_wide else None
    calibrates = isinstance(targets, Classes) and targets.calibrates
    has_shortcut = methods.shares_work_between_folds(job.recipe, len(rows))
    model: Predictor
    sums: Sums | None = None
    scored: Arrays | None = None
    if request.chooses_cost and sums_of:
        sums = validation.sums_with_best_cost(job, copies)
        job, model = job.changed(C=sums.C), sums.model()
    elif sums_of:
        sums = sums_of(job)
        model = sums.model()
    elif calibrates and has_shortcut and job.recipe.solver == "kernel":
        model, scored = validation.kernel_with_scores(job, copies)
    else:
        if request.chooses_cost:
            job = job.changed(C=validation.holdout_cost(job, copies))
        *_, step = methods.path(job)
        model = step.build()
    if isinstance(targets, Classes) and calibrates:
        scored = scored or validation.score_training_rows(model, sums, job, copies)
        targets = targets.calibrated(rows, scored, job.recipe)
    if isinstance(targets, Numbers) and job.recipe.solver == "robust":
        targets.warn_if_flat(model, rows)
    if not all(has_converged for _, has_converged in solves):
        message = (
            f"The solver did not converge to tol={job.recipe.param('tol'):g} within "
            f"max_iter={job.recipe.param('max_iter')} iterations. Raise either, or lower C."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return Fitted(job.recipe, scaling, model, targets, sums, max([1, *(n for n, _ in solves)]))


def _with_weight(given: Arrays, targets: Classes | Numbers | None) -> Arrays:
    counts = given.weights > 0
    if isinstance(targets, Classes):
        counts &= np.r_[targets.weights, 1][given.y[:, 0]] > 0
    return given if counts.all() else given.take(counts)


def _check_cost(request: Request, recipe: Recipe, given: Arrays, in_float32: bool) -> float:
    """The expected seconds. A fit that would exhaust the memory is refused before it starts."""
    n_classes = len(request.classes.weights) if request.classes else 0
    shape = Shape(len(given), given.x.shape[1], n_classes if n_classes > 2 else given.y.shape[1])
    if recipe.layer.has_centres:
        recipe = recipe.changed(L=min(recipe.layer.L, 2 * shape.n))
    cost = methods.predict_cost(recipe, shape)
    is_exact = request.one_solve and recipe.stores_rows
    needed = 8.0 * shape.n**2 if is_exact else cost.bytes * (1 if in_float32 else 2)
    free = min(psutil.virtual_memory().available, available_bytes()) if needed > 1e8 else np.inf
    if needed > free:
        fix = "Set n_hidden or cell_rows, such as 2000" if request.one_solve else "Lower n_hidden"
        raise InputError(
            f"This fit on {shape.n:,} rows needs {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB are free. {fix}."
        )
    return cost.seconds


def _scaled(
    request: Request, x: np.ndarray, order: np.ndarray, dtype: np.dtype
) -> tuple[Scaling, np.ndarray]:
    """The scaling, and the scaled rows in that order. A complex input's two parts share a unit."""
    recipe, d = request.recipe, x.shape[1]
    groups = np.arange(d) % (d // 2 if recipe.param("complex_inputs") else d)
    scaling = Scaling.of(x, order, groups if request.standardize else None)
    z = cast(np.ndarray, ScaledRows(x, order, scaling, dtype))
    # The plain ELM reads nothing but blocks of a tall table, and so needs no copy of it.
    is_plain = (recipe.solver, recipe.layer.map) == ("ridge", "additive")
    return scaling, z if is_plain and len(z) > d and not recipe.changes_inputs else z[:]

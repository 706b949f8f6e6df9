"""A fit on raw arrays: scaling, a model from `learn`, and the way back to classes or units."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import psutil
from sklearn.exceptions import ConvergenceWarning

from automl_elm.elm import methods
from automl_elm.elm.cost import Shape
from automl_elm.elm.heads.calibration import Calibrator
from automl_elm.elm.job import Job, Predictor, Rows, blocks
from automl_elm.elm.layers.kernels import POWERS
from automl_elm.elm.layers.maps import total_spread
from automl_elm.elm.linalg.threads import every_core, shares, spread
from automl_elm.elm.network import Chain
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.leave_one_out import kernel_leave_one_out
from automl_elm.elm.solvers.twin.rules import Planes
from automl_elm.errors import InputError
from automl_elm.estimators import least_squares
from automl_elm.estimators.arrays import Arrays, ScaledRows, Scaling, distinct_rows
from automl_elm.estimators.held_out import Scored, sample_of, score_by_folds, scored
from automl_elm.onnx import Value

NO_WEIGHT = "Every row has a weight of zero. Give some rows a weight above zero."

_SINGLE_FROM_ROWS = 2500  # smaller fits take milliseconds even in float64
_THREADS_FROM_SECONDS = 0.005
_CHECKED_ROWS = 64
_SINGLE_TOLERANCE = 1e-5  # a tenth of what an export may differ by: other rows may differ more


@dataclass(frozen=True)
class Request:
    """An estimator's parameters, checked."""

    recipe: Recipe
    standardize: bool = True
    chooses_cost: bool = False
    calibrates: bool = True
    gamma: float | None = None
    class_weights: np.ndarray = field(default_factory=lambda: np.empty(0))  # none for numbers


class Fitted:
    model: Predictor
    _held_out: Scored

    def __init__(self, request: Request, given: Arrays) -> None:
        self.recipe, self.class_weights = request.recipe, request.class_weights
        self.sums: least_squares.Sums | None = None
        self.n_iter, self._calibrates = 1, request.calibrates
        given = self._without_weightless(given)
        if self.recipe.solver == "kernel":
            self.recipe = replace(self.recipe, L=len(given))
        is_single = len(given) >= _SINGLE_FROM_ROWS and self.recipe.solver != "pseudo_inverse"
        seconds = self._check_cost(given, is_single)
        with every_core(seconds > _THREADS_FROM_SECONDS):
            order, copies = distinct_rows(given)
            is_single &= len(order) >= _SINGLE_FROM_ROWS
            z = self._learn_scales(request, given, order, copies, is_single)
            rows = self._rows(z, given.y[order], copies)
            try:
                self._fit(rows, copies, request.chooses_cost)
            except np.linalg.LinAlgError as error:
                raise InputError(
                    f"The system is singular at C={self.recipe.C:g}. Lower C or the weights."
                ) from error
            self._check_rounding(given)
            if self.recipe.solver == "robust" and not self.n_classes:
                self._warn_if_flat(rows)

    def add(self, given: Arrays) -> None:
        """More rows for a least-squares form. The scaling, the hidden layer and C stay."""
        assert self.sums is not None
        if not len(given := self._without_weightless(given)):
            return
        with every_core(len(given) > 1000):
            order, copies = distinct_rows(given)
            rows = self._rows(self.scaling(given.x[order]), given.y[order], copies)
            job = Job(self.recipe, rows, rows.x[:0])
            self.sums.add(job)
            self.model, held_out = self.sums.solve(job, copies)
            if rows.n_classes and self._calibrates:
                sample = rows.take(sample_of(rows))
                held_out = held_out or scored(sample, self.model.scores(sample.x))
                self._calibrate(rows, self._held_out.followed_by(held_out))
            self._check_rounding(given)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """In float64, so that a row gets the same answer in any batch."""

        def of_share(part: np.ndarray) -> list[np.ndarray]:
            return [self.model.scores(self.scaling(part[block])) for block in blocks(len(part))]

        if len(x) < 2000:
            return np.vstack(of_share(x))
        with every_core():
            parts = spread(of_share, [x[share] for share in shares(len(x), 1000)])
        return np.vstack([scores for part in parts for scores in part])

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """Probabilities, or numbers in the targets' units."""
        scores = self.scores(x)
        return self.calibrator(scores) if self.n_classes else scores * self.unit + self.centre

    def emit(self, x: Value, may_round: bool) -> Value:
        """From float64 to float64. With `may_round`, float32 lies between if it is faithful."""
        dtype = np.float32 if may_round and self._survives_rounding else np.float64
        scores = self.model.emit(self.scaling.emit(x).cast(dtype)).cast(np.float64)
        return self.calibrator.emit(scores) if self.n_classes else scores * self.unit + self.centre

    @property
    def n_classes(self) -> int:
        return len(self.class_weights)

    @property
    def n_nodes(self) -> int:
        model: Any = self.model.then if isinstance(self.model, Chain) else self.model
        width = (model.network if isinstance(model, Planes) else model).layer.nodes.width
        return width // 2 if self.recipe.solver == "complex" else width

    def _check_rounding(self, given: Arrays) -> None:
        z = self.scaling(given.x[:: len(given) // _CHECKED_ROWS + 1])
        with np.errstate(all="ignore"):
            exact, rounded = self.model.scores(z), self.model.scores(z.astype(np.float32))
            if self.n_classes:
                exact, rounded = self.calibrator(exact), self.calibrator(rounded.astype(float))
            self._survives_rounding = bool(np.abs(exact - rounded).max() <= _SINGLE_TOLERANCE)

    def _warn_if_flat(self, rows: Rows) -> None:
        """Where most targets equal their median, which is 0 here, all others look like outliers."""
        is_tied = np.average(rows.targets == 0, axis=0, weights=rows.weights) > 0.5
        if not is_tied.any():
            return
        sample = rows.take(slice(None, None, len(rows) // 1000 + 1))
        explained = np.abs(self.model.scores(sample.x)).mean(axis=0)
        if (is_flat := is_tied & (explained < 0.05 * np.abs(rows.targets).mean(axis=0))).any():
            message = (
                f"Most targets are {self.centre[is_flat][0]:g}, so the robust loss takes the rest "
                "for outliers and predicts about that for every row. ELMRegressor fits the mean."
            )
            warnings.warn(message, UserWarning, stacklevel=4)

    def _without_weightless(self, given: Arrays) -> Arrays:
        counts = given.weights > 0
        if self.n_classes:
            counts &= np.r_[self.class_weights, 1][given.y[:, 0]] > 0
        return given if counts.all() else given.take(counts)

    def _check_cost(self, given: Arrays, is_single: bool) -> float:
        """The expected seconds. A fit that would exhaust the memory is refused before it starts."""
        if not len(given):
            raise InputError(NO_WEIGHT)
        n_outputs = self.n_classes if self.n_classes > 2 else given.y.shape[1]
        shape = Shape(len(given), given.x.shape[1], n_outputs)
        is_exact = self.recipe.solver == "kernel"
        n_nodes = self.recipe.L if self.recipe.map == "additive" else min(self.recipe.L, shape.n)
        cost = methods.predict_cost(replace(self.recipe, L=n_nodes), shape)
        needed = 8.0 * shape.n**2 if is_exact else cost.bytes * (1 if is_single else 2)
        if needed > 1e8 and needed > (free := psutil.virtual_memory().available):
            fix = "Set n_hidden, such as 2000, to use landmarks" if is_exact else "Lower n_hidden"
            raise InputError(
                f"This {'kernel' if is_exact else 'fit'} on {shape.n:,} rows needs "
                f"{needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free. {fix}."
            )
        return cost.seconds

    def _learn_scales(
        self,
        request: Request,
        given: Arrays,
        order: np.ndarray,
        copies: np.ndarray,
        is_single: bool,
    ) -> np.ndarray:
        """Returns the scaled inputs. The two parts of a complex input share a unit."""
        d, dtype = given.x.shape[1], np.dtype(np.float32 if is_single else np.float64)
        groups = np.arange(d) % (d // 2 if self.recipe.complex_inputs else d)
        self.scaling = Scaling.of(given.x, order, groups if request.standardize else None)
        z = cast(np.ndarray, ScaledRows(given.x, order, self.scaling, dtype))
        if (self.recipe.solver, self.recipe.map) != ("ridge", "additive"):
            z = z[:]  # only the plain ELM reads nothing but blocks, and so needs no copy of x
        if request.gamma is not None:
            rate = request.gamma ** (1 / POWERS[self.recipe.activation])
            self.recipe = replace(self.recipe, scale=rate * np.sqrt(2) * total_spread(z))
        if not self.n_classes:
            y = given.y[order]
            self.centre = np.average(y, axis=0, weights=copies)
            if self.recipe.solver == "robust":
                self.centre = np.median(y, axis=0)
            self.unit = Scaling.of(given.y, order, np.arange(y.shape[1])).unit
        return z

    def _rows(self, z: np.ndarray, y: np.ndarray, copies: np.ndarray) -> Rows:
        """A row without a label gets the weight 0."""
        if self.n_classes:
            weights = copies * np.r_[self.class_weights, 0][y[:, 0]]
            rows = Rows.of_classes(z, np.maximum(y[:, 0], 0), self.n_classes, weights)
        else:
            rows = Rows(z, ((y - self.centre) / self.unit).astype(z.dtype), weights := copies)
        return replace(rows, weights=None) if (weights == 1).all() else rows

    def _fit(self, rows: Rows, copies: np.ndarray, chooses_cost: bool) -> None:
        solves: list[tuple[int, bool]] = []
        job = Job(self.recipe, rows, rows.x[:0], iterated=lambda *solve: solves.append(solve))
        held_out: Scored | None = None
        if chooses_cost:
            self.sums, cost = least_squares.first_sums_with_best_cost(job, copies)
            self.recipe = replace(self.recipe, C=cost)
            job = replace(job, recipe=self.recipe)
        elif least_squares.has_sums(self.recipe):
            self.sums = least_squares.first_sums(job)
        if self.sums is not None:
            self.model, held_out = self.sums.solve(job, copies)
        elif self.recipe.solver == "kernel" and rows.n_classes and self._calibrates:
            at = sample_of(rows)[::2] if len(rows) > 1000 else sample_of(rows)
            sample_last = rows.take(np.r_[np.delete(np.arange(len(rows)), at), at])
            left_out = 1 / np.maximum(copies[at], 1)
            self.model, scores = kernel_leave_one_out(replace(job, rows=sample_last), left_out)
            held_out = scored(rows.take(at), scores)
        else:
            (step,) = methods.path(job)
            self.model = step.build()
        if rows.n_classes and not self._calibrates:
            offsets, shares_a_score = np.zeros(rows.n_classes), rows.n_classes == 2
            self.calibrator = Calibrator("logits", np.ones(1), offsets, shares_a_score)
        elif rows.n_classes:
            self._class_totals = np.zeros(rows.n_classes)
            self._calibrate(rows, held_out or score_by_folds(self.model, job, copies))
        self.n_iter = max([1, *(n_rounds for n_rounds, _ in solves)])
        if not all(has_converged for _, has_converged in solves):
            message = (
                f"The solver did not converge to tol={self.recipe.tol:g} within "
                f"max_iter={self.recipe.max_iter} iterations. Raise either, or lower C."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _calibrate(self, rows: Rows, held_out: Scored) -> None:
        assert rows.labels is not None
        self._class_totals += np.bincount(rows.labels, rows.weights_or_ones, rows.n_classes)
        self._held_out = held_out
        kind = methods.METHODS[self.recipe.solver].class_scores
        self.calibrator = held_out.calibrator(kind, self._class_totals)

"""What every estimator shares: scikit-learn's conventions around a `Fitted`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from automl_elm.elm.recipe import Recipe
from automl_elm.errors import InputError
from automl_elm.estimators.arrays import Arrays
from automl_elm.estimators.conversion import Convertible
from automl_elm.estimators.fitted import Fitted, Request
from automl_elm.estimators.least_squares import has_sums
from automl_elm.onnx import Value, concat

WARM_UP_ROWS = 10_000  # `partial_fit` keeps so many rows before it fixes the scaling and the layer

_FLOATS = [np.float64, np.float32]


@dataclass
class _Batch:
    """The first rows of a stream, or all for an exact kernel. Fitted when a model is needed."""

    request: Request
    rows: Arrays
    _fitted: Fitted | None = None

    @property
    def fitted(self) -> Fitted:
        self._fitted = self._fitted or Fitted(self.request, self.rows)
        return self._fitted


def checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, 1.0 if sample_weight is None else sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,) or weights.min() < 0:
        raise InputError(f"sample_weight must hold {n_rows} numbers, one a row, and none below 0.")
    return weights


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(Convertible, BaseEstimator):
    standardize: bool = True
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.__dict__.pop("_state", None)
        given = self._checked(X, y, sample_weight, is_first=True, classes=None)
        request = self._request(given)
        fitted = Fitted(request, given)
        self._state: Fitted | _Batch = fitted
        if self._keeps_rows():
            self._state = _Batch(request, given.copy(), fitted)
        return self

    def _keeps_rows(self) -> bool:
        return self._kind()["solver"] == "kernel"

    def _can_add_rows(self) -> bool:
        return self._keeps_rows() or has_sums(Recipe(**self._kind()))

    def _add_rows(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        is_first = not self.__sklearn_is_fitted__()
        given = self._checked(X, y, sample_weight, is_first, classes)
        if is_first:
            self._state = _Batch(self._request(given), given.copy())
        elif isinstance(self._state, _Batch):
            self._state = _Batch(self._state.request, self._state.rows + given)
        else:
            self._state.add(given)
            return self
        if len(self._state.rows) >= WARM_UP_ROWS and not self._keeps_rows():
            self._state = self._state.fitted
        return self

    def scores(self, X: Any) -> np.ndarray:
        """The model's (n, K) outputs before calibration, or in standardised units for numbers."""
        return self.fitted_.scores(self._inputs(X))

    @property
    def fitted_(self) -> Fitted:
        """The fit's parts: `scaling`, `model`, `recipe` and, for classes, `calibrator`."""
        check_is_fitted(self)
        return self._state.fitted if isinstance(self._state, _Batch) else self._state

    @property
    def C_(self) -> float:
        recipe = self.fitted_.recipe
        return np.inf if recipe.solver == "pseudo_inverse" else recipe.C

    @property
    def n_hidden_(self) -> int:
        return self.fitted_.n_nodes

    @property
    def n_iter_(self) -> int:
        return self.fitted_.n_iter

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def _kind(self) -> dict[str, Any]:
        """The recipe's fields that say what is solved. Parameters may still be invalid here."""
        raise NotImplementedError

    def _plain_request(self) -> Request:
        raise NotImplementedError

    def _request(self, given: Arrays) -> Request:
        request, seed = self._plain_request(), check_random_state(self.random_state).randint(2**31)
        recipe = replace(request.recipe, seed=int(seed), complex_inputs=self._has_complex_inputs)
        return replace(request, recipe=recipe, standardize=self.standardize)

    def _targets(self, y: np.ndarray, is_first: bool, classes: Any) -> np.ndarray:
        raise NotImplementedError

    def _checked(self, X: Any, y: Any, sample_weight: Any, is_first: bool, classes: Any) -> Arrays:
        if is_first:
            takes_complex = self._kind()["solver"] == "complex"
            self._has_complex_inputs = takes_complex and np.iscomplexobj(X)
        real, imaginary = self._parts(X)
        is_numeric = isinstance(self, Regressor)
        options = {"multi_output": is_numeric, "y_numeric": is_numeric, "reset": is_first}
        x, y = validate_data(self, real, y, dtype=_FLOATS, **options)
        x = x if imaginary is None else np.hstack([x, imaginary])
        return Arrays(
            x, self._targets(y, is_first, classes), checked_weights(sample_weight, len(x))
        )

    def _inputs(self, X: Any) -> np.ndarray:
        real, imaginary = self._parts(X)
        x = validate_data(self, real, dtype=_FLOATS, reset=False)
        return x if imaginary is None else np.hstack([x, imaginary])

    def _parts(self, X: Any) -> tuple[Any, np.ndarray | None]:
        if not self._has_complex_inputs:
            return X, None
        return np.asarray(X).real, check_array(np.asarray(X).imag, input_name="X")

    def _emit(self, inputs: list[Value]) -> tuple[Value, Value]:
        x = concat([each.cast(np.float64) for each in inputs])
        outputs = self.fitted_.emit(x, any(each.dtype == np.float32 for each in inputs))
        return outputs, outputs.argmax(axis=1)


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(ClassifierMixin, Estimator):
    class_weight: dict[Any, float] | str | None = None
    calibrate: bool = True

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.fitted_.outputs(self._inputs(X))

    def predict(self, X: Any) -> np.ndarray:
        positions = self.predict_proba(X).argmax(axis=1)
        return self.classes_[positions]

    @available_if(lambda self: self._can_add_rows())
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows. The first call names all the `classes` that will come."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise InputError("classes must be passed on the first call to partial_fit.")
        if self.class_weight == "balanced":
            raise InputError(
                "class_weight='balanced' needs all rows at once. For partial_fit, pass the weights "
                "that sklearn.utils.class_weight.compute_class_weight gives for a sample."
            )
        return self._add_rows(X, y, sample_weight, classes)

    def _targets(self, y: np.ndarray, is_first: bool, classes: Any) -> np.ndarray:
        check_classification_targets(y)
        present, positions = np.unique(y, return_inverse=True)
        # As in sklearn.semi_supervised, unless −1 is one of only two values.
        is_unlabelled = (present == -1) & (len(present) > 2) & bool(getattr(self, "smoothness", 0))
        named = present[~is_unlabelled] if classes is None else np.unique(classes)
        if is_first:
            if len(named) < 2:
                raise InputError(f"y has only one class, {named[0]}. Give at least two classes.")
            self.classes_ = named
        elif classes is not None and not np.array_equal(named, self.classes_):
            raise InputError(f"classes is {named}, and was {self.classes_} at first. Keep it.")
        if (unknown := ~np.isin(present, self.classes_) & ~is_unlabelled).any():
            raise InputError(f"y holds {present[unknown]}, which is not among {self.classes_}.")
        return np.where(is_unlabelled, -1, self.classes_.searchsorted(present))[positions, None]

    def _request(self, given: Arrays) -> Request:
        labels, weights = given.y[given.y >= 0], given.weights[given.y[:, 0] >= 0]
        totals = np.bincount(labels, weights, len(self.classes_))
        if self.class_weight == "balanced":
            by_class = totals.sum() / np.count_nonzero(totals).clip(1) / np.where(totals, totals, 1)
        else:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=self.classes_
            )
        if not (np.isfinite(by_class) & (by_class >= 0)).all():
            raise InputError(f"class_weight is {self.class_weight}. Give finite weights from 0 up.")
        return replace(super()._request(given), class_weights=by_class, calibrates=self.calibrate)


@dataclass(repr=False, eq=False, kw_only=True)
class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> np.ndarray:
        return self.fitted_.outputs(self._inputs(X)).reshape(-1, *self._output_shape)

    @available_if(lambda self: self._can_add_rows())
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from more rows."""
        return self._add_rows(X, y, sample_weight)

    def _targets(self, y: np.ndarray, is_first: bool, classes: Any) -> np.ndarray:
        targets = check_array(y.reshape(len(y), -1), dtype=np.float64, input_name="y")
        if is_first:
            self._output_shape, self.n_outputs_ = y.shape[1:], targets.shape[1]
        elif targets.shape[1] != self.n_outputs_:
            raise InputError(f"y has {targets.shape[1]} columns, and had {self.n_outputs_} before.")
        return targets

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

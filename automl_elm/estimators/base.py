"""What every estimator shares: scikit-learn's conventions around a `Fitted`."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from automl_elm.elm.layers.activations import ACTIVATIONS
from automl_elm.elm.layers.kernels import POWERS
from automl_elm.elm.layers.maps import MAPS
from automl_elm.elm.parameters import Parameter
from automl_elm.elm.recipe import DEFAULTS, PARAMETERS, Recipe
from automl_elm.errors import InputError
from automl_elm.estimators.arrays import Arrays
from automl_elm.estimators.conversion import Convertible
from automl_elm.estimators.fitted import Fitted, Request, fit
from automl_elm.estimators.parameters import KERNEL_NODES, PICKS
from automl_elm.estimators.targets import Classes
from automl_elm.onnx import Value, concat

WARM_UP_ROWS = 10_000  # `partial_fit` keeps so many rows before it fixes the scaling and the layer

_FLOATS = [np.float64, np.float32]
_FUNCTIONS: dict[str, Collection[str]] = {"activation": ACTIVATIONS, "kernel": POWERS}
_OPTIONAL = {"gamma": PARAMETERS["scale"], "cell_rows": PARAMETERS["L"]}  # checked as these are
_STEPS_ON_ALL_ROWS = ("metric", "steps", "max_inputs", "select_inputs", "smoothness")


@dataclass(frozen=True)
class _Batch:
    """Rows that are kept for `partial_fit`, because no sums stand for them yet."""

    request: Request
    rows: Arrays
    known: Fitted | None = None

    @cached_property
    def fitted(self) -> Fitted:
        return self.known or fit(self.request, self.rows)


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
    metric: str = "none"
    metric_steps: int = 40
    metric_rows: int = 256
    steps: int = 0
    max_inputs: int = 0
    standardize: bool = True
    random_state: int | np.random.RandomState | None = None

    _family: ClassVar[str] = ""  # as in `PICKS`
    _choices: ClassVar[dict[str, Collection[str]]] = {}  # a family's own, by parameter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows alone.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Labels, or one or several numbers.
        sample_weight : array-like of shape (n_samples,), default=None
            Whole numbers that average below a million count as copies of their rows.

        Returns
        -------
        self
        """
        self.__dict__.pop("_state", None)
        given = self._checked(X, y, sample_weight, is_first=True, classes=None)
        request = self._request(given)
        fitted = fit(request, given)
        needs_rows = request.takes_more_rows and fitted.sums is None
        self._state = _Batch(request, given.copy(), fitted) if needs_rows else fitted
        return self

    def scores(self, X: Any) -> np.ndarray:
        """The outputs before calibration, or in standardised units for numbers.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_scores)
            Two classes share one score.
        """
        return self.fitted_.scores(self._inputs(X))

    @property
    def fitted_(self) -> Fitted:
        """The fit's parts: `scaling`, `model`, `recipe` and `targets`."""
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

    def _solver(self) -> str:
        """A kernel on `n_hidden` centres matches no row of its family, and is a ridge fit."""
        given = self.get_params().items()
        own = {name: picks for name, (family, picks) in PICKS.items() if family == self._family}
        return next((name for name in reversed(own) if own[name].items() <= given), "ridge")

    def _can_add_rows(self) -> bool:
        params, solver = DEFAULTS | self.get_params(), self._solver()
        if solver == "kernel":
            return params["centres"] == "rows"
        if any(params[name] != DEFAULTS[name] for name in _STEPS_ON_ALL_ROWS):
            return False
        has_planes = params.get("loss") == "squares" and params["nodes"] != "planes"
        return has_planes or solver in ("ridge", "pseudo_inverse")

    def _add_rows(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        is_first = not self.__sklearn_is_fitted__()
        given = self._checked(X, y, sample_weight, is_first, classes)
        if is_first:
            batch = _Batch(self._request(given), given.copy())
        elif isinstance(self._state, _Batch):
            batch = _Batch(self._state.request, self._state.rows + given)
        else:
            self._state = self._state.plus(given)
            return self
        is_warm = len(batch.rows) >= WARM_UP_ROWS and batch.request.recipe.solver != "kernel"
        self._state = batch.fitted if is_warm and batch.fitted.sums else batch
        return self

    def _request(self, given: Arrays) -> Request:
        params, solver = self.get_params(), self._solver()
        is_auto = not self._family and params["C"] == "auto"
        if is_auto or solver == "pseudo_inverse":
            params["C"] = DEFAULTS["C"]
        rules = PARAMETERS | {k: rule for k, rule in _OPTIONAL.items() if params.get(k) is not None}
        for name, words in (_FUNCTIONS | self._choices).items():
            rules[name] = Parameter(str, "", words)
        for name, value in params.items():
            if name in rules and (fault := rules[name].fault(value)):
                raise InputError(f"{name}={value!r} {fault}")
        if (gamma := params.get("gamma")) and self.metric != "none":
            raise InputError("A learned metric sets the kernel's width. Leave gamma out.")
        size = params["cell_rows"] or 1 if solver == "kernel" else params["n_hidden"]
        if not isinstance(size, Integral) or int(size) < (not params.get("direct")):
            raise InputError(f"n_hidden={size!r} must be a whole number above 0.")
        nodes, seed = params.get("nodes"), int(check_random_state(self.random_state).randint(2**31))
        flat = {name: value for name, value in params.items() if name in DEFAULTS}
        flat |= {"solver": solver, "L": size, "seed": seed, "plane_nodes": nodes == "planes"}
        flat |= dict.fromkeys(["plane_loss", "robust_loss"], params.get("loss"))
        flat["complex_inputs"] = self._has_complex_inputs
        if nodes in MAPS and solver != "kernel":
            flat["map"] = nodes
        if nodes in KERNEL_NODES:
            flat["activation"] = params["kernel"]
        return Request(
            Recipe.of(flat),
            self.standardize,
            self._can_add_rows(),
            chooses_cost=is_auto and solver == "ridge",
            one_solve=solver == "kernel" and params["cell_rows"] is None,
            gamma=gamma,
            classes=self._classes(given),
        )

    def _classes(self, given: Arrays) -> Classes | None:
        return None

    def _targets(self, y: np.ndarray, is_first: bool, classes: Any) -> np.ndarray:
        raise NotImplementedError

    def _checked(self, X: Any, y: Any, sample_weight: Any, is_first: bool, classes: Any) -> Arrays:
        if is_first:
            self._has_complex_inputs = self._solver() == "complex" and np.iscomplexobj(X)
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
        """(n_samples, n_classes) probabilities for the rows of `X`, in the order of `classes_`."""
        return self.fitted_.outputs(self._inputs(X))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label for each row of `X`."""
        positions = self.predict_proba(X).argmax(axis=1)
        return self.classes_[positions]

    @available_if(lambda self: self._can_add_rows())
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        classes : array-like of shape (n_classes,), default=None
            Every label that will come. The first call needs it.

        Returns
        -------
        self
        """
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

    def _classes(self, given: Arrays) -> Classes:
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
        return Classes.of(by_class, self.calibrate)


@dataclass(repr=False, eq=False, kw_only=True)
class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> np.ndarray:
        """The numbers for each row of `X`, in the shape that `y` had."""
        return self.fitted_.outputs(self._inputs(X)).reshape(-1, *self._output_shape)

    @available_if(lambda self: self._can_add_rows())
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from more rows. `X`, `y` and `sample_weight` are as for `fit`."""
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

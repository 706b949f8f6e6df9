"""The search as a scikit-learn estimator, on data frames or arrays."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from automl_elm.errors import InputError
from automl_elm.estimators.base import checked_weights
from automl_elm.estimators.conversion import Convertible, splice
from automl_elm.estimators.fitted import NO_WEIGHT
from automl_elm.estimators.parameters import estimator
from automl_elm.onnx import Value
from automl_elm.onnx.serialize import OPSETS
from automl_elm.table.limits import MIN_ROWS
from automl_elm.table.schema import distinct_names
from automl_elm.table.target import class_positions
from automl_elm.tuning import tune

_PARAMETERS = {
    "time": ("float", "The seconds that a fit may take."),
    "trials": ("int", "The number of trials. Without `time`, the search then repeats exactly."),
    "metric": ("str", "What the search optimises. The default suits the task."),
    "family": (
        "str or sequence of str",
        "Only these of 'elm', 'kernel', 'twin', 'robust' and 'pruned'.",
    ),
    "space": ("str", "A built-in search space, or the path of a YAML file."),
    "blend": ("bool", "The winner may be a weighted mean of several models."),
    "stored_rows": ("bool", "Allows the exact kernels, whose files hold the training rows."),
    "max_size": ("str or float", "The largest file, such as '5MB'."),
    "max_latency": ("str or float", "The longest time for one row, such as '1ms'."),
    "types": ("mapping", "From a column's name to its type, where the guess would be wrong."),
    "group": ("str", "A column whose equal values stay on one side of each validation split."),
    "order_by": (
        "str",
        "A column of times. Validation then trains on earlier rows and scores later ones.",
    ),
    "name": ("str", "Logs the trials in MLflow, and registers the winner under this name."),
    "experiment": ("str", "The MLflow experiment. By default MLflow's own settings choose it."),
    "jobs": ("int", "The number of worker processes. The default is one for each core."),
    "random_state": ("int, RandomState or None", "The search's seed."),
}
_ATTRIBUTES = """
model_ : Model
    The winner. Its `content` is the ONNX file, which takes the raw columns.
summary_ : Summary
    The result of `tune`. Its `model_path` is the registered version's address, or empty."""


@dataclass(repr=False, eq=False)
class _Auto(Convertible, BaseEstimator):
    time: float | None = None
    _: KW_ONLY
    trials: int | None = None
    metric: str | None = None
    family: str | Sequence[str] = ()
    space: str = "default"
    blend: bool = True
    stored_rows: bool = False
    max_size: str | float | None = None
    max_latency: str | float | None = None
    types: Mapping[str, str] | None = None
    group: str | None = None
    order_by: str | None = None
    name: str | None = None
    experiment: str | None = None
    jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    _oldest_opset = OPSETS[""]
    _manual = _PARAMETERS, _ATTRIBUTES

    def _search(
        self, frame: pd.DataFrame, y: np.ndarray, title: Any, sample_weight: Any, task: str
    ) -> None:
        options = self.get_params()
        seed = options.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        title = title if isinstance(title, str) else "target"
        target, weight = distinct_names([title, "weight"], reserved=frame.columns)
        options |= {"target": target, "task": task, "seed": int(seed)}
        options |= {n: str(options[n]) for n in ("group", "order_by") if options[n] is not None}
        options["types"] = {
            **{str(column): kind for column, kind in (self.types or {}).items()},
            target: "number" if y.dtype == float else "category",
        }
        if sample_weight is not None:
            frame[weight], options["weight"] = sample_weight, weight
        frame[target] = y
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "model.onnx"
            summary = tune(frame, out=out, track=self.name is not None, **options)
            self.model_ = summary.model
        # The files went with the folder.
        version = summary.model_version
        address = f"models:/{summary.model_name}/{version}" if version else ""
        self.summary_ = replace(summary, model_path=address, report_path=None)

    def _training_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[pd.DataFrame, Any, Any]:
        self.__dict__.pop("model_", None)
        y = validate_data(self, y=y)
        frame = self._frame(X, is_first=True)
        if len(frame) != len(y):
            raise InputError(f"X has {len(frame)} rows and y has {len(y)}. Give one label a row.")
        if len(y) < MIN_ROWS:
            raise InputError(
                f"n_samples={len(y)} is too few to search on. Give {MIN_ROWS} or more."
            )
        weights = None if sample_weight is None else checked_weights(sample_weight, len(y))
        if weights is not None and not weights.any():
            raise InputError(NO_WEIGHT)
        return frame, y, weights

    def _frame(self, X: Any, is_first: bool = False) -> pd.DataFrame:
        """With the training names. As everywhere in scikit-learn, columns count by position."""
        if hasattr(X, "to_pandas"):
            X = X.to_pandas()
        if not isinstance(X, pd.DataFrame):
            cells = np.array(X, object) if isinstance(X, list) else X
            X = check_array(cells, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, skip_check_array=True, reset=is_first)
        if is_first:
            unnamed = (f"x{at}" for at in range(X.shape[1]))
            self._names = distinct_names(map(str, getattr(X, "columns", unnamed)))
        return pd.DataFrame(X).set_axis(self._names, axis=1)

    def _answers(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self.model_.predict(self._frame(X))

    def _spliced(self, inputs: list[Value]) -> dict[str, Value]:
        shapes = inputs[0].graph.inputs
        given = [each.take(at, 1) for each in inputs for at in range(int(shapes[each.name][1][1]))]
        if len(given) != len(self._names):
            raise InputError(f"Declare the {len(self._names)} columns of training as inputs.")
        by_name = dict(zip(self._names, given, strict=True))
        feeds = {
            column.input: by_name[column.name].cast(np.float64 if column.is_number else object)
            for column in self.model_.info.schema.columns
        }
        return splice(self.model_.content, feeds)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = self.trials is None or self.time is not None
        return tags


@estimator
class AutoELMClassifier(ClassifierMixin, _Auto):
    """Runs `automl_elm.tune` for labels, and keeps the winner. Writes nothing without a `name`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search on `X`, a table or an array, for the labels `y`, with a weight for each row."""
        frame, labels, weights = self._training_rows(X, y, sample_weight)
        check_classification_targets(labels)
        self.classes_, positions = np.unique(labels, return_inverse=True)
        if (n_weighed := np.count_nonzero(np.bincount(positions, weights))) < 2:
            raise InputError("y has only one class with any weight. Give at least two classes.")
        words = self.classes_.astype(str)
        given = labels if labels.dtype == bool else words[positions]  # `model_` answers in kind
        self._search(frame, given, getattr(y, "name", None), weights, "classification")
        if len(self.model_.info.classes) < n_weighed:
            del self.model_
            raise InputError(
                "Some labels in y are blank, or differ only in case or padding. Rename them."
            )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Under a metric such as f1, the tuned threshold decides, not the largest probability."""
        codes, answers = pd.factorize(self._answers(X)["prediction"])
        return self.classes_[self._positions_of(list(map(str, answers)))[codes]]

    def _positions_of(self, labels: list[str]) -> np.ndarray:
        """In `classes_`, of labels as the file spells them."""
        keeps_case = self.model_.info.schema.target.keeps_case
        return np.asarray(class_positions(list(self.classes_.astype(str)), labels, keeps_case))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n_samples, n_classes) probabilities for the rows of `X`, in the order of `classes_`."""
        probabilities = self._answers(X).iloc[:, 1:].to_numpy(np.float64) @ self._to_classes()
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _to_classes(self) -> np.ndarray:
        """From the file's order of classes, which leaves out those without weight."""
        return np.eye(len(self.classes_))[self._positions_of(self.model_.info.classes)]

    def _emit(self, inputs: list[Value]) -> tuple[Value, Value]:
        outputs = self._spliced(inputs)
        label = outputs["prediction"].reshape(-1, 1)
        is_chosen = label.op("Equal", self.model_.info.classes, dtype=bool).cast(np.float32)
        positions = (is_chosen @ self._to_classes()).argmax(axis=1)
        return outputs["probabilities"] @ self._to_classes(), positions


@estimator
class AutoELMRegressor(RegressorMixin, _Auto):
    """Runs `automl_elm.tune` for numbers, and keeps the winner. Writes nothing without a `name`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search on `X`, a table or an array, for the numbers `y`, with a weight for each row."""
        frame, values, weights = self._training_rows(X, y, sample_weight)
        values = check_array(values, ensure_2d=False, dtype=np.float64, input_name="y")
        self._search(frame, values, getattr(y, "name", None), weights, "regression")
        self.n_outputs_ = 1
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A number for each row of `X`."""
        return self._answers(X)["prediction"].to_numpy(np.float64, copy=True)

    def predict_interval(self, X: Any) -> np.ndarray:
        """(n, 2): a lower and an upper bound for each row."""
        return self._answers(X)[["lower", "upper"]].to_numpy(np.float64, copy=True)

    def _emit(self, inputs: list[Value]) -> tuple[Value, Value]:
        values = self._spliced(inputs)["prediction"].reshape(-1, 1)
        return values, values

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
from automl_elm.onnx import Value
from automl_elm.onnx.serialize import OPSETS
from automl_elm.table.limits import MIN_ROWS
from automl_elm.table.schema import distinct_names
from automl_elm.table.target import class_positions
from automl_elm.tuning import tune


@dataclass(repr=False, eq=False)
class _Auto(Convertible, BaseEstimator):
    time: float | None = None
    _: KW_ONLY
    trials: int | None = None
    metric: str | None = None
    family: str | Sequence[str] = ()
    space: str = "default"
    blend: bool = True
    stored_rows: bool = True
    max_size: str | float | None = None
    max_latency: str | float | None = None
    types: Mapping[str, str] | None = None
    group: str | None = None
    order_by: str | None = None
    name: str | None = None
    experiment: str = "automl-elm"
    jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    _oldest_opset = OPSETS[""]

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
        options["types"] = {
            **(self.types or {}),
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
        vars(self.summary_)["model"] = self.model_  # where the cached property looks first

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
            self._names = distinct_names(getattr(self, "feature_names_in_", unnamed))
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


@dataclass(repr=False, eq=False)
class AutoELMClassifier(ClassifierMixin, _Auto):
    """Runs `automl_elm.tune` and keeps its winner. Writes nothing unless it is given a `name`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, labels, weights = self._training_rows(X, y, sample_weight)
        check_classification_targets(labels)
        self.classes_, positions = np.unique(labels, return_inverse=True)
        if (n_weighed := np.count_nonzero(np.bincount(positions, weights))) < 2:
            raise InputError("y has only one class with any weight. Give at least two classes.")
        words = self.classes_.astype(str)
        self._search(frame, words[positions], getattr(y, "name", None), weights, "classification")
        info = self.model_.info
        self._positions = class_positions(list(words), info.classes, info.schema.target.keeps_case)
        if len(info.classes) < n_weighed:
            del self.model_
            raise InputError(
                "Some labels in y are blank, or differ only in case or padding. Rename them."
            )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Under a metric such as f1, the tuned threshold decides, not the largest probability."""
        words = self._answers(X)["prediction"].astype(str)
        return self.classes_[self._positions[pd.Index(self.model_.info.classes).get_indexer(words)]]

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self._answers(X).iloc[:, 1:].to_numpy(np.float64) @ self._to_classes()
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _to_classes(self) -> np.ndarray:
        """From the file's order of classes, which leaves out those without weight."""
        return np.eye(len(self.classes_))[self._positions]

    def _emit(self, inputs: list[Value]) -> tuple[Value, Value]:
        outputs = self._spliced(inputs)
        label = outputs["prediction"].reshape(-1, 1)
        is_chosen = label.op("Equal", self.model_.info.classes, dtype=bool).cast(np.float32)
        positions = (is_chosen @ self._to_classes()).argmax(axis=1)
        return outputs["probabilities"] @ self._to_classes(), positions


@dataclass(repr=False, eq=False)
class AutoELMRegressor(RegressorMixin, _Auto):
    """Runs `automl_elm.tune` and keeps its winner. Writes nothing unless it is given a `name`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, values, weights = self._training_rows(X, y, sample_weight)
        values = check_array(values, ensure_2d=False, dtype=np.float64, input_name="y")
        self._search(frame, values, getattr(y, "name", None), weights, "regression")
        self.n_outputs_ = 1
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._answers(X)["prediction"].to_numpy(np.float64, copy=True)

    def predict_interval(self, X: Any) -> np.ndarray:
        """(n, 2): a lower and an upper bound for each row."""
        return self._answers(X)[["lower", "upper"]].to_numpy(np.float64, copy=True)

    def _emit(self, inputs: list[Value]) -> tuple[Value, Value]:
        values = self._spliced(inputs)["prediction"].reshape(-1, 1)
        return values, values

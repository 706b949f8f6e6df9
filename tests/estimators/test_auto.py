import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import automl_elm
from automl_elm import AutoELMClassifier, AutoELMRegressor, InputError
from tests.estimators.data import run_converted, table
from tests.support import PENGUINS

QUICK = {"trials": 1, "jobs": 1, "space": "robust"}
FRAME = pd.read_csv(PENGUINS)
X, SPECIES = FRAME.drop(columns="species"), FRAME["species"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_frame_with_words_and_gaps_leaves_nothing_behind(tmp_path):
    before = X.copy()
    model = pickle.loads(pickle.dumps(AutoELMClassifier(**QUICK).fit(X[::2], SPECIES[::2])))
    assert not list(tmp_path.iterdir()) and X.equals(before)
    assert model.summary_.model is model.model_ and not model.summary_.model_path
    assert model.score(X[1::2], SPECIES[1::2]) > 0.95
    assert_array_equal(model.predict(pl.from_pandas(X)), model.predict(X))
    labels, probabilities = run_converted(model, X.fillna({"sex": ""}))
    assert_array_equal(labels, model.predict(X))
    assert_allclose(probabilities, model.predict_proba(X), atol=1e-5)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(X.iloc[:, 1:])


def test_labels_keep_their_type_and_order_even_without_weight():
    x, names = table(4)
    y = np.array([10, 2, -1, 33])[np.unique(names, return_inverse=True)[1]]
    model = AutoELMClassifier(**QUICK).fit(x, y, sample_weight=y != 2)
    probabilities, kept = model.predict_proba(x), y != 2
    assert model.classes_.tolist() == [-1, 2, 10, 33] and not probabilities[:, 1].any()
    assert model.score(x[kept], y[kept]) > 0.9
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(x))
    assert_array_equal(run_converted(model, x)[0], model.predict(x))


def test_a_regressor_in_a_pipeline_gives_bounds_and_converts():
    x, y = table(0)
    pipeline = make_pipeline(StandardScaler(), AutoELMRegressor(**QUICK)).fit(x, y)
    lower, upper = pipeline[-1].predict_interval(pipeline[0].transform(x)).T
    assert pipeline.score(x, y) > 0.9 and np.mean((lower <= y) & (y <= upper)) > 0.8
    assert_allclose(run_converted(pipeline, x)[0][:, 0], pipeline.predict(x), rtol=1e-6)


@pytest.mark.parametrize(
    "check",
    [
        "check_all_zero_sample_weights_error",
        "check_classifiers_one_label_sample_weights",
        "check_estimators_unfitted",
        "check_no_attributes_set_in_init",
        "check_n_features_in_after_fitting",
        "check_requires_y_none",
        "check_supervised_y_2d",
    ],
)
def test_a_sample_of_the_estimator_checks(check):
    """All of them together would run some hundred searches."""
    getattr(estimator_checks, check)("AutoELMClassifier", AutoELMClassifier(**QUICK))


def test_the_model_takes_an_integer_named_big_endian_frame_and_answers_in_booleans():
    x, names = table(2)
    frame, y = pd.DataFrame(x.astype(">f8"), columns=[7, 0, 1, 2]), names == "oak"
    auto = AutoELMClassifier(types={0: "number"}, **QUICK).fit(frame, y)
    assert auto.predict(frame).dtype == bool and auto.score(x.astype(">f8"), y) > 0.9
    assert auto.model_.predict(frame)["prediction"].tolist() == auto.predict(frame).tolist()
    assert_array_equal(run_converted(auto, x)[0], auto.predict(frame))


@pytest.mark.parametrize("options", [{}, {"stored_rows": True}])
def test_rows_are_stored_only_on_request(options):
    auto = AutoELMRegressor(**QUICK | {"space": "kernel"}, **options).fit(*table(0, 60))
    assert auto.model_.info.stores_rows == bool(options)
    assert automl_elm.from_params(auto.summary_.params, "regression").metric == "full"


def test_a_name_registers_the_winner():
    model = AutoELMClassifier(name="birds", **QUICK).fit(X, SPECIES)
    registered = automl_elm.load(model.summary_.model_path)
    assert (model.summary_.model_path, model.summary_.report_path) == ("models:/birds/1", None)
    assert registered.info.target == "species"
    assert_array_equal(registered.predict(X)["prediction"], model.predict(X))


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X[:3], SPECIES[:3], "too few"),
        (X, SPECIES[1:], "one label a row"),
        (X[:20], SPECIES[:20], "only one class"),
        (X[:30], ["a", "a ", "b"] * 10, "differ only in case or padding"),
    ],
)
def test_bad_input_gets_a_clear_error(x, y, message):
    with pytest.raises(InputError, match=message):
        AutoELMClassifier(**QUICK).fit(x, y)

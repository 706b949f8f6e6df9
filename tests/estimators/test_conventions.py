"""Scikit-learn's own checks, and its tools."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import automl_elm
from automl_elm import ELMClassifier, ELMRegressor, InputError, KernelELMClassifier, preset
from tests.estimators.data import outputs, run_converted, table

FAMILIES = [
    f"{family}ELM{role}"
    for family in ("", "Grown", "Kernel", "Twin", "Robust", "Pruned")
    for role in ("Classifier", "Regressor")
] + ["LogisticELMClassifier"]


@pytest.mark.parametrize("name", FAMILIES)
def test_passes_the_estimator_checks(name):
    results = check_estimator(getattr(automl_elm, name)(), on_fail=None, on_skip=None)
    assert len(results) > 45
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("name", [*FAMILIES, "AutoELMClassifier", "AutoELMRegressor"])
def test_the_docstring_lists_exactly_the_parameters(name):
    kind = getattr(automl_elm, name)
    section = inspect.getdoc(kind).split("Parameters\n")[1].split("Attributes\n")[0]
    assert sorted(re.findall(r"^(\w+) : ", section, re.MULTILINE)) == list(kind().get_params())


@pytest.mark.parametrize("options", [None, {"zipmap": False}])
def test_a_pipeline_on_a_frame_converts(options):
    x, y = table(4)
    frame = pd.DataFrame(x, columns=list("abcd")).assign(e=np.where(x[:, 0] > 1, "high", "low"))
    frame = frame.astype(dict.fromkeys("abcd", np.float32))
    columns = make_column_transformer((StandardScaler(), list("abcd")), (OneHotEncoder(), ["e"]))
    pipeline = make_pipeline(columns, preset("TELM", n_hidden=30, random_state=0)).fit(frame, y)
    labels, probabilities = run_converted(pipeline, frame, options=options)
    assert_array_equal(labels, pipeline.predict(frame))
    assert_allclose(probabilities, pipeline.predict_proba(frame), atol=1e-4)


def test_a_grid_search_picks_the_better_value_and_converts():
    x, y = table(0)
    pipeline = make_pipeline(StandardScaler(), ELMRegressor(30, random_state=0))
    search = GridSearchCV(pipeline, {"elmregressor__C": [1e-5, 10]}, cv=3).fit(x, y)
    assert search.best_params_ == {"elmregressor__C": 10}
    assert_allclose(run_converted(search, x)[0][:, 0], search.predict(x), rtol=1e-6)


@pytest.mark.parametrize("opset", [11, 13, 18, 22])
@pytest.mark.parametrize("labels", [[7, -2], [False, True], ["é", "a b"]])
def test_converts_at_any_opset_with_any_labels(opset, labels):
    x, y = table(2, 40)
    model = KernelELMClassifier(kernel="laplace").fit(x, np.where(y == "oak", *labels))
    got, probabilities = run_converted(model, x, target_opset=opset)
    assert_array_equal(got, model.predict(x))
    assert_allclose(probabilities, outputs(model, x), atol=1e-6)


def test_an_opset_that_is_too_old_is_refused():
    x, y = table(2, 40)
    with pytest.raises(InputError, match="Give 11 or more"):
        run_converted(ELMClassifier(5).fit(x, y), x, target_opset=9)


def test_a_model_that_float32_would_change_converts_in_float64():
    x = np.linspace(0, 1, 200, dtype=np.float32)[:, None]
    model = ELMRegressor(60, C=np.inf, random_state=0).fit(x, np.sign(x[:, 0] - 0.5))
    assert np.abs(model.fitted_.model.beta).max() > 1e5
    assert_allclose(run_converted(model, x)[0][:, 0], model.predict(x), atol=1e-4)


def test_several_outputs_convert():
    x, y = table(0)
    model = ELMRegressor(30, random_state=0).fit(x, np.c_[y, -y / 100])
    assert_allclose(run_converted(model, x)[0], model.predict(x), rtol=1e-9)

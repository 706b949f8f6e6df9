"""What every preset promises."""

import pickle
import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from automl_elm import InputError, preset
from automl_elm.elm.presets import PRESETS
from tests.estimators.data import outputs, run_converted, table

pytestmark = pytest.mark.filterwarnings("error")

CASES = [
    (name, kind)
    for name, found in PRESETS.items()
    for kind in ((2, 4, 0) if "regression" in found.tasks else (2, 4))
]
N_TRAIN = 80


def unfitted(name, kind, **params):
    return preset(name, "classification" if kind else "regression", **{"random_state": 0, **params})


@cache
def fitted(name, kind):
    x, y = table(kind)
    return unfitted(name, kind).fit(x[:N_TRAIN], y[:N_TRAIN]), x[N_TRAIN:], y[N_TRAIN:]


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_learns_with_its_defaults(name, kind):
    model, x, y = fitted(name, kind)
    assert model.score(x, y) > (0.65 if name in ("ELM", "EELM") else 0.8)  # no penalty; one line
    if kind:
        probabilities = model.predict_proba(x)
        assert_allclose(probabilities.sum(axis=1), 1)
        assert -np.log(probabilities[y[:, None] == model.classes_]).mean() < 0.5 * np.log(kind)


@pytest.mark.parametrize(("name", "kind"), [case for case in CASES if case[1] != 4])
def test_repeats_with_a_seed_in_any_order_of_rows_and_after_a_pickle(name, kind):
    (model, new, _), (x, y) = fitted(name, kind), table(kind)
    again = unfitted(name, kind).fit(x[N_TRAIN - 1 :: -1], y[N_TRAIN - 1 :: -1])
    assert_allclose(outputs(pickle.loads(pickle.dumps(again)), new), outputs(model, new), atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "kind"), CASES)
def test_equals_its_onnx_form(name, kind, dtype):
    model = fitted(name, kind)[0]
    x = table(kind)[0].astype(dtype)
    *labels, got = run_converted(model, x)
    wanted, unit = outputs(model, x).reshape(len(x), -1), 1 if kind else table(0)[1].std()
    assert got.dtype == dtype
    assert_allclose(got, wanted, rtol=0, atol=unit * (1e-4 if dtype == np.float32 else 1e-6))
    if kind:
        assert_array_equal(labels[0], model.predict(x))


def degenerate_tables(kind):
    x, y = table(kind, 24)
    yield "constant inputs", np.ones_like(x), y
    yield "constant and repeated columns", np.c_[x, x, np.full(24, 7.0)], y
    yield "two distinct rows", x[np.arange(24) % 2], y
    yield "a row for each target", x[:2], np.unique(y)[:2]
    yield "huge and tiny numbers", x * [1e300, 1e-300, 1, 1], y
    yield "more columns than rows", np.random.default_rng(0).normal(size=(8, 30)), y[:8]
    yield "a single odd target", x, np.where(np.arange(24), y[0], y[y != y[0]][0])
    if not kind:
        yield "a constant target", x, np.full(24, 3.0)


@pytest.mark.parametrize(("name", "kind"), [case for case in CASES if case[1] != 4])
def test_survives_degenerate_data(name, kind):
    warnings.filterwarnings("ignore", "Most targets are")  # as a robust fit rightly says
    for case, x, y in degenerate_tables(kind):
        model = unfitted(name, kind, **({} if name == "KELM" else {"n_hidden": 12})).fit(x, y)
        assert np.isfinite(outputs(model, np.r_[x, np.full_like(x[:1], -1e308)])).all(), case


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["LSTSMV"], "Did you mean 'LSTSVM'"),
        (["telm"], "Did you mean 'TELM'"),
        (["PSO-TELM"], "space='pso-telm'"),
        (["WELM", "regression"], "no form for regression"),
        (["ELM", "regresion"], "Did you mean 'regression'"),
    ],
)
def test_a_wrong_name_says_what_to_ask_for(arguments, message):
    with pytest.raises(InputError, match=message):
        preset(*arguments)

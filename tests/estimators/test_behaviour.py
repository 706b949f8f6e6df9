"""Weights, streams, special inputs and refusals."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from automl_elm import (
    ELMClassifier,
    ELMRegressor,
    GrownELMRegressor,
    InputError,
    KernelELMClassifier,
    KernelELMRegressor,
    PrunedELMRegressor,
    RobustELMRegressor,
    TwinELMClassifier,
    TwinELMRegressor,
    preset,
)
from automl_elm.estimators.base import WARM_UP_ROWS
from tests.elm.problems import ridge
from tests.estimators.data import outputs, run_converted, table

LEAST_SQUARES = ["ELM", "RELM", "RVFL", "OS-ELM", "KELM", "RKELM", "LSTELM", "LSTSVM"]
EVERY_FAMILY = ["RELM", "KELM", "TELM", "RBELM", "OP-ELM"]


def stream(model, x, y, cuts):
    options = {"classes": np.unique(y)} if y.dtype.kind == "U" else {}
    for part in np.split(np.arange(len(x)), cuts):
        model.partial_fit(x[part], y[part], **options)
    return model


@pytest.mark.parametrize("kind", [0, 4])
@pytest.mark.parametrize("name", LEAST_SQUARES)
def test_partial_fit_equals_a_batch_fit(name, kind):
    x, y = table(kind, 90)
    model = preset(name, "classification" if kind else "regression", random_state=0)
    streamed = stream(clone(model), x, y, [1, 2, 40])
    assert_allclose(outputs(streamed, x), outputs(model.fit(x, y), x), atol=1e-9)


@pytest.mark.parametrize("name", ["ELM", "OS-ELM", "RKELM", "LSTELM"])
def test_a_long_stream_keeps_no_rows_and_is_ridge_on_all_of_them(name):
    x, y = table(0, WARM_UP_ROWS + 3000)
    y[WARM_UP_ROWS:] += 30
    model = preset(name, "regression", n_hidden=15, random_state=0)
    fitted = stream(model, x, y, [6000, WARM_UP_ROWS, WARM_UP_ROWS + 1]).fitted_
    h, cost = fitted.model.layer(fitted.scaling(x)), model.C_ * (2 if name == "LSTELM" else 1)
    beta = ridge(h, (y[:, None] - fitted.targets.centre) / fitted.targets.unit, cost)
    assert_allclose(model.scores(x), h @ beta, atol=1e-3)
    assert len(pickle.dumps(model)) < 20_000


@pytest.mark.parametrize("name", ["ELM", "OS-ELM", "LSTELM", "KELM"])
def test_a_class_can_first_come_late_in_a_stream(name):
    x, y = table(4, 150 if name == "KELM" else 14_000)
    order, model = np.argsort(y == "elm", kind="stable"), preset(name, random_state=0)
    assert stream(model, x[order], y[order], [len(x) * 3 // 4]).score(x, y) > 0.9


def test_an_exact_kernel_goes_on_from_fit():
    x, y = table(0)
    continued = KernelELMRegressor().fit(x[:50], y[:50]).partial_fit(x[50:], y[50:])
    assert_allclose(continued.predict(x), KernelELMRegressor().fit(x, y).predict(x))


def test_iterative_forms_have_no_partial_fit():
    assert not any(hasattr(preset(name), "partial_fit") for name in ("TELM", "RBELM", "OP-ELM"))


@pytest.mark.parametrize("name", EVERY_FAMILY)
def test_a_class_weight_moves_predictions_towards_that_class(name):
    x, y = table(2, 200)
    x = x[:, 2:]  # these say nothing of the class
    plain, leaning = (
        np.mean(preset(name, class_weight=weights, random_state=0).fit(x, y).predict(x) == "elm")
        for weights in (None, {"elm": 10})
    )
    assert leaning > max(plain, 0.85)


def test_welm_has_the_scores_of_balanced_sample_weights():
    x, y = table(4)
    y = y == "oak"
    welm, relm = (preset(name, C=1.0, random_state=0) for name in ("WELM", "RELM"))
    relm.fit(x, y, compute_sample_weight("balanced", y))
    assert_allclose(welm.fit(x, y).scores(x), relm.scores(x), atol=1e-9)


@pytest.mark.parametrize("name", EVERY_FAMILY)
def test_several_outputs_on_different_scales(name):
    x, y = table(0)
    both = np.c_[y, 1e-6 * x[:, 3]]
    assert preset(name, "regression", random_state=0).fit(x, both).score(x, both) > 0.9


def test_gamma_means_what_it_does_in_scikit_learn():
    x, y = table(0)
    x = x[:, [0, 3]]
    model = KernelELMRegressor(C=4, gamma=0.05, standardize=False).fit(x, y)
    kernel = np.exp(-0.05 * np.square(x[:, None] - x).sum(axis=2)) + 1
    peer = KernelRidge(1 / 4, kernel="precomputed").fit(kernel, y - y.mean())
    assert_allclose(model.predict(x), peer.predict(kernel) + y.mean())


@pytest.mark.parametrize("kind", [0, 2])
@pytest.mark.parametrize("unit", [1e-9, 1e9, 1e15])
def test_the_automatic_cost_does_not_depend_on_the_unit_of_the_weights(kind, unit):
    (x, y), weights = table(kind), np.random.default_rng(0).uniform(1, 5, 160)
    scaled = np.round(weights * unit) if unit > 1 else weights * unit
    model = (ELMClassifier if kind else ELMRegressor)(random_state=0)
    wanted, got = (outputs(model.fit(x, y, each), x) for each in (weights, scaled))
    assert_allclose(got, wanted, rtol=1e-4, atol=1e-6)


def test_the_automatic_cost_stands_counts_of_nearly_a_million():
    x = np.linspace(0, 1, 5000)[:, None]
    model = ELMRegressor(random_state=0).fit(x, x[:, 0], np.full(5000, 900_000))
    assert model.score(x, x[:, 0]) > 0.999


@pytest.mark.parametrize("name", EVERY_FAMILY)
def test_big_endian_arrays_and_boolean_labels(name):
    x, y = table(2, 60)
    model, y = preset(name, random_state=0), y == "oak"
    wanted = model.fit(x, y).predict_proba(x)
    model.fit(x.astype(">f8"), y, np.ones(60, ">i4"))
    assert_array_equal(model.predict_proba(x.astype(">f8")), wanted)
    assert model.predict(x).dtype == bool and model.score(x, y) > 0.9


@pytest.mark.parametrize(
    "model",
    [KernelELMRegressor(metric="diagonal", C=1), ELMRegressor(metric="full"), GrownELMRegressor()],
    ids=str,
)
def test_a_learned_layer_ignores_useless_inputs(model):
    x = np.random.default_rng(0).normal(size=(900, 15))
    y, model = np.sin(2 * x[:, 0]) + np.abs(x[:, 1]), clone(model).set_params(random_state=0)
    plain = KernelELMRegressor().fit(x[:600], y[:600]).score(x[600:], y[600:])
    assert model.fit(x[:600], y[:600]).score(x[600:], y[600:]) > plain + 0.3


@pytest.mark.parametrize("centres", ["rows", "synthetic"])
def test_only_rows_as_centres_leave_rows_in_a_pickle(centres):
    x, y = table(2)
    model = KernelELMClassifier(centres=centres, random_state=0).fit(x, y)
    content, rows = pickle.dumps(model), [*x, *model.fitted_.scaling(x)]
    assert any(row.tobytes() in content for row in rows) == (centres == "rows")
    assert model.score(x, y) > 0.95


def test_direct_links_on_a_wide_table_need_no_sums():
    x = np.random.default_rng(0).normal(size=(40, 20_000))
    model = ELMRegressor(5, direct=True, random_state=0).fit(x[:30], x[:30, 0])
    assert len(pickle.dumps(model.partial_fit(x[30:], x[30:, 0]))) < 3 * x.nbytes
    assert np.isfinite(model.predict(x)).all()


def test_the_automatic_cost_is_lower_for_noise():
    x, y = table(0)
    noise = np.random.default_rng(5).normal(size=len(y))
    for_signal, for_noise = (ELMRegressor(random_state=0).fit(x, t).C_ for t in (y, noise))
    assert for_signal > 100 * for_noise


@pytest.mark.parametrize("name", EVERY_FAMILY)
def test_probabilities_are_not_overconfident_on_noise(name):
    x, y = table(2, 300)
    model = preset(name, random_state=0).fit(x[:150, 2:], y[:150])
    assert np.abs(model.predict_proba(x[150:, 2:]) - 0.5).mean() < 0.1


@pytest.mark.parametrize("name", ["TWSVM", "KELM", "RELM"])
def test_without_calibration_the_published_rule_decides(name):
    x, y = table(4)
    model = preset(name, calibrate=False, random_state=0).fit(x[:80], y[:80])
    assert_array_equal(model.predict(x), model.classes_[model.scores(x).argmax(axis=1)])
    assert_allclose(run_converted(model, x)[1], model.predict_proba(x), atol=1e-6)


@pytest.mark.parametrize("name", EVERY_FAMILY)
def test_large_fits_in_float32_on_two_threads_learn_and_convert(name):
    x, y = table(2, 3000)
    with threadpool_limits(2):
        model = preset(name, random_state=0, **({} if name == "KELM" else {"n_hidden": 30}))
        assert model.fit(x[:2600], y[:2600]).score(x, y) > 0.97
    new = x[2500:].astype(np.float32)
    assert_allclose(run_converted(model, new)[1], model.predict_proba(new), atol=1e-4)


def test_a_tall_elm_fit_makes_no_copy_of_the_inputs():
    x = np.random.default_rng(0).standard_normal((30_000, 200), np.float32)
    tracemalloc.start()
    ELMRegressor(20, C=1).fit(x, x[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * x.nbytes


def test_the_complex_elm_takes_complex_inputs():
    random = np.random.default_rng(0)
    symbols = random.integers(4, size=300)
    noise = random.normal(0, 0.2, (300, 2)) + 1j * random.normal(0, 0.2, (300, 2))
    z = (1j**symbols)[:, None] * [1, 0.5 - 0.3j] + noise
    model = preset("C-ELM", random_state=0).fit(z[:150], symbols[:150])
    assert model.score(z[150:], symbols[150:]) > 0.95
    assert_array_equal(run_converted(model, np.c_[z.real, z.imag])[0], model.predict(z))


def test_unlabelled_rows_help_the_laplacian_form():
    x, y = make_moons(300, noise=0.06, random_state=0)
    few = np.where(np.arange(300) < 8, y, -1)
    model = preset("Lap-TPMELM", scale=3, smoothness=100, C=1e3, random_state=0)
    alone = clone(model).fit(x[:8], y[:8]).score(x, y)
    assert model.fit(x, few).classes_.tolist() == [0, 1]
    assert model.score(x, y) > max(alone + 0.05, 0.95)


def test_the_robust_form_ignores_outliers():
    x, y = table(0, 400)
    spoiled = y + 2000 * (np.arange(400) % 7 == 0)
    assert RobustELMRegressor(40, loss="bisquare", random_state=0).fit(x, spoiled).score(x, y) > 0.8
    assert ELMRegressor(40, random_state=0).fit(x, spoiled).score(x, y) < 0


def test_few_chosen_nodes_beat_as_many_random_ones():
    x, y = table(0, 400)
    pruned, plain = (
        kind(4, random_state=0).fit(x, y) for kind in (PrunedELMRegressor, ELMRegressor)
    )
    assert pruned.n_hidden_ <= 4 and pruned.score(x, y) > plain.score(x, y) + 0.05


@pytest.mark.parametrize("name", ["TELM", "ULTELMC", "FRTELM", "RCTSVM", "RBELM"])
def test_a_solver_that_does_not_converge_says_so(name):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        preset(name, n_hidden=10, max_iter=1, tol=1e-12, random_state=0).fit(*table(2))


def test_a_kernel_too_large_for_memory_is_refused_at_once():
    x = np.arange(2e6)[:, None]
    with pytest.raises(InputError, match=r"GB of memory.*Set n_hidden"):
        KernelELMRegressor().fit(x, x[:, 0])


X, Y = table(2, 20)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (ELMClassifier(), (X * np.nan, Y), "NaN"),
        (ELMClassifier(), (X[:, 0], Y), "2D array"),
        (ELMClassifier(), (X, Y[1:]), "inconsistent numbers"),
        (ELMClassifier(), (X, np.ones(20)), "only one class"),
        (ELMClassifier(), (X, Y, -np.ones(20)), "none below 0"),
        (ELMClassifier(), (X, Y, np.zeros(20)), "weight of zero"),
        (ELMClassifier(0), (X, Y), "n_hidden=0"),
        (ELMClassifier(10**6), (X, Y), "Lower n_hidden"),
        (ELMClassifier(C=-1), (X, Y), "C=-1 must be"),
        (ELMClassifier(activation="tahn"), (X, Y), "Did you mean 'tanh'"),
        (KernelELMRegressor(kernel="laplacian"), (X, X), "Did you mean 'laplace'"),
        (KernelELMRegressor(gamma=0), (X, X), "gamma=0"),
        (KernelELMRegressor(gamma=1, metric="full"), (X, X), "Leave gamma out"),
        (KernelELMRegressor(cell_rows=0), (X, X), "cell_rows=0"),
        (KernelELMRegressor(centres="synthetc"), (X, X), "Did you mean 'synthetic'"),
        (GrownELMRegressor(depth=0), (X, X), "depth=0"),
        (TwinELMClassifier(nu=1.5), (X, Y), "between 0 and 1"),
        (TwinELMRegressor(loss="capped"), (X, X), "'hinge'"),
        (PrunedELMRegressor(selection="chi2"), (X, X), "is for classes"),
    ],
)
def test_bad_input_gets_a_clear_error(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)


def test_a_stream_refuses_a_class_that_it_was_not_told_of():
    model = ELMClassifier().partial_fit(X, Y, classes=["oak", "elm"])
    with pytest.raises(InputError, match="not among"):
        model.partial_fit(X[:1], ["yew"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_robust_fit_that_takes_all_but_the_zeros_for_outliers_warns(recwarn):
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 3))
    RobustELMRegressor(30, random_state=0).fit(x, np.maximum(x[:, 0] - 0.2, 0))
    assert not [each for each in recwarn if each.category is UserWarning]
    claims = random.gamma(2, 500, 600) * (random.random(600) < 0.15)
    with pytest.warns(UserWarning, match="Most targets are 0"):
        RobustELMRegressor(30, random_state=0).fit(x, claims)

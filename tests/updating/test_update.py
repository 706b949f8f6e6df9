import json
from pathlib import Path

import mlflow
import numpy as np
import onnx
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge

import automl_elm
from automl_elm.cli import main
from automl_elm.elm import methods
from automl_elm.elm.job import Rows
from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.linalg.gram import Gram
from automl_elm.elm.network import Network
from automl_elm.elm.recipe import DEFAULTS
from automl_elm.elm.solvers.online import can_update, fit_online
from automl_elm.elm.solvers.ridge import RidgeSums
from automl_elm.registry.registration import register
from automl_elm.runtime.model import Model
from automl_elm.tracking.location import Store
from automl_elm.updating.state import StoredNodes
from tests.updating.models import SMALL, Trained, table, updated


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def assert_has_weights(content, layer, beta):
    tensors = {
        t.name: onnx.numpy_helper.to_array(t)
        for t in onnx.load_from_string(content).graph.initializer
    }
    beta = Network.of(layer, beta).beta
    np.testing.assert_allclose(tensors["online/weights"], beta[layer.bias :], rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(tensors["online/intercept"], beta[0] * layer.bias, atol=1e-7)


def run(*arguments):
    return CliRunner().invoke(main, ["update", *arguments])


@pytest.mark.parametrize(
    ("changes", "n_classes", "weighted"),
    [
        ({}, 0, False),
        ({"activation": "relu", "direct": True}, 2, True),
        ({"activation": "sine", "bias": False}, 3, False),
        ({"map": "rbf"}, 0, True),
        ({"map": "nystrom", "activation": "gaussian", "direct": True}, 3, False),
    ],
)
def test_the_weights_equal_a_refit_on_all_rows(changes, n_classes, weighted):
    parts = [table(n, seed, n_classes) for seed, n in enumerate([200, 1, 2500, 40])]
    trained = Trained(parts[0], SMALL.changed(**changes), weighted)
    content = trained.content
    for part in parts[1:]:
        content = updated(content, part)
    assert_has_weights(content, *trained.refit(pd.concat(parts)))
    onnx.checker.check_model(content, full_check=True)


@pytest.mark.parametrize("C", [1.0, 1e7])
def test_float32_columns_give_the_exact_fit_however_small_the_penalty(C):
    random = np.random.default_rng(0)
    x, w = random.normal(size=(3_000, 2)), random.normal(size=(2, 60))
    hidden, y = np.tanh(x @ w / 3).astype(np.float32), np.sin(x[:, :1] * x[:, 1:])
    sums = RidgeSums(Layer(StoredNodes(60, None), bias=False), Gram.empty(60, 1), C)
    for part in np.array_split(np.arange(3_000), 3):
        sums = sums.plus(Rows(hidden[part], y[part]))
    exact = Ridge(alpha=1 / C, fit_intercept=False, solver="svd").fit(hidden.astype(float), y)
    np.testing.assert_allclose(
        hidden @ sums.model().beta[:, 0], exact.predict(hidden).ravel(), atol=5e-3
    )


def variations():
    """Each field of a recipe, changed from its default."""
    words = {"solver": "robust", "map": "rbf", "activation": "sine", "metric": "diagonal"}
    for name, value in DEFAULTS.items():
        if not isinstance(value, str):
            yield name, not value if isinstance(value, bool) else value + 3
    yield from words.items()


def test_a_recipe_that_can_be_updated_is_fitted_as_the_search_scored_it():
    x = np.random.default_rng(0).normal(size=(80, 3))
    rows, refused = Rows(x, np.sin(x[:, :1]), np.ones(80)), set()
    for name, value in variations():
        recipe = SMALL.changed(**{name: value})
        if can_update(recipe):
            online, scored = (fit(recipe, rows).scores(x) for fit in (fit_online, methods.fit))
            np.testing.assert_allclose(online, scored, atol=1e-4, err_msg=name)
        else:
            refused.add(name)
    assert refused >= {"solver", "level_means", "steps", "metric"}


def test_forgetting_equals_a_refit_with_faded_weights():
    parts = [table(100, seed) for seed in range(3)]
    trained = Trained(parts[0])
    content = updated(updated(trained.content, parts[1], 0.5), parts[2], 0.2)
    assert_has_weights(content, *trained.refit(pd.concat(parts), np.repeat([0.4, 0.8, 1], 100)))


@pytest.mark.parametrize(
    ("changes", "n_classes", "weighted"),
    [
        ({"activation": "relu", "direct": True, "L": 100}, 0, True),
        ({"activation": "sine", "bias": False}, 3, False),
        (
            {"map": "nystrom", "centres": "synthetic", "activation": "gaussian", "direct": True},
            0,
            False,
        ),
    ],
)
def test_synthetic_sums_learn_nearly_as_exact_ones(changes, n_classes, weighted):
    first, later, errors = table(100, 0, n_classes), table(2000, 9, n_classes), []
    for exact in True, False:
        content = start = Trained(first, SMALL.changed(**changes), weighted, exact).content
        for seed, n_rows in enumerate([10, 300, 300, 300], 1):
            content = updated(content, table(n_rows, seed, n_classes), 0.1)
        metric = Model(start).info.metric
        errors.append([Model(each).evaluate(later).metrics[metric] for each in (start, content)])
        onnx.checker.check_model(content, full_check=True)
    (before, best), (same, after) = errors
    assert same == pytest.approx(before) and after - best < 0.35 * (before - best)


def test_small_updates_follow_a_shift_in_the_target():
    content, later = Trained(table(100, 0), exact=False).content, table(500, 99)
    for seed in range(1, 21):
        content = updated(content, table(8, seed).eval("y = y + 100"), 0.2)
    assert (Model(content).predict(later)["prediction"] - later["y"]).mean() == pytest.approx(
        100, 0.15
    )


def test_a_wild_target_is_left_out_of_an_update():
    Path("m.onnx").write_bytes(Trained(table(100, 0)).content)
    new = table(200, 1)
    new.loc[7, "y"] = 1e12
    done = automl_elm.update("m.onnx", new)
    assert done.rows_added == 199
    assert Model(done.model_path).evaluate(table(200, 2)).metrics["rmse"] < 50


def test_a_file_with_exact_sums_that_claimed_to_hold_no_rows_is_corrected():
    old, notices = Path(__file__).parents[1] / "formats/v2", []
    rows = pd.read_csv(old / "data.csv")[:1].assign(b=0.25)
    done = automl_elm.update(old / "numbers.onnx", rows, notify=notices.append)
    assert Model(done.model_path).info.stores_rows and "stores_rows: true" in notices[0]


def test_the_command_registers_a_challenger():
    old, new = table(40, 0), table(600, 1)
    trained = Trained(old)
    register(trained.content, "prices")
    new.to_csv("new.csv", index=False)
    Path("prices-v2.onnx").write_text("someone's file")

    result = run("models:/prices@champion", "new.csv", "--json")

    done = json.loads(result.stdout)
    assert (done["model_version"], done["rows_added"], done["n_rows"]) == (2, 600, 640)
    assert done["score_before"] == Model(trained.content).evaluate(new).metrics["rmse"]
    assert Path("prices-v2.onnx").read_text() == "someone's file"
    challenger = automl_elm.load("models:/prices@challenger")
    assert challenger.content == Path(done["model_path"]).read_bytes()
    assert automl_elm.load("models:/prices@champion").content == trained.content
    assert_has_weights(challenger.content, *trained.refit(pd.concat([old, new])))
    assert (challenger.info.score, challenger.info.update["tuned_score"]) == (None, 0.5)
    assert challenger.evaluate(new).trained_share == 1
    tags = mlflow.MlflowClient(Store.current().uri).get_model_version("prices", "2").tags
    assert tags["updated_from"] == "models:/prices/1"

    again = run(done["model_path"], "new.csv")
    assert (again.exit_code, "from update 1" in again.stderr) == (2, True)
    table(5, 2).to_csv("newer.csv", index=False)
    assert "Registered prices version 3" in run(done["model_path"], "newer.csv").stdout
    for refused in "new.csv", "newer.csv":
        assert "count twice" in run("prices-v3.onnx", refused).stderr


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_tuned_model_learns_from_an_update(n_classes):
    old, new, later = (table(n, seed, n_classes) for seed, n in enumerate([80, 3000, 2000]))
    options = {"target": "y", "weight": "w", "trials": 1, "jobs": 1, "name": "prices"}
    tuned = automl_elm.tune(old, updatable=True, out="first.onnx", **options)
    notices = []

    done = automl_elm.update("first.onnx", new, out="second.onnx", notify=notices.append)

    assert (done.model_name, done.model_version, notices) == ("prices", 2, [])
    before, after = (Model(f).evaluate(later).metrics for f in ("first.onnx", "second.onnx"))
    assert after[tuned.metric] < 0.9 * before[tuned.metric]
    with pytest.raises(automl_elm.InputError, match="from `tune`"):
        automl_elm.update("second.onnx", old)
    automl_elm.update("second.onnx", new[::-2], notify=notices.append)
    assert "count twice" in notices[0]


def changed_state(content, change):
    model = onnx.load_from_string(content)
    change(model.training_info[0].algorithm)
    return model.SerializeToString()


@pytest.fixture(scope="module")
def files():
    old, new = table(100, 0, 2), table(20, 1, 2)
    trained = Trained(old)
    tables = {
        "old.csv": old,
        "new.csv": new,
        "grown.csv": pd.concat([old, new.assign(colour="pink")]),
        "three.csv": table(50, 1, 3),
        "unlabelled.csv": new.drop(columns="y"),
        "header.csv": new[:0],
        "four.csv": new[:4],
        "huge.csv": table(20, 1).assign(y=1e300, w=1e100),
    }
    return {name: frame.to_csv(index=False).encode() for name, frame in tables.items()} | {
        "m.onnx": trained.content,
        "numbers.onnx": Trained(table(100, 0), weighted=True).content,
        "plain.onnx": trained.plain,
        "private.onnx": Trained(old, exact=False).content,
        "later.onnx": changed_state(trained.content, lambda state: setattr(state, "name", "2")),
        "cut.onnx": changed_state(trained.content, lambda state: state.initializer.pop(0)),
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("m.onnx old.csv", "these rows are already in m.onnx, from `tune`"),
        ("m.onnx grown.csv", "the first 100 rows are already in"),
        ("m.onnx three.csv", "new class"),
        ("m.onnx unlabelled.csv", "'y'"),
        ("m.onnx header.csv", "no row"),
        ("m.onnx absent.csv", "absent.csv"),
        ("numbers.onnx huge.csv", "overflows"),
        ("private.onnx four.csv", "only 4 of the 5 rows"),
        ("plain.onnx new.csv", "--updatable"),
        ("later.onnx new.csv", "does not know"),
        ("cut.onnx new.csv", "damaged"),
        ("m.onnx new.csv --out m.onnx", "is an input"),
        ("m.onnx new.csv --out new.csv", "is an input"),
        ("m.onnx new.csv --out absent/m.onnx", "Cannot write"),
        ("m.onnx new.csv --forget 1", "--forget"),
        ("m.onnx new.csv --forget nan", "--forget"),
        ("m.onnx new.csv --name a@b", "--name"),
    ],
)
def test_a_refusal_leaves_nothing_behind(files, arguments, words):
    for name, content in files.items():
        Path(name).write_bytes(content)
    result = run(*arguments.split())
    assert result.exit_code == 2, result.output
    assert words in result.stderr
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files


def test_the_same_rows_with_new_weights_are_new():
    first = table(40, 0)
    Path("m.onnx").write_bytes(Trained(first, weighted=True).content)
    second = first.assign(w=np.roll(first["w"], 1))
    third = second.assign(w=second["w"].to_numpy()[::-1])
    model = "m.onnx"
    for rows in second, third:
        model = automl_elm.update(model, rows).model_path
    for rows, step in (
        (first, "`tune`"),
        (first.drop(columns="w"), "`tune`"),
        (second, "update 1"),
        (pd.concat([third, table(5, 1)]), "update 2"),
    ):
        with pytest.raises(automl_elm.InputError, match=f"already in .* from {step}"):
            automl_elm.update(model, rows)

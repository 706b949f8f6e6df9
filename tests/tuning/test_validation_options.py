"""Whole searches on tables where careless validation would give a wrong score or model."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import automl_elm
from tests.support import run
from tests.tracking.stores import client


@pytest.fixture
def random():
    return np.random.default_rng(0)


def tune(table, *words):
    pd.DataFrame(table).to_csv("table.csv", index=False)
    result = run("tune", "table.csv", "--trials", 3, "--jobs", 1, "--json", *words)
    summary = json.loads(result.stdout)
    return summary["score"], automl_elm.load(summary["model_path"])


def twins(random, noise):
    """Each of 150 patients has a random label and four rows that are alike."""
    patient = np.repeat(np.arange(150), 4)
    x = random.normal(size=(150, 4))[patient] + noise * random.normal(size=(600, 4))
    return patient, dict(zip("abcd", x.T, strict=True)) | {
        "y": random.choice(["p", "q"], 150)[patient]
    }


def test_a_group_is_never_on_both_sides(random):
    patient, table = twins(random, noise=0.001)
    options = "--family", "kernel", "--metric", "accuracy"
    assert tune(table, *options)[0] > 0.8
    score, model = tune({"patient": patient} | table, "--group", "patient", *options)
    assert score < 0.62 and "patient" not in model.info.schema.input_of


def test_duplicate_rows_do_not_inflate_the_score(random):
    assert tune(twins(random, noise=0)[1], "--family", "kernel", "--metric", "accuracy")[0] < 0.62


def test_later_rows_are_predicted_from_earlier_ones(random):
    """A random walk is easy to fill in, and cannot be foretold."""
    days = random.permutation(400)
    walk = random.normal(size=400).cumsum() + np.arange(400) / 2
    table = {"day": np.datetime64("2020-01-01") + days, "y": walk[days]}
    assert tune(table, "--order-by", "day")[0] > 2 * tune(table)[0]


def test_weights_count_in_fitting_and_scoring(random):
    x, is_heavy = random.normal(size=400), random.random(400) < 0.3
    table = {"x": x, "w": np.where(is_heavy, 1_000, 1), "y": np.where(is_heavy, x, -x)}
    score, model = tune(table, "--weight", "w", "--metric", "r2")
    assert score > 0.9
    scored = model.predict(pd.DataFrame({"x": [-1.0, 1.0]}))
    np.testing.assert_allclose(scored["prediction"], [-1, 1], atol=0.15)


def test_the_threshold_for_the_positive_class_is_in_the_graph(random):
    x = random.normal(size=4_000)
    y = np.where(random.random(4_000) < 1 / (1 + np.exp(2.2 - x)), "no", "yes")
    rows = pd.DataFrame({"x": x, "y": y})
    score, model = tune(rows[:1_500], "--metric", "f1", "--positive", "no")
    scored, truth = model.predict(rows[1_500:]), y[1_500:] == "no"
    tuned = f1_score(truth, scored["prediction"] == "no")
    assert tuned > f1_score(truth, scored["probability_no"] > 0.5) + 0.1
    assert score == pytest.approx(tuned, abs=0.08)


def test_names_with_quotes_and_signs_stay_text_in_mlflow(random):
    target, name = "y' OR name != '", 'it\'s 100% "new" (ü) @1.csv'
    pd.DataFrame({"x": random.normal(size=40), target: ["a", "b"] * 20}).to_csv(name, index=False)
    words = "tune", name, "--trials", 1, "--jobs", 1, "--experiment", target, "--json"
    summary = json.loads(run(*words).stdout)
    assert automl_elm.load(f"models:/{summary['model_name']}/1").info.target == target
    assert client().get_run(summary["run_id"]).data.params["target"] == target


def test_rare_classes_are_kept(random):
    y = np.repeat(list("abcde"), [100, 100, 100, 3, 1])
    x = np.unique(y, return_inverse=True)[1] + random.normal(0, 0.5, len(y))
    _, model = tune({"x": x, "y": y})
    probabilities = model.predict("table.csv").drop(columns="prediction")
    assert list(probabilities) == [f"probability_{label}" for label in "abcde"]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert (probabilities.max() > 0).all() and model.info.provenance["n_rows"] == 304

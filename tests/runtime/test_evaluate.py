"""`evaluate`: scores against scikit-learn, drift, and rows that were trained on."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from automl_elm.runtime.model import Model
from automl_elm.table.options import TableOptions
from automl_elm.tuning.registering import score_test
from tests.support import load_dataset, run, small_model
from tests.table.samples import save


def sample(seed, n_rows=2_000):
    random = np.random.default_rng(seed)
    x, steady = random.normal(size=(2, n_rows))
    value = x + random.normal(size=n_rows)
    return pd.DataFrame(
        {
            "x": x,
            "steady": steady,
            "city": random.choice(["Oslo", "Lima", "Pune"], n_rows),
            "w": random.integers(1, 5, n_rows),
            "value": value,
            "label": np.where(value > 0.5, "yes", "no"),
        }
    )


def fitted(target="label", **options):
    drop = {"label": "value", "value": "label"}[target]
    return Model(small_model(load_dataset(sample(0), TableOptions(target, drop=drop, **options))))


def evaluate(folder, model, frame, *words):
    frame.to_csv("rows.csv", index=False)
    return run("evaluate", save(folder, model.content, "model.onnx"), "rows.csv", *words)


def test_weighted_scores_for_classes(folder):
    model, rows = fitted(weight="w", positive="no"), sample(1)
    result = json.loads(evaluate(folder, model, rows, "--json").stdout)
    scored, truth, weights = model.predict(rows), rows["label"], {"sample_weight": rows["w"]}
    labels, yes = scored["prediction"], scored["probability_yes"]
    assert result["metrics"] == pytest.approx(
        {
            "log_loss": metrics.log_loss(truth, yes, **weights),
            "accuracy": metrics.accuracy_score(truth, labels, **weights),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, labels, **weights),
            "f1": metrics.f1_score(truth, labels, pos_label="no", **weights),
            "roc_auc": metrics.roc_auc_score(truth, yes, **weights),
        }
    )
    assert (result["score"], result["trained_share"]) == (result["metrics"]["accuracy"], 0)


def test_scores_and_coverage_for_numbers_without_the_rows_that_lack_a_target():
    model, rows, notices = fitted("value"), sample(1), []
    rows.loc[:9, "value"] = np.nan
    result = model.evaluate(rows, notify=notices.append)
    scored, truth = model.predict(rows[10:]), rows["value"][10:]
    assert result.metrics == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, scored["prediction"]),
            "mae": metrics.mean_absolute_error(truth, scored["prediction"]),
            "r2": metrics.r2_score(truth, scored["prediction"]),
        }
    )
    assert result.coverage == pytest.approx(truth.between(scored["lower"], scored["upper"]).mean())
    assert result.n_rows == 1_990 and "Left out 10 rows" in notices[0]


def test_drift_and_unseen_categories(folder):
    model, rows = fitted(), sample(1)
    rows["x"] += 1
    rows.loc[:199, "city"] = "Quito"
    rows.loc[:499, "w"] = np.nan
    drift = {column.column: column for column in model.evaluate(rows).drift}
    verdicts = {name: column.verdict for name, column in drift.items()}
    assert verdicts == {"x": "large", "steady": "none", "city": "large", "w": "large"}
    assert (drift["city"].unseen, drift["city"].unseen_examples) == (0.1, ["Quito"])
    assert (drift["w"].gaps_in_training, drift["w"].gaps) == (0, 0.25)
    deciles = np.quantile(sample(0)["x"], np.arange(1, 10) / 10)
    shares = np.bincount(np.digitize(rows["x"], deciles)) / len(rows)
    assert drift["x"].psi == pytest.approx((shares - 0.1) @ np.log(shares / 0.1), rel=0.02)
    lines = evaluate(folder, model, rows).stdout.splitlines()
    assert lines[-1].split()[:2] == ["steady", "none"]
    assert any(line.endswith("10.0% of rows: 'Quito'") for line in lines)


def test_small_samples_seldom_show_drift_by_chance():
    model = fitted()
    drift = [column for seed in range(1, 26) for column in model.evaluate(sample(seed, 30)).drift]
    assert sum(column.verdict != "none" for column in drift) <= 3


def test_training_rows_are_recognised_in_any_order_or_part(folder):
    model, mixed = fitted(), pd.concat([sample(1, 1_000), sample(0)[1_000:][::-1]])
    assert model.evaluate(mixed).trained_share == pytest.approx(0.5, abs=0.1)
    assert "was trained on these rows, which" in evaluate(folder, model, sample(0)).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="label"), "no column 'label' for the target"),
        (lambda rows: rows.assign(label=""), "no row with a value in 'label'"),
        (lambda rows: rows[:0], "no row with a value in 'label'"),
        (
            lambda rows: rows.assign(label="maybe"),
            "new class that the model does not know: 'maybe'",
        ),
    ],
)
def test_refusals(change, message, folder):
    result = evaluate(folder, fitted(), change(sample(1, 50)))
    assert result.exit_code == 2 and message in result.stderr


def test_rows_of_one_class_have_no_roc_auc(folder):
    model, rows = fitted(), sample(1).query("label == 'yes'")
    result = evaluate(folder, model, rows)
    assert "roc_auc" in result.stdout.splitlines()
    assert "roc_auc has no value here: all rows are of one class" in result.stderr
    assert json.loads(evaluate(folder, model, rows, "--json").stdout)["metrics"]["roc_auc"] is None


def test_nor_have_r2_and_f1_a_value_without_anything_to_find():
    assert np.isnan(fitted("value").evaluate(sample(1).assign(value=0.1)).metrics["r2"])
    assert np.isnan(fitted().evaluate(sample(1).query("x < -2 and label == 'no'")).metrics["f1"])


def test_the_test_rows_of_tune_are_recognised_too():
    model, notices = fitted(), []
    for seed in 1, 0:
        score_test(model, model.labelled(sample(seed)), notices.append)
    assert notices == ["The model was trained on the --test rows, which makes its score too good."]

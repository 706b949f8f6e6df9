from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

import automl_elm
from automl_elm.errors import InputError
from tests.tuning.tables import houses, invoke


def tune(table, **options):
    return automl_elm.tune(table, **{"trials": 3, "jobs": 1} | options)


def test_numbers_get_bounds_and_test_rows_are_only_scored():
    new = houses(2000, seed=1)
    alone, tested = tune(houses()), tune(houses(), test=new)
    answers = tested.model.predict(new)
    assert answers.equals(alone.model.predict(new))
    assert tested.test_score == pytest.approx(
        root_mean_squared_error(new["price"], answers["prediction"])
    )
    assert tested.score_interval[0] < tested.test_score < tested.score_interval[1]
    assert 0.85 < new["price"].between(answers["lower"], answers["upper"]).mean() < 0.96
    assert (alone.model_version, tested.model_version) == (1, 2)


def test_the_summary_names_the_winner_and_what_to_do_next():
    houses().to_csv("houses.csv", index=False)
    options = "--family", "kernel", "--no-blend", "--metric", "r2", "--trials", 2, "--jobs", 1
    text = invoke("tune", "houses.csv", "--stored-rows", *options).stdout
    assert "Winner:  kernel" in text
    assert "Score:   r2 0.9" in text
    assert "Training rows can be read back" in text
    assert "automl-elm predict houses-price-v1.onnx houses.csv" in text


def test_the_file_keeps_within_its_limits():
    summary = tune(houses(), max_size="16KB", max_latency="50ms", trials=6)
    assert Path(summary.model_path).stat().st_size <= 16_000
    assert summary.latency_seconds <= 0.05


@pytest.mark.parametrize("limit", [{"max_size": "1KB"}, {"max_latency": "0.1us"}])
def test_a_limit_that_nothing_meets_names_the_nearest(limit):
    with pytest.raises(InputError, match=r"No model fits within .* The nearest is \w"):
        tune(houses(), trials=1, **limit)
    assert not list(Path().glob("*.onnx"))


def test_a_table_with_nothing_to_learn_scores_at_chance():
    table = houses(200).assign(label=np.random.default_rng(5).permutation(["a", "b"] * 100))
    fresh = houses(2000, seed=1).assign(label=["a", "b"] * 1000)
    summary = tune(table, trials=25, jobs=2, test=fresh)
    assert np.log(2) - 0.015 < summary.score < np.log(2) + 0.03
    assert summary.test_score < np.log(2) + 0.03


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv"),
        (["empty.csv"], "empty"),
        (["houses.csv", "--target", "prize"], "'price'"),
        (["alike.csv"], "one"),
        (["short.csv"], "rows"),
        (["houses.csv", "--space", "empty.csv"], "has no models"),
        (["houses.csv", "--family", "kernal"], "'kernel'"),
        (["houses.csv", "--family", "twin", "--updatable"], "Leave one out"),
        (["houses.csv", "--metric", "f1"], "not a metric for regression"),
        (["houses.csv", "--out", "absent/model.onnx"], "absent"),
        (["houses.csv", "--out", "houses.csv"], "houses.csv"),
        (["houses.csv", "--time", "0"], "above 0"),
        (["houses.csv", "--max-size", "big"], "500KB"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing(arguments, message):
    houses().to_csv("houses.csv", index=False)
    houses().assign(label="same").to_csv("alike.csv", index=False)
    houses(2).to_csv("short.csv", index=False)
    Path("empty.csv").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = invoke("tune", *arguments, "--jobs", 1)
    assert result.exit_code == 2
    assert message in result.stderr
    assert set(Path().iterdir()) == before.keys()
    assert all(path.read_bytes() == content for path, content in before.items())


def test_an_amount_that_is_never_negative_has_no_negative_bound():
    table = houses()
    table["price"] *= table["area"] > 120
    answers = tune(table).model.predict(table)
    assert answers["lower"].min() == 0
    assert tune(table.assign(price=table["price"] - 1)).model.predict(table)["lower"].min() < -1


@pytest.mark.parametrize("updatable", [False, True])
def test_a_size_limit_leaves_no_row_out(updatable):
    summary = tune(houses(12_000), trials=1, max_size="5MB", updatable=updatable)
    assert summary.n_rows_fitted == 12_000


def test_a_class_with_few_held_out_rows_is_named():
    houses().assign(label=["rare"] * 3 + ["usual"] * 297).to_csv("houses.csv", index=False)
    assert "Few rows of 'rare' (3)" in invoke("tune", "houses.csv", "--trials", 1).stderr


def test_rare_words_route_tickets():
    random = np.random.default_rng(0)
    queue = random.integers(3, size=1600)
    filler, key = random.integers(280, size=(1600, 12)), 15 * queue + random.integers(15, size=1600)
    texts = [
        " ".join([*map("w{}".format, row), f"k{k}"]) for row, k in zip(filler, key, strict=True)
    ]
    table = pd.DataFrame({"body": texts, "queue": queue})
    summary = tune(table[:1200], test=table[1200:], metric="accuracy", trials=2, family="elm")
    assert summary.test_score > 0.85
    assert len(summary.model.predict(table[:0])) == 0

"""With --order-by, the reported score must be that of predicting the future."""

import numpy as np
import pandas as pd
import pytest

import automl_elm


def hours(n):
    random = np.random.default_rng(0)
    when = pd.date_range("2018-01-01", periods=n, freq="h")
    return pd.DataFrame({"when": when, "x": random.normal(size=n)}), random


def tune(table, **options):
    settings = {"order_by": "when", "trials": 1, "family": "elm", "jobs": 1, "track": False}
    return automl_elm.tune(table, out="model.onnx", **settings | options)


def test_a_jump_that_no_earlier_row_shows_counts_as_an_error():
    table, random = hours(16_000)
    table["y"] = table["x"] + 3 * (table.index >= 14_000) + random.normal(0, 0.3, len(table))
    assert tune(table, time=6).score == pytest.approx(3, abs=0.3)


def test_a_class_that_takes_over_counts_as_an_error():
    table, random = hours(16_000)
    table["y"] = random.random(len(table)) < np.where(table.index >= 14_000, 0.9, 0.1)
    assert tune(table, time=6).score > 0.6  # knowing the new shares would give 0.33


def test_a_trend_runs_on_and_the_bounds_hold_it_far_ahead():
    table, random = hours(2400)
    table["y"] = table["x"] + 0.02 * table.index + random.normal(0, 0.3, len(table))
    summary = tune(table[:1600], trials=4, test=table[1600:1800])
    assert summary.test_score < 1.2  # a trend that stopped would miss by 2.3
    far = summary.model.predict(table[1900:])
    assert table["y"][1900:].between(far["lower"], far["upper"]).mean() > 0.85


def test_a_shift_of_level_in_under_two_years_is_not_learned_as_a_season():
    table, random = hours(700)
    table["when"] = pd.date_range("2018-01-01", periods=700)
    table["y"] = table["x"] + 20 * (table.index > 240) + random.normal(size=700)
    later = tune(table[:590], trials=4).model.predict(table[590:])
    assert table["y"][590:].between(later["lower"], later["upper"]).mean() > 0.85


def test_without_an_order_the_bounds_widen_for_a_date_far_outside():
    table, random = hours(300)
    table["y"] = table["x"] + random.normal(size=300)
    new = pd.DataFrame({"when": pd.to_datetime(["2018-01-05", "2038-01-05"]), "x": 0.0})
    scored = tune(table, order_by=None).model.predict(new)
    inside, far = scored["upper"] - scored["lower"]
    assert far > 10 * inside


def test_a_growing_count_is_never_negative_and_stays_within_its_bounds():
    table, random = hours(1800)
    table["y"] = random.poisson(np.exp(table.index / 350 + 0.3 * table["x"]))
    scored = tune(table[:1620], trials=3).model.predict(table)
    assert scored[["prediction", "lower"]].min().min() >= 0
    assert table["y"].between(scored["lower"], scored["upper"])[1620:].mean() > 0.85

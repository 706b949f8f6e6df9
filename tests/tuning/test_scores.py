"""The reported score and the bounds, where the rows hold less than they seem to."""

import numpy as np
import pandas as pd
import pytest

from automl_elm import InputError, tune

QUICK = {"trials": 2, "jobs": 1, "track": False, "out": "model.onnx"}


def visits(n_people, n_ill):
    random, person = np.random.default_rng(1), np.arange(n_people).repeat(8)
    is_ill = person < n_ill
    level = random.normal(2.5 * is_ill)
    return pd.DataFrame({"level": level, "person": person, "y": np.where(is_ill, "ill", "well")})


def test_resamples_without_a_class_do_not_count_as_an_auc():
    summary = tune(visits(24, 3), group="person", metric="roc_auc", **QUICK)
    assert 0.5 < summary.score_interval[0] < summary.score


def test_one_of_two_classes_in_a_single_group_is_refused():
    with pytest.raises(InputError, match="All rows of 'ill' lie in one group"):
        tune(visits(10, 1), group="person", **QUICK)


def test_bounds_widen_beyond_the_training_range_until_they_hold_a_straight_trend():
    random = np.random.default_rng(0)
    size = random.uniform(20, 80, 200)
    table = pd.DataFrame({"size": size, "price": 50 + 4 * size + random.normal(size=200)})
    new = pd.DataFrame({"size": [50.0, 100, 500, 1e5]})
    scored = tune(table, **QUICK).model.predict(new)
    widths = scored["upper"] - scored["lower"]
    assert widths[0] < 6 and widths.is_monotonic_increasing
    assert (50 + 4 * new["size"]).between(scored["lower"], scored["upper"])[:3].all()

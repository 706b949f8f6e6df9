"""Tables on which a plain search would mislead."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import automl_elm
from automl_elm.errors import InputError
from automl_elm.tuning.observer import Observer

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(2, 400))
COUNTS = pd.DataFrame({"x": X, "y": RANDOM.poisson(np.exp(X / 2 - 0.5)).clip(max=3)})


def tune(table, **options):
    """The summary, and the notices as one text."""
    observer, notices = Observer(), []
    observer.notify = notices.append
    options |= {"trials": 1, "jobs": 1, "track": False, "out": "m.onnx"}
    return automl_elm.tune(table, observer=observer, **options), "\n".join(notices)


def test_an_identifiers_blanks_reach_the_model_and_its_values_do_not():
    tickets = [f"T{7919 * i}" if i % 5 else "" for i in range(400)]
    y = 3.0 * np.array([bool(ticket) for ticket in tickets]) + 0.3 * NOISE
    summary, _ = tune(pd.DataFrame({"x": X, "ticket": tickets, "y": y}))
    assert summary.score < 0.4
    content = Path("m.onnx").read_bytes().lower()
    assert not any(ticket.lower().encode() in content for ticket in tickets if ticket)


def test_a_metric_for_numbers_makes_whole_numbers_a_regression():
    assert tune(COUNTS, metric="mae")[0].task == "regression"
    for table, task in ((COUNTS, "classification"), (COUNTS.assign(y=X > 0), None)):
        with pytest.raises(InputError, match="not a metric for classification"):
            tune(table, metric="mae", task=task)


def test_a_new_count_names_the_other_task():
    with pytest.raises(InputError, match=r"new class.*--task regression"):
        tune(COUNTS, test=COUNTS.assign(y=COUNTS.y + 1))


@pytest.mark.parametrize("slope", [0, 1])
@pytest.mark.parametrize("metric", ["rmse", "roc_auc"])
def test_a_winner_that_only_guesses_gets_a_notice(metric, slope):
    y = slope * X + NOISE
    _, notices = tune(pd.DataFrame({"x": X, "y": y if metric == "rmse" else y > 0}), metric=metric)
    assert ("than a constant guess" in notices) == (slope == 0)


def test_the_notices_of_a_space_are_shown():
    Path("space.yaml").write_text("models: {mine: {family: elm, params: {L: 20, depth: 2}}}")
    assert "params.depth has no effect" in tune(COUNTS, space="space.yaml")[1]

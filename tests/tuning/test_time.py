import itertools
import random
import time

import numpy as np
import polars as pl
import pytest

from automl_elm import tune
from automl_elm.search import loop, objective
from automl_elm.search.executors.processes import Workers
from automl_elm.tracking import tags
from tests.tuning.searches import Watcher, checked_runs, graph_of, table


def test_trials_that_are_held_up_at_random_give_the_same_model(monkeypatch):
    search = {"trials": 7, "seed": 1, "jobs": 2, "track": False}
    idle = tune(table(), out="idle.onnx", **search)
    call, delays = Workers._call, random.Random(0)

    def call_under_load(*arguments):
        time.sleep(delays.choice([0, 0, 0.6]))
        return call(*arguments)

    monkeypatch.setattr(Workers, "_call", call_under_load)
    busy = tune(table(), out="busy.onnx", started=time.perf_counter() - 3600, **search)
    assert graph_of("busy.onnx") == graph_of("idle.onnx") and busy.score == idle.score


def test_too_little_time_gives_a_real_model_and_a_notice():
    watcher = Watcher()
    summary = tune(table(600), time=0.001, jobs=1, observer=watcher)
    assert summary.n_trials == 1 and watcher.said("--time 0.001 is too short")
    assert summary.model.evaluate(table(seed=1)).metrics["accuracy"] > 0.65


def test_a_trial_that_runs_out_of_time_does_not_compete(monkeypatch):
    submit, numbers = Workers.submit, itertools.count()

    def with_no_time_after_the_first(self, function, *arguments):
        if function is objective.run and next(numbers):
            arguments = arguments[0], objective.Limits(deadline=0)
        return submit(self, function, *arguments)

    monkeypatch.setattr(Workers, "submit", with_no_time_after_the_first)
    summary = tune(table(), trials=3, jobs=1)
    _, children = checked_runs(summary.run_id, 3)
    assert [child.data.tags[tags.STATE] for child in children] == ["finished", "stopped", "stopped"]
    assert [row["trial"] for row in summary.leaderboard] == [0]


@pytest.mark.parametrize(("n_rows", "n_classes"), [(200_000, 2), (6_000, 300)])
def test_no_trial_is_started_that_cannot_end_in_time(monkeypatch, n_rows, n_classes):
    x = np.random.default_rng(0).uniform(size=(n_rows, 4))
    labels = [f"c{value}" for value in (x[:, 0] * n_classes).astype(int)]
    submit, share, contexts, predicted = Workers.submit, Workers.share, [], []

    def note_context(self, context, *limit):
        contexts.append(context)
        share(self, context, *limit)

    def note_cost(self, function, *arguments):
        if function is objective.run and not (spec := arguments[0].spec).solver.grows:
            predicted.append(spec.trial_cost(contexts[0].problem, contexts[0].plan).seconds)
        return submit(self, function, *arguments)

    monkeypatch.setattr(Workers, "share", note_context)
    monkeypatch.setattr(Workers, "submit", note_cost)
    frame = pl.DataFrame(x).with_columns(label=pl.Series(labels))
    summary = tune(frame, time=4, jobs=1, track=False, out="model.onnx")
    assert max(predicted) < 4
    assert summary.score < np.log(n_classes)


def test_the_search_goes_on_when_work_took_less_time_than_was_set_aside(monkeypatch):
    calls = itertools.count()  # the second worker is offered a trial while the first is running
    monkeypatch.setattr(loop, "refit_seconds", lambda *_: 1e6 * (next(calls) == 1))
    assert tune(table(), time=600, trials=3, jobs=2, blend=False).n_trials == 3

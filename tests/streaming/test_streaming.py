import os
import signal
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import pytest

import automl_elm
from automl_elm import InputError, tune
from automl_elm.search.executors.processes import Workers
from automl_elm.streaming import final_fit
from automl_elm.streaming.chunks import HeldOut, sum_chunk
from automl_elm.table.io.block import Block
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import Column
from automl_elm.tuning.memory import Memory
from automl_elm.updating.state import detach_state
from benchmarks.measure import run_measured
from benchmarks.scale import tables
from tests.streaming.large import N, shrink_memory, table
from tests.tuning.searches import COMMAND, Watcher, graph_of, own_workers


@pytest.fixture
def search(monkeypatch):
    return shrink_memory(monkeypatch)


def at_chunk(monkeypatch, number, action):
    submit, sent = Workers.submit, []

    def submit_and_act(self, function, *arguments):
        future = submit(self, function, *arguments)
        sent.extend([None] * (function is sum_chunk))
        if function is sum_chunk and len(sent) == number:
            action()
        return future

    monkeypatch.setattr(Workers, "submit", submit_and_act)


def test_the_command_keeps_to_its_memory_and_says_how_many_rows_each_stage_used():
    tables.write(Path("large.parquet"), 400_000)
    arguments = ["large.parquet", "--trials=1", "--jobs=1", "--max-memory=900MB"]
    measured = run_measured([*COMMAND, *arguments])
    assert measured.megabytes <= 900
    assert "400,000 read, " in measured.stdout and "400,000 in the final fit" in measured.stdout


@pytest.mark.parametrize("n_classes", [0, 3])
def test_all_rows_give_a_better_model_than_the_sample_and_an_honest_score(
    search, n_classes, monkeypatch
):
    table(n_classes=n_classes).sort("y").write_csv("sorted.csv")
    search |= {"test": table(20_000, 1, n_classes)}
    summary = tune("sorted.csv", **search)
    assert summary.n_rows_searched < N / 10 and summary.n_rows == summary.n_rows_fitted == N
    assert summary.model.info.provenance["n_rows"] == N
    monkeypatch.setattr(final_fit, "MOST_PASSES", 0)
    assert summary.test_score < 0.995 * tune("sorted.csv", **search).test_score
    low, high = summary.score_interval
    assert 0.95 * low < summary.test_score < 1.05 * high


def test_a_lost_worker_changes_nothing_and_resume_notices_any_changed_row(search, monkeypatch):
    search |= {"track": True}
    frame = table()
    first = tune(frame, **search)
    graph = graph_of("model.onnx")
    at_chunk(monkeypatch, 3, lambda: [worker.kill() for worker in own_workers()])
    second = tune(frame, resume=True, **search)
    assert graph_of("model.onnx") == graph and second.model_version == first.model_version
    frame[N - 1, "a"] = 7.0
    with pytest.raises(InputError, match="These changed: the data"):
        tune(frame, resume=True, **search)


def test_an_interrupted_pass_gives_a_model_and_owns_up(search, monkeypatch):
    at_chunk(monkeypatch, 4, lambda: os.kill(os.getpid(), signal.SIGINT))
    summary = tune(table(), **search)
    assert summary.ending == "interrupted"
    assert summary.n_rows_searched < summary.n_rows_fitted < summary.n_rows == N


def test_a_streamed_fit_that_is_worse_is_given_up_with_a_notice(search):
    frame, watcher = table(), Watcher()
    frame[N // 2, "y"] = 1e18
    summary = tune(frame, observer=watcher, types={"y": "number"}, **search)
    assert watcher.said("got worse") and summary.n_rows_fitted < summary.n_rows_searched
    assert summary.score < 30


def test_weights_strays_groups_and_order_hold_for_the_rows_outside_the_sample(search):
    random, watcher = np.random.default_rng(2), Watcher()
    is_junk = pl.Series(random.random(N) < 0.3)
    frame = table().with_columns(
        pl.col("b").cast(pl.String),
        y=pl.col("y") + 100 * is_junk.cast(int),
        w=pl.when(is_junk).then(1e-3).otherwise(50),
        shop=pl.Series(random.integers(3000, size=N)),
        day=pl.int_range(N) // 10,
    )
    frame[N // 3, "b"] = "broken"
    roles = {"weight": "w", "group": "shop", "order_by": "day", "drop": ["day"], "target": "y"}
    summary = tune(frame, observer=watcher, test=table(5000, 1), **search | roles | {"trials": 1})
    assert summary.n_rows_fitted == N and watcher.said("'broken'")
    assert summary.test_score < 21  # the noise alone gives 18.7


def test_rows_that_would_give_validation_labels_away_are_held_out():
    shops, days = ["a", "b", " b", "c", "c"], [f"2024-01-0{day}" for day in (1, 2, 3, 4, 5)]
    block = Block("t", {"shop": pl.Series(shops), "day": pl.Series(days)}, np.arange(1, 6))
    held = HeldOut(np.array([1]), ["b"], Column("day", "day", "date"), 1_704_412_800)  # January 5
    is_held = held.among(block, TableOptions(group="shop"))
    assert is_held.tolist() == [True, True, True, False, True]


def test_an_updatable_model_keeps_the_sums_of_all_rows(search):
    summary = tune(table(), updatable=True, **search)
    gram = detach_state(onnx.load(summary.model_path), "model").sums.gram
    assert gram.n_rows == gram.hh[0, 0] == N
    updated = automl_elm.update(summary.model_path, table(20, 1))
    before, after = (
        automl_elm.load(path).predict(table(200, 2))["prediction"]
        for path in (summary.model_path, updated.model_path)
    )
    assert updated.n_rows == N + 20 and (before - after).abs().mean() < 0.1


def test_a_family_that_cannot_stream_keeps_to_the_sample_and_says_so(search):
    watcher = Watcher()
    options = search | {"space": "default", "family": "twin", "trials": 1}
    summary = tune(table(n_classes=3), observer=watcher, **options)
    assert watcher.said("keeps to the sample") and summary.n_rows_fitted < summary.n_rows == N


def test_a_wild_target_outside_the_sample_is_left_out(search):
    frame = table()
    frame[N // 2, "y"] = 1e18
    summary = tune(frame, test=table(5000, 1), **search)
    assert summary.n_rows_fitted == N - 1 and summary.test_score < 21


@pytest.mark.parametrize("n_classes", [0, 2])
def test_levels_are_learned_from_all_rows_and_scored_honestly(search, n_classes, monkeypatch):
    monkeypatch.setattr(Memory, "table_bytes", 6e6)
    random = np.random.default_rng(0)
    effects = random.normal(0, 5, 2500)

    def sales(n):
        shop, x = random.integers(len(effects), size=n), random.normal(size=n)
        y = effects[shop] + x + random.normal(size=n)
        return pl.DataFrame(
            {"shop": [f"s{k}" for k in shop], "x": x, "y": y > 0 if n_classes else y}
        )

    watcher, frame = Watcher(), sales(N)
    frame[N // 2, "shop"] = "only-once"
    options = {"types": {"shop": "category"}, "observer": watcher}
    summary = tune(frame, test=sales(5000), **search | options)
    assert summary.n_rows_searched < 1.2 * len(effects)
    assert summary.test_score < (0.25 if n_classes else 1.4)  # a constant has 0.69 and 5.2
    assert summary.score == pytest.approx(summary.test_score, rel=0.25)
    assert b"only-once" not in Path("model.onnx").read_bytes()

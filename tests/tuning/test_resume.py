import contextlib
import os
import shutil
import signal
from pathlib import Path

import polars as pl
import psutil
import pytest

import automl_elm
from automl_elm import InputError, tune
from automl_elm.search.validation.plan import make_plan
from automl_elm.tracking.location import trial_log_folder
from automl_elm.tracking.trial_log import TrialLog
from automl_elm.tuning import planning
from tests.tuning.searches import (
    Watcher,
    checked_runs,
    graph_of,
    read_until,
    started,
    table,
    versions_of,
)

SEARCH = {"trials": 8, "seed": 3, "jobs": 2}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    home = tmp_path_factory.mktemp("unbroken")
    with contextlib.chdir(home):
        table().write_csv("data.csv")
        summary = tune("data.csv", **SEARCH)
    return home, summary, graph_of(home / summary.model_path)


@pytest.fixture
def moved(unbroken, folder):
    """A finished search whose folder now has another path."""
    shutil.copytree(unbroken[0], folder, dirs_exist_ok=True)


def the_log():
    (path,) = trial_log_folder().glob("*.log")
    return path


def test_after_kill_9_it_goes_on_to_the_model_of_an_unbroken_search(unbroken):
    table().write_csv("data.csv")
    with started("data.csv", "--trials=8", "--seed=3", "--jobs=2") as process:
        read_until(process, "trial ")
        coordinator = psutil.Process(process.pid)
        for each in (coordinator, *coordinator.children()):
            each.kill()
    kept = TrialLog.open(the_log()).trials()
    summary = tune("data.csv", resume=True, **SEARCH)
    assert kept and TrialLog.open(the_log()).trials()[: len(kept)] == kept
    assert graph_of(summary.model_path) == unbroken[2]
    assert (summary.score, summary.n_trials) == (unbroken[1].score, unbroken[1].n_trials)
    assert checked_runs(summary.run_id, summary.n_trials)[0].info.status == "FINISHED"
    assert versions_of("data-label") == [1]


def test_an_interrupted_search_resumes_to_the_same_model(unbroken):
    table().write_csv("data.csv")
    interrupt = Watcher({3: lambda: os.kill(os.getpid(), signal.SIGINT)})
    first = tune("data.csv", observer=interrupt, **SEARCH)
    assert first.ending == "interrupted" and first.model_version == 1
    second = tune("data.csv", resume=True, **SEARCH)
    assert second.run_id == first.run_id and graph_of(second.model_path) == unbroken[2]
    assert checked_runs(second.run_id, second.n_trials)[0].info.status == "FINISHED"


def test_four_trials_and_four_more_are_eight(unbroken):
    table().write_csv("data.csv")
    watcher = Watcher()
    first = tune("data.csv", resume=True, observer=watcher, **SEARCH | {"trials": 4})
    assert watcher.said("starts afresh")
    second = tune("data.csv", resume=True, observer=watcher, **SEARCH)
    assert watcher.said("Resuming after 4 trials") and second.run_id == first.run_id
    assert graph_of(second.model_path) == unbroken[2]
    checked_runs(second.run_id, second.n_trials)


def test_a_finished_search_that_was_moved_resumes_without_a_new_version(unbroken, moved):
    summary = tune("data.csv", resume=True, **SEARCH)
    assert (summary.run_id, summary.n_trials) == (unbroken[1].run_id, unbroken[1].n_trials)
    assert versions_of("data-label") == [1]
    assert [path.name for path in Path().glob("*.onnx")] == ["data-label-v1.onnx"]
    registered = automl_elm.load("models:/data-label@champion")
    assert registered.predict(table()).equals(summary.model.predict(table()))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"family": "elm"}, "search space"),
        ({"seed": 4}, "seed"),
        ({"metric": "f1"}, "metric"),
        ({"drop": ["b"]}, "columns"),
    ],
)
def test_a_changed_option_is_refused_by_name(moved, change, named):
    before = the_log().read_bytes()
    with pytest.raises(InputError, match=f"These changed: .*the {named}"):
        tune("data.csv", resume=True, **SEARCH | {"jobs": 1} | change)
    assert the_log().read_bytes() == before


def test_an_edited_file_is_refused_and_plain_tune_starts_afresh(unbroken, moved):
    table().with_columns(pl.col("a").replace(table()["a"][7], 0.5)).write_csv("data.csv")
    with pytest.raises(InputError, match=r"These changed: the data\. "):
        tune("data.csv", resume=True, **SEARCH)
    summary = tune("data.csv", trials=1, jobs=1)
    assert summary.run_id != unbroken[1].run_id
    assert (summary.n_trials, summary.model_version) == (1, 2)


def test_trials_that_were_scored_on_other_rows_are_run_again(monkeypatch):
    """As when another release wrote the log."""
    search = {"trials": 2, "jobs": 1, "blend": False}
    afresh = graph_of(tune(table(), name="afresh", **search).model_path)
    with monkeypatch.context() as other:
        other.setattr(planning, "make_plan", lambda problem, *_: make_plan(problem, 30, seed=9))
        tune(table(), **search)
    for _ in range(2):
        resumed = tune(table(), resume=True, observer=(watcher := Watcher()), **search)
        assert watcher.said("2 trials were scored in another way")
        assert graph_of(resumed.model_path) == afresh
        checked_runs(resumed.run_id, 4)

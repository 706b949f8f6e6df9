import operator
import resource
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from automl_elm import InputError, tune
from automl_elm.search.executors.processes import WorkerLost, Workers
from automl_elm.tracking import tags
from automl_elm.tracking.location import trial_log_folder
from tests.tracking.conftest import cable, server  # noqa: F401
from tests.tracking.stores import client, models
from tests.tuning.searches import (
    Watcher,
    checked_runs,
    own_workers,
    result_of,
    started,
    table,
    versions_of,
    wait_until,
)

SINGULAR = """
models:
  sound: {family: elm, params: {L: 20, C: {low: 0.1, high: 10}}}
  singular: {family: elm, params: {solver: logistic, L: 100, C: 1.0e+300, scale: 1.0e-9}}
"""


def notes_of(children, status):
    return [c.data.tags["mlflow.note.content"] for c in children if c.info.status == status]


def test_a_singular_solve_is_a_failed_run_and_the_search_goes_on():
    Path("space.yaml").write_text(SINGULAR)
    summary = tune(table(), space="space.yaml", trials=4, jobs=1, blend=False)
    parent, children = checked_runs(summary.run_id, 4)
    assert parent.info.status == "FINISHED" and summary.params["L"] == 20
    assert "singular" in notes_of(children, "FAILED")[0]
    assert [child.data.tags[tags.STATE] for child in children[:2]] == ["finished", "failed"]


def test_the_search_outlives_its_workers(monkeypatch):
    submit, calls = Workers.submit, []

    def submit_and_kill_the_second(self, *call):
        calls.append(call)
        if len(calls) != 2:
            return submit(self, *call)
        (worker,) = own_workers()
        worker.suspend()
        future = submit(self, *call)
        time.sleep(0.2)
        while not future.done():
            for worker in own_workers():
                worker.kill()
            time.sleep(0.05)
        return future

    monkeypatch.setattr(Workers, "submit", submit_and_kill_the_second)
    summary = tune(table(), trials=4, jobs=1, blend=False)
    _, children = checked_runs(summary.run_id, 4)
    assert notes_of(children, "FAILED") == ["its worker ended with status -9"]
    assert children[-1].info.status != "FAILED" and summary.model_version == 1


def test_a_worker_reports_any_error_and_keeps_to_its_memory():
    with Workers(1) as workers:
        workers.share(b"x", most_bytes=400e6)
        with pytest.raises(WorkerLost, match="TypeError"):
            workers.submit(abs).result()
        with pytest.raises(WorkerLost, match="MemoryError"):
            workers.submit(operator.mul, 500_000_000).result()
        assert workers.submit(operator.mul, 3).result() == b"xxx"


def test_searches_that_start_at_once_in_a_new_folder_each_keep_their_own_runs():
    table().write_csv("data.csv")
    with ExitStack() as stack:
        searches = [
            stack.enter_context(started("data.csv", "--trials=3", "--jobs=1", f"--seed={seed}"))
            for seed in range(3)
        ]
        results = [result_of(search) for search in searches]
    assert versions_of("data-label") == sorted(r["model_version"] for r in results) == [1, 2, 3]
    assert len({result["model_path"] for result in results}) == 3
    for seed, result in enumerate(results):
        parent, _ = checked_runs(result["run_id"], result["n_trials"])
        assert parent.data.params["seed"] == str(seed)


def test_without_its_server_a_search_writes_its_file_and_the_records_follow(cable):  # noqa: F811
    def pull():
        def has_a_child():
            experiment = client().get_experiment_by_name("away")
            return experiment and len(client().search_runs([experiment.experiment_id])) > 1

        wait_until(has_a_child)
        cable.plugged = False

    watcher = Watcher({1: pull})
    summary = tune(table(), trials=3, jobs=1, name="away", experiment="away", observer=watcher)
    assert summary.model_version is None and watcher.said("not registered yet")
    assert summary.model.predict(table()).height == 150
    cable.plugged = True
    assert models("sync").exit_code == 0
    checked_runs(summary.run_id, summary.n_trials)
    assert versions_of("away") == [1]


@contextmanager
def files_limited_to(n_bytes):
    """A write past the limit is cut short and the next one fails, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_earlier_files_whole_and_the_search_can_be_resumed(folder):
    search = {"jobs": 1, "out": "model.onnx", "blend": False}
    first = tune(table(), trials=1, **search)
    (log,) = trial_log_folder().iterdir()
    model, logged = Path("model.onnx").read_bytes(), log.read_bytes()

    with files_limited_to(100), pytest.raises(InputError, match="Cannot write"):
        tune(table(), trials=1, **search)
    assert list(trial_log_folder().iterdir()) == [log] and log.read_bytes() == logged

    with ExitStack() as stack, pytest.raises(InputError):
        fill = Watcher({2: lambda: stack.enter_context(files_limited_to(log.stat().st_size + 99))})
        tune(table(), trials=3, resume=True, observer=fill, **search)
    assert Path("model.onnx").read_bytes() == model and not list(folder.rglob("*.part"))

    last = tune(table(), trials=3, resume=True, **search)
    assert last.run_id == first.run_id
    checked_runs(last.run_id, 3)

"""The server goes away, processes die, and searches race."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from automl_elm.errors import InputError
from automl_elm.registry.loading import fetch, resolve
from tests.tracking.models import penguin_model
from tests.tracking.stores import client, models, runs_of, tracker, trial

# A search in a process that has not imported MLflow, which therefore runs in the helper.
SEARCH = """
import sys
from pathlib import Path
from automl_elm.search.record import TrialRecord
from automl_elm.tracking.helper import warm_up
from automl_elm.tracking.tracker import Tracker

warm_up()
with Tracker("e", "search", {}, {}, print, sys.argv[1]) as tracker:
    for number in range(3):
        params, metrics = {"family": "elm"}, {"fit_seconds": 0.1}
        tracker.log_trial(TrialRecord(number, "elm", "finished", 1e9, params, metrics))
    print(tracker.run_id, flush=True)
    sys.stdin.readline()
    print(tracker.register(Path("model.onnx").read_bytes(), "m", {}))
assert "mlflow" not in sys.modules
"""


def start_search(search_id):
    Path("model.onnx").write_bytes(penguin_model())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", SEARCH, search_id], **pipes)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def states(run_id):
    parent, children = runs_of(run_id)
    return [run.info.status for run in (parent, *children)]


def test_searches_that_start_at_once_in_an_empty_folder_all_succeed(folder):
    searches = [start_search(str(k)) for k in range(3)]
    run_ids = [search.stdout.readline().strip() for search in searches]
    for search in searches:
        search.stdin.close()
    versions = [search.stdout.read() for search in searches]
    assert [search.wait() for search in searches] == [0, 0, 0]
    assert sorted(versions) == ["1\n", "2\n", "3\n"]
    assert [states(run_id) for run_id in run_ids] == [["FINISHED"] * 4] * 3
    assert resolve("models:/m@champion").version == 1
    assert {path.name for path in folder.iterdir()} == {"mlflow.db", "mlruns", "model.onnx"}


def test_a_killed_search_leaves_no_run_running_and_no_process():
    with start_search("s") as search:
        run_id = search.stdout.readline().strip()
        (helper,) = psutil.Process(search.pid).children()
        search.kill()
    wait_until(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)
    parent, *children = states(run_id)
    assert parent == "KILLED" and "RUNNING" not in children


def test_a_killed_helper_is_replaced():
    with start_search("s") as search:
        run_id = search.stdout.readline().strip()
        os.kill(psutil.Process(search.pid).children()[0].pid, signal.SIGKILL)
        output = search.communicate("\n")[0]
    assert (search.returncode, output.splitlines()[-1]) == (0, "1")
    assert states(run_id) == ["FINISHED"] * 4


def test_records_are_filled_in_when_the_server_comes_back(cable, name):
    notices = []
    with tracker(name, notices) as search:
        search.log_trial(trial(0))
        assert search.run_id
        cable.plugged = False
        search.log_trial(trial(1))
        wait_until(lambda: notices)
        search.log_trial(trial(2))
        search.check()
        cable.plugged = True
        assert search.register(penguin_model(), name, {}) == 1
    assert len(notices) == 1 and "The search goes on" in notices[0]
    assert states(search.run_id) == ["FINISHED"] * 4


@pytest.mark.parametrize("request_", [b"runs/create", b"runs/log-batch", b"model-versions/create"])
def test_a_lost_reply_makes_no_duplicate(cable, name, request_):
    with tracker(name) as search:
        assert search.run_id
        cable.loses_reply_to = request_
        search.log_trial(trial(0))
        assert search.register(penguin_model(), name, {}) == 1
    assert cable.loses_reply_to is None
    assert states(search.run_id) == ["FINISHED"] * 2
    assert resolve(f"models:/{name}/latest") == resolve(f"models:/{name}@champion")


def test_artifacts_that_cannot_be_stored_do_not_keep_the_run_open():
    notices = []
    with tracker("e", notices) as search:
        assert search.run_id
        Path("mlruns/e").touch()  # in the way of the experiment's folder
        search.log_files({"report.html": b"<p>"})
        search.log_trial(trial(0))
        assert search.register(penguin_model(), "m", {}) is None
    assert states(search.run_id) == ["FINISHED"] * 2
    assert "could not take" in notices[0] and "not registered yet" in notices[1]
    Path("mlruns/e").unlink()
    assert models("sync").exit_code == 0
    assert (fetch("m", 1), states(search.run_id)) == (penguin_model(), ["FINISHED"] * 2)


@pytest.fixture
def cut_off(cable, name):
    """The run id of a search that ended while the server was away, as it still is."""
    notices = []
    with tracker(name, notices) as search:
        assert search.run_id
        cable.plugged = False
        search.log_trial(trial(0))
        search.log_files({"report.html": b"\xff"})
        assert search.register(penguin_model(), name, {}) is None
    assert "not registered yet" in notices[-1] and "models sync" in notices[-1]
    return search.run_id


def test_sync_sends_what_was_kept(cable, name, cut_off):
    assert models("sync").exit_code == 2
    with pytest.raises(InputError, match="Cannot use the MLflow store"):
        resolve(f"models:/{name}@champion")
    cable.plugged = True
    assert f"{name} version 1" in models("sync").stderr
    assert states(cut_off) == ["FINISHED"] * 2
    assert fetch(name, 1) == penguin_model()
    assert [file.path for file in client().list_artifacts(cut_off)] == ["report.html"]
    assert json.loads(models("sync", "--json").stdout) == {"searches": 0}


@pytest.mark.parametrize(("search_id", "version"), [("search", 1), ("another", 2)])
def test_the_next_search_sends_what_was_kept(cable, name, cut_off, search_id, version):
    cable.plugged = True
    with tracker(name, search_id=search_id) as search:
        search.log_trial(trial(0))
        assert search.register(penguin_model(), name, {}) == version
    assert states(cut_off) == ["FINISHED"] * 2


def test_kept_records_go_to_no_other_store(cut_off, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    with tracker("e"):
        pass
    assert client().search_registered_models() == []
    assert len(list(Path("mlruns").rglob("unsent/*.json"))) == 1


def test_records_in_a_newer_format_are_left_alone(cable, cut_off):
    cable.plugged = True
    (kept,) = Path("mlruns").rglob("unsent/*.json")
    kept.write_text('{"format_version": 2}')
    assert "newer automl-elm" in models("sync").stderr
    assert kept.exists()

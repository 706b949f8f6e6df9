"""The server goes away, processes die, and searches race."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from automl_elm.errors import InputError
from automl_elm.registry.loading import find, resolve
from automl_elm.tracking.location import trial_log_folder
from automl_elm.tracking.trial_log import TrialLog
from tests.tracking.models import penguin_model
from tests.tracking.stores import client, models, recording, runs_of, trial

FIRST_FORMATS = Path(__file__).parents[1] / "formats" / "v1"
SEARCH = """
import json, sys
from pathlib import Path
from automl_elm.tracking.recording import Recording

plan = {"identity": {}, "plan_seconds": 1, "params": {}, "resume": False, "track": True}
with Recording(name="m", experiment="e", notify=print, **plan) as search:
    for fields in json.loads(sys.argv[1]):
        search.log_trial(fields, b"")
    print(search.run_id, flush=True)
    sys.stdin.readline()
    print(search.register(Path("model.onnx").read_bytes(), {}, {}, True))
assert "mlflow" not in sys.modules
"""


def start_search():
    Path("model.onnx").write_bytes(penguin_model())
    trials = json.dumps([trial(number)[0] for number in range(3)])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", SEARCH, trials], **pipes)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def states(run_id):
    parent, children = runs_of(run_id)
    return [run.info.status for run in (parent, *children)]


def test_searches_that_start_at_once_in_an_empty_folder_all_succeed(no_store, folder):
    searches = [start_search() for _ in range(3)]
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
    with start_search() as search:
        run_id = search.stdout.readline().strip()
        (helper,) = psutil.Process(search.pid).children()
        search.kill()
    wait_until(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)
    parent, *children = states(run_id)
    assert parent == "KILLED" and "RUNNING" not in children
    assert models("sync").exit_code == 0
    assert states(run_id) == ["KILLED", "FINISHED", "FINISHED", "FINISHED"]


def test_a_killed_helper_is_replaced():
    with start_search() as search:
        run_id = search.stdout.readline().strip()
        os.kill(psutil.Process(search.pid).children()[0].pid, signal.SIGKILL)
        output = search.communicate("\n")[0]
    assert (search.returncode, output.splitlines()[-1]) == (0, "1")
    assert states(run_id) == ["FINISHED"] * 4


def test_records_are_filled_in_when_the_server_comes_back(cable, name):
    notices = []
    with recording(name, notices) as search:
        search.log_trial(*trial(0))
        assert search.run_id
        cable.plugged = False
        search.log_trial(*trial(1))
        wait_until(lambda: notices)
        search.log_trial(*trial(2))
        search.check()
        cable.plugged = True
        assert search.register(penguin_model(), {}, {}, True) == 1
    assert len(notices) == 1 and "The search goes on" in notices[0]
    assert states(search.run_id) == ["FINISHED"] * 4


@pytest.mark.parametrize("request_", [b"runs/create", b"runs/log-batch", b"model-versions/create"])
def test_a_lost_reply_makes_no_duplicate(cable, name, request_):
    with recording(name) as search:
        assert search.run_id
        cable.loses_reply_to = request_
        search.log_trial(*trial(0))
        assert search.register(penguin_model(), {}, {}, True) == 1
    assert cable.loses_reply_to is None
    assert states(search.run_id) == ["FINISHED"] * 2
    assert resolve(f"models:/{name}/latest") == resolve(f"models:/{name}@champion")


def test_artifacts_that_cannot_be_stored_do_not_keep_the_run_open():
    notices = []
    with recording("e", notices) as search:
        assert search.run_id
        Path("mlruns/e").rmdir()
        Path("mlruns/e").touch()  # in the way of the experiment's folder
        search.log_trial(*trial(0))
        assert search.register(penguin_model(), {}, {"report.html": b"<p>"}, True) is None
    assert states(search.run_id) == ["FINISHED"] * 2
    assert "could not take" in notices[0] and "not registered yet" in notices[1]
    Path("mlruns/e").unlink()
    assert models("sync").exit_code == 0
    assert (find("e", 1).content(), states(search.run_id)) == (penguin_model(), ["FINISHED"] * 2)


@pytest.fixture
def cut_off(cable, name):
    """The run id of a search that ended while the server was away, as it still is."""
    notices = []
    with recording(name, notices) as search:
        assert search.run_id
        cable.plugged = False
        search.log_trial(*trial(0))
        assert search.register(penguin_model(), {}, {"report.html": b"\xff"}, True) is None
    assert "not registered yet" in notices[-1] and "models sync" in notices[-1]
    return search.run_id


def test_sync_sends_what_was_kept(cable, name, cut_off):
    assert models("sync").exit_code == 2
    with pytest.raises(InputError, match="Cannot use the MLflow store"):
        resolve(f"models:/{name}@champion")
    cable.plugged = True
    assert f"{name} version 1" in models("sync").stderr
    assert states(cut_off) == ["FINISHED"] * 2
    assert find(name, 1).content() == penguin_model()
    assert [file.path for file in client().list_artifacts(cut_off)] == ["report.html"]
    assert json.loads(models("sync", "--json").stdout) == {"searches": 0}


@pytest.mark.parametrize(("resume", "version"), [(True, 1), (False, 2)])
def test_the_next_search_sends_what_was_kept(cable, name, cut_off, resume, version):
    cable.plugged = True
    with recording(name, resume=resume) as search:
        search.log_trial(*trial(0))
        assert search.register(penguin_model(), {}, {}, True) == version
    assert states(cut_off) == ["FINISHED"] * 2
    assert len(list(trial_log_folder().iterdir())) == 1 and not list(Path().rglob("unsent/*"))


def test_an_unsent_log_is_not_replaced_and_goes_to_no_other_store(cable, name, cut_off):
    with pytest.MonkeyPatch.context() as elsewhere:
        elsewhere.delenv("MLFLOW_TRACKING_URI")
        for _ in range(2):
            with recording(name):
                pass
        assert "wait for another store" in models("sync").stderr
        assert client().search_registered_models() == []
    assert len(list(trial_log_folder().iterdir())) == 2
    cable.plugged = True
    assert models("sync").exit_code == 0 and states(cut_off) == ["FINISHED"] * 2
    assert len(list(trial_log_folder().iterdir())) == 1


def test_sync_sends_the_logs_and_records_of_the_first_release(no_store):
    for part in "searches", "unsent":
        shutil.copytree(FIRST_FORMATS / part, Path("mlruns/.automl-elm", part))
    logs = {path: TrialLog.open(path).trials() for path in trial_log_folder().iterdir()}
    assert json.loads(models("sync", "--json").stdout) == {"searches": 3}
    assert json.loads(models("sync", "--json").stdout) == {"searches": 0}
    for experiment, n_runs in {"automl-elm": 6, "kept": 2}.items():
        runs = client().search_runs([client().get_experiment_by_name(experiment).experiment_id])
        assert len(runs) == n_runs and "RUNNING" not in {run.info.status for run in runs}
    assert {path: TrialLog.open(path).trials() for path in logs} == logs


def test_a_log_of_the_first_release_is_kept_but_not_sent_to_a_strange_store_unasked():
    shutil.copytree(FIRST_FORMATS / "searches", trial_log_folder())
    for _ in range(2):
        with recording("classes"):
            pass
    assert client().get_experiment_by_name("automl-elm") is None
    assert json.loads(models("sync", "--json").stdout) == {"searches": 2}


def test_records_in_a_newer_format_are_left_alone(cable, cut_off):
    cable.plugged = True
    (kept,) = Path("mlruns").rglob("unsent/*.json")
    kept.write_text('{"format_version": 2}')
    assert "newer automl-elm" in models("sync").stderr
    assert kept.exists()

import os
import signal
import sys
import time

import psutil
import pytest

import automl_elm
from automl_elm.tracking import tags
from tests.tracking.stores import client
from tests.tuning.searches import (
    Watcher,
    checked_runs,
    own_workers,
    read_until,
    result_of,
    started,
    table,
    wait_until,
)

ENDLESS = "data.csv", "--trials=100000", "--jobs=2"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_search_with_the_best_model_so_far(number):
    table().write_csv("data.csv")
    with started(*ENDLESS) as process:
        read_until(process, "trial ")
        coordinator = psutil.Process(process.pid)
        # A service manager sends SIGTERM to every process.
        for each in [coordinator, *coordinator.children() * (number == signal.SIGTERM)]:
            each.send_signal(number)
        result = result_of(process)
    assert (result["ending"], result["model_version"]) == ("interrupted", 1)
    assert automl_elm.load("models:/data-label@champion").predict(table()).height == 150
    parent, children = checked_runs(result["run_id"], result["n_trials"])
    assert parent.info.status == "KILLED"
    states = {(child.data.tags[tags.STATE], child.info.status) for child in children}
    assert states <= {("finished", "FINISHED"), ("pruned", "KILLED"), ("stopped", "KILLED")}


def test_a_second_signal_stops_at_once(folder):
    def interrupt_twice():
        wait_until(lambda: (folder / "mlflow.db").exists() and runs())
        for _ in range(2):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.01)

    def runs():
        return client().search_runs([e.experiment_id for e in client().search_experiments()])

    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        automl_elm.tune(table(), trials=100, jobs=1, observer=Watcher({1: interrupt_twice}))
    assert not list(folder.glob("*.onnx")) and not own_workers()
    assert signal.getsignal(signal.SIGINT) is before
    assert [run.info.status for run in runs() if tags.SEARCH in run.data.tags] == ["KILLED"]


def test_a_busy_worker_ends_with_its_killed_coordinator():
    script = """
from automl_elm.search.executors.processes import Workers
workers = Workers(1)
workers.share(1000)
workers.submit(abs).result()
import time
busy = workers.submit(time.sleep)
time.sleep(0.2)
print("busy", flush=True)
busy.result()
"""
    with psutil.Popen([sys.executable, "-c", script], stdout=-1) as coordinator:
        assert coordinator.stdout.readline()
        (worker,) = own_workers(coordinator.pid)
        coordinator.kill()

    def has_ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)

"""kill -9 at random moments, each followed by --resume, until the search ends.

python -m benchmarks.scale.kills [KILLS]

It adds to the recorded kills until there are KILLS (50); delete the results to start over.
"""

import contextlib
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from automl_elm.tracking.trial_log import TrialLog
from benchmarks.measure import RESULTS, ROOT
from tests.tuning.searches import checked_runs, graph_of, versions_of

N_TRIALS = 4
COMMAND = ["automl-elm", "tune", ROOT / "examples" / "penguins.csv", "--resume", "--json"]
COMMAND += [f"--trials={N_TRIALS}", "--seed=1", "--jobs=2"]


def logged_trials():
    for path in Path().rglob("searches/*.log"):
        return TrialLog.open(path).trials()
    return []


def store_is_whole():
    if not Path("mlflow.db").exists():
        return True
    with contextlib.closing(sqlite3.connect("mlflow.db", timeout=60)) as database:
        return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def run_for(seconds, kills_all=False):
    """The summary, or None if the search was killed first."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen(COMMAND, **pipes) as process:
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            for each in [process, *process.children(recursive=True) * kills_all]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
            return None
    assert process.returncode == 0, stderr
    return json.loads(stdout)


def battered_search(chance, seconds, unbroken_graph, most_kills):
    kills, kept, summary = [], [], None
    while summary is None:
        kills_all = chance.random() < 0.5
        summary = run_for(
            chance.uniform(0, seconds) if len(kills) < most_kills else None, kills_all
        )
        now = logged_trials()
        assert now[: len(kept)] == kept, "a trial was lost"
        assert store_is_whole()
        kept = now
        if summary is None:
            has_file = any(Path().glob("*.onnx"))
            kills.append({"whole_tree": kills_all, "trials": len(kept), "has_file": has_file})
    assert checked_runs(summary["run_id"], len(kept))[0].info.status == "FINISHED"
    assert versions_of(summary["model_name"]) == [1]
    assert [graph_of(path) for path in Path().glob("*.onnx")] == [unbroken_graph]
    return kills


@contextlib.contextmanager
def empty_folder():
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        contextlib.chdir(folder),
    ):
        yield


def main(wanted):
    file = RESULTS / "scale-kills.json"
    searches = json.loads(file.read_text())["searches"] if file.exists() else []
    with empty_folder():
        started = time.perf_counter()
        graph = graph_of(run_for(None)["model_path"])
        seconds = time.perf_counter() - started
    chance = random.Random(len(searches))
    while (left := wanted - sum(map(len, searches))) > 0:
        with empty_folder():
            started = time.perf_counter()
            if kills := battered_search(chance, seconds, graph, left):
                searches.append(kills)
            else:  # another unbroken search: the machine may have become less busy
                seconds = time.perf_counter() - started
        results = {
            "kills": sum(map(len, searches)),
            "trials_a_search": N_TRIALS,
            "searches": searches,
        }
        file.write_text(json.dumps(results) + "\n")
        print(f"passed after kills at {[kill['trials'] for kill in kills]} trials", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)

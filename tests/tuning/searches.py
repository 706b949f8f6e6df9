"""Small searches, in this process or as a command, and what they leave in MLflow."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import onnx
import polars as pl
import psutil

from automl_elm.tracking import tags
from automl_elm.tuning.observer import Observer
from tests.tracking.stores import client, runs_of

COMMAND = [sys.executable, "-c", "from automl_elm.cli import main; main()", "tune"]


def table(n=150, seed=0):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, n)).round(3)
    colour = random.choice(["red", "green", "blue"], n)
    label = np.where(np.sin(2 * a) + a * b + (colour == "red") + 0.3 * noise > 0.3, "yes", "no")
    return pl.DataFrame({"a": a, "b": b, "colour": colour, "label": label})


class Watcher(Observer):
    """Keeps the notices, and calls `actions[n]` once, after the n-th trial."""

    def __init__(self, actions=None):
        self.notices, self.actions = [], dict(actions or {})

    def notify(self, text):
        self.notices.append(text)

    def advance(self, n_trials, metric, best_score):
        self.actions.pop(n_trials, lambda: None)()

    def said(self, words):
        return any(words in notice for notice in self.notices)


def own_workers(pid=None):
    workers = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            workers += [child] * ("automl_elm.search.executors.worker" in child.cmdline())
    return workers


@contextmanager
def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *map(str, arguments), "--json"], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def result_of(process):
    stdout, stderr = process.communicate(timeout=200)
    assert process.returncode == 0, stderr
    return json.loads(stdout)


def read_until(process, words):
    assert any(words in line for line in process.stderr), f"never said {words!r}"


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def graph_of(path):
    return onnx.load(path).graph.SerializeToString()


def versions_of(name):
    return sorted(int(v.version) for v in client().search_model_versions(f"name = '{name}'"))


def checked_runs(run_id, n_trials):
    """The parent and its children: one a trial, and none still running."""
    parent, children = runs_of(run_id)
    assert [int(child.data.tags[tags.TRIAL]) for child in children] == list(range(n_trials))
    assert "RUNNING" not in {run.info.status for run in (parent, *children)}
    return parent, children

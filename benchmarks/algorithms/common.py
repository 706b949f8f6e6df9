"""What the algorithms' benchmarks share."""

import contextlib
import json
import time

import pandas as pd

from benchmarks.accuracy import runs
from benchmarks.accuracy.tables import TABLES
from benchmarks.measure import RESULTS, save


class Results(dict):
    """A results file that is saved after each entry, so that a run can be made in pieces."""

    def __init__(self, name):
        self.name = f"algorithms-{name}"
        path = RESULTS / f"{self.name}.json"
        super().__init__(json.loads(path.read_text()) if path.exists() else {})

    def record(self, key, value):
        self[key] = value
        with contextlib.redirect_stdout(None):  # only the new entry is shown
            save(self.name, self)
        print(key, json.dumps(value), flush=True)


def least_seconds(action, repeats=3):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def numeric_table(name):
    """Training inputs and targets, then those of the test, from the accuracy benchmark."""
    runs.prepare([name])
    target = TABLES[name].target_name
    for part in ("train", "test"):
        frame = pd.read_csv(runs.DATA / f"{name}-{part}.csv")
        yield frame.drop(columns=target).to_numpy(float)
        yield frame[target].to_numpy()

"""What the algorithms' benchmarks share."""

import json
import time

import pandas as pd

from benchmarks.accuracy import runs
from benchmarks.accuracy.tables import TABLES
from benchmarks.measure import save, saved


class Results(dict):
    """A results file that is saved after each entry, so that a run can be made in pieces."""

    def __init__(self, name):
        self.name = f"algorithms-{name}"
        super().__init__(saved(self.name))

    def record(self, key, value):
        self[key] = value
        save(self.name, self, show=False)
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

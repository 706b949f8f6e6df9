"""One Python interface in a process of its own, so that its peak memory can be read.

Usage: `python -m benchmarks.interfaces.calls INTERFACE`, in a folder with the benchmark's files.
"""

import json
import sys
import time
from statistics import median

import numpy as np
import pandas as pd

import automl_elm


def seconds(call, enough=0.3):
    """The median of as many calls as fit in `enough` seconds."""
    times = []
    while sum(times) < enough:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return median(times)


def scoring(predict, one_row, batch, n_rows):
    predict(one_row)
    return {
        "row_ms": 1000 * seconds(lambda: predict(one_row)),
        "rows_a_second": n_rows / seconds(lambda: predict(batch)),
    }


def bare(rows, path="model.onnx"):
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    feeds = {
        each.name: rows[each.name].to_numpy(float)
        if each.type == "tensor(double)"
        else rows[each.name].fillna("").astype(str).to_numpy(object)
        for each in session.get_inputs()
    }
    first = {name: values[:1] for name, values in feeds.items()}
    return scoring(lambda given: session.run(None, given), first, feeds, len(rows))


def load(rows, path="model.onnx"):
    return scoring(automl_elm.load(path).predict, rows[:1], rows, len(rows))


def pyfunc(rows):
    import mlflow

    model = mlflow.pyfunc.load_model("models:/model@champion")
    return scoring(model.predict, rows[:1], rows, len(rows))


def estimator(_):
    table = pd.read_csv("table.csv")
    y, x = table.pop("target"), table.select_dtypes("number").to_numpy(np.float32)
    model = (automl_elm.ELMRegressor if y.dtype == float else automl_elm.ELMClassifier)(500)
    fitting = seconds(lambda: model.fit(x, y))
    return {"seconds": fitting} | scoring(model.predict, x[:1], x[:2000], len(x[:2000]))


def tune(_):
    table, function = pd.read_csv("table.csv"), automl_elm.tune
    return {"seconds": seconds(lambda: function(table, time=5))}


CALLS = {call.__name__: call for call in (bare, load, pyfunc, estimator, tune)}

if __name__ == "__main__":
    print(json.dumps(CALLS[sys.argv[1]](pd.read_csv("new.csv").drop(columns="target"))))

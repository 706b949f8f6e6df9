"""Rows a second in ONNX Runtime, beside LightGBM: `python -m benchmarks.algorithms.inference`."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from lightgbm import LGBMClassifier
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx

from automl_elm import ELMClassifier, tune
from automl_elm.runtime.session import open_session
from benchmarks.algorithms.common import Results, least_seconds
from benchmarks.algorithms.large_fit import two_classes

N_COLUMNS, N_NODES, N_TREES, N_ROWS = 50, 500, 500, 10_000


def tuned_file(frame, y):
    params = {"solver": "ridge", "activation": "tanh", "L": N_NODES, "C": 1, "encoding": "z"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        space = {"models": {"elm": {"family": "elm", "params": params}}}
        Path("space.yaml").write_text(yaml.safe_dump(space))
        return tune(frame.assign(target=y), space="space.yaml", trials=1, blend=False).model.content


def rows_a_second(content, feeds, batch, threads):
    session = open_session(content, threads)
    batches = [
        {name: values[start : start + batch] for name, values in feeds.items()}
        for start in range(0, N_ROWS, batch)
    ]
    return round(N_ROWS / least_seconds(lambda: [session.run(None, each) for each in batches], 15))


def main():
    x, y = two_classes(2 * N_ROWS, N_COLUMNS)
    (x, new), y = np.split(x, 2), y[:N_ROWS]
    frame = pd.DataFrame(x, dtype=float).add_prefix("x")
    trees = LGBMClassifier(n_estimators=N_TREES, verbose=-1).fit(x, y)
    inputs = [("X", FloatTensorType([None, N_COLUMNS]))]
    trees = convert_lightgbm(trees, initial_types=inputs, zipmap=False).SerializeToString()
    elm = to_onnx(ELMClassifier(N_NODES, C=1, random_state=0).fit(x, y), x[:1]).SerializeToString()
    columns = dict(zip(frame, np.ascontiguousarray(new.T, float), strict=True))
    contenders = {
        "lightgbm": (trees, {"X": new}),
        "tune": (tuned_file(frame, y), columns),
        "skl2onnx": (elm, {"X": new}),
    }
    results = Results("inference")
    for threads in (1, 2):
        for batch in (1000, N_ROWS):
            rates = {
                name: rows_a_second(*each, batch, threads) for name, each in contenders.items()
            }
            results.record(f"{threads} threads, batches of {batch}", rates)


if __name__ == "__main__":
    main()

"""`update` with 1% more rows against fitting again on all: python -m benchmarks.update [ROWS]

Both sides start from Parquet files, and fit the same ELM.
"""

import statistics
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from sklearn.datasets import make_friedman1

import automl_elm
from automl_elm.elm import methods
from automl_elm.elm.job import Rows
from automl_elm.elm.linalg.threads import every_core
from automl_elm.elm.recipe import Recipe
from automl_elm.encode.encoder import Encoder
from benchmarks.measure import save
from benchmarks.reading import read_dataset
from benchmarks.serving.servers import automl_elm as command

SETTINGS = {"activation": "tanh", "L": 1_000, "C": 1.0}
TUNE = "--updatable", "--space", "one.yaml", "--trials", 1, "--name", "friedman"


def write_files(n_rows):
    n_all = n_rows + n_rows // 100
    x, y = make_friedman1(n_all + 20_000, 20, noise=1.0, random_state=0)
    table = pl.DataFrame(x).with_columns(target=y)
    parts = {"old": table[:n_rows], "new": table[n_rows:n_all], "all": table[:n_all]}
    for name, part in (parts | {"test": table[n_all:]}).items():
        part.write_parquet(f"{name}.parquet")
    models = {"elm": {"family": "elm", "params": SETTINGS | {"encoding": "z"}}}
    Path("one.yaml").write_text(yaml.safe_dump({"format_version": 1, "models": models}))


def bare_refit():
    """The least that a refit does: no validation, no export, no registration."""
    dataset = read_dataset("all.parquet")
    x = Encoder.fit(dataset).transform(dataset, ["z"])["z"]
    y = (dataset.y - dataset.y.mean()) / dataset.y.std()
    rows = Rows(x, y[:, None].astype(x.dtype), np.ones(len(x), x.dtype))
    with every_core():
        methods.fit(Recipe.of(SETTINGS), rows)


def median_seconds(action, repeats):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return round(statistics.median(seconds), 3)


def measure(n_rows):
    write_files(n_rows)
    command("tune", "old.parquet", *TUNE, "--out", "old.onnx")
    update = "update", "old.onnx", "new.parquet", "--out", "updated.onnx"
    refit = "tune", "all.parquet", *TUNE, "--out", "refitted.onnx"
    seconds = {
        "in a running process": {
            "update": median_seconds(lambda: automl_elm.update("old.onnx", "new.parquet"), 5),
            "refit": median_seconds(bare_refit, 1),
        },
        "as commands": {
            "update": median_seconds(lambda: command(*update), 3),
            "refit": median_seconds(lambda: command(*refit), 1),
        },
    }
    for pair in seconds.values():
        pair["ratio"] = round(pair["refit"] / pair["update"], 1)
    errors = {
        name: round(automl_elm.load(f"{name}.onnx").evaluate("test.parquet").metrics["rmse"], 4)
        for name in ("old", "updated", "refitted")
    }
    return {"rows": n_rows, **SETTINGS, "seconds": seconds, "test_rmse": errors}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        save("update", measure(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))

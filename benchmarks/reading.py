"""Speed and memory of reading tables: python -m benchmarks.reading [read|scale|predict|start]..."""

import compileall
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from automl_elm.table.dataset import make_dataset
from automl_elm.table.options import TableOptions
from automl_elm.table.typed_table import read_typed
from benchmarks.measure import ROOT, run_measured, save, saved

COMMAND = str(Path(sys.executable).with_name("automl-elm"))
READ_AND_ENCODE = """
import sys, time
from automl_elm.encode.encoder import Encoder
from benchmarks.reading import read_dataset
started = time.perf_counter()
dataset = read_dataset(sys.argv[1])
Encoder.fit(dataset).transform(dataset)
print(time.perf_counter() - started)
"""


def read_dataset(path):
    return make_dataset(read_typed(path, TableOptions(), lambda _: None), "", lambda _: None)


def numbers(n_rows, n_columns=20):
    x = np.random.default_rng(0).normal(size=(n_rows, n_columns)).round(5)
    y = np.where(x[:, 0] + x[:, 1] * x[:, 2] > 0, "yes", "no")
    return pl.DataFrame({f"x{j}": x[:, j] for j in range(n_columns)} | {"target": y})


def mixed(n_rows, n_columns=8, n_levels=1_000):
    """Numbers with blanks, whole numbers, dates, and categories of which one needs quotes."""
    random = np.random.default_rng(1)
    others = {
        "visits": random.integers(5_000, size=n_rows),
        "day": np.datetime64("2020-01-01") + random.integers(1_500, size=n_rows).astype("m8[D]"),
        "city": pl.Series(["Oslo", "Paris, TX", "Lima", "Pune"])[random.integers(4, size=n_rows)],
        "product": "p" + pl.Series(random.integers(n_levels, size=n_rows)).cast(pl.String),
    }
    table = numbers(n_rows, n_columns)
    holed = table["x3"].set(pl.Series(random.random(n_rows) < 0.05), None)
    return pl.concat([pl.DataFrame(others), table.with_columns(holed)], how="horizontal")


def best_seconds(jobs, repeats=5):
    """The jobs take turns, so that both meet the same machine."""
    times = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - started)
    return {name: round(min(seconds), 3) for name, seconds in times.items()}


def read(folder):
    """50 MB read and typed, against pandas.read_csv with its defaults. Imports are done."""
    import pandas as pd

    pixels = np.random.default_rng(0).integers(256, size=(140_000, 100))
    mixed_text = mixed(520_000).write_csv()
    middle = mixed_text.index("Oslo", len(mixed_text) // 2)
    texts = {
        "numbers": numbers(292_000).write_csv(),
        "whole numbers": pl.DataFrame(pixels).write_csv(),
        "mixed": mixed_text,
        "mixed, one stray quote": f'{mixed_text[:middle]}5" {mixed_text[middle:]}',
    }
    path = folder / "table.csv"
    for name, text in texts.items():
        path.write_text(text)
        seconds = best_seconds(
            {"pandas": lambda: pd.read_csv(path), "automl-elm": lambda: read_dataset(path)}
        )
        ratio = round(seconds["automl-elm"] / seconds["pandas"], 2)
        yield {"table": name, "megabytes": round(len(text) / 1e6, 1), **seconds, "ratio": ratio}


def scale(folder):
    """Reading and encoding, at a usual size and at ten times that."""
    path = folder / "table.csv"
    cases = {
        "rows": [(n, 20, 1_000) for n in (100_000, 1_000_000)],
        "columns": [(5_000, n, 1_000) for n in (500, 5_000)],
        "categories": [(500_000, 8, n) for n in (10_000, 100_000)],
    }
    for grown, shapes in cases.items():
        for shape in shapes:
            mixed(*shape).write_csv(path)
            run = run_measured([sys.executable, "-c", READ_AND_ENCODE, path], cwd=ROOT)
            yield {
                "grown": grown,
                **dict(zip(("rows", "number columns", "categories"), shape, strict=True)),
                "file megabytes": round(path.stat().st_size / 1e6),
                "seconds": round(float(run.stdout), 2),
                "megabytes": run.megabytes,
            }


def predict(folder):
    """Ten million rows through the command, with a tuned model."""
    mixed(5_000).write_csv(folder / "train.csv")
    tune = ["tune", "train.csv", "--family", "elm", "--trials", "2", "--out", "model.onnx"]
    run_measured([COMMAND, *tune], cwd=folder)
    million = mixed(1_000_000)
    with (folder / "rows.csv").open("wb") as stream:
        for i in range(10):
            million.write_csv(stream, include_header=i == 0)
    run = run_measured(
        [COMMAND, "predict", "model.onnx", "rows.csv", "--out", "out.csv"], cwd=folder
    )
    yield {
        "rows": pl.scan_csv(folder / "out.csv").select(pl.len()).collect().item(),
        "file megabytes": round((folder / "rows.csv").stat().st_size / 1e6),
        "seconds": round(run.seconds, 1),
        "megabytes": run.megabytes,
    }


def start(folder):
    """Whole commands, with the source compiled as an install leaves it."""
    compileall.compile_dir(ROOT / "automl_elm", quiet=1)
    penguins = ROOT / "examples" / "penguins.csv"
    run_measured([COMMAND, "tune", penguins, "--trials", "8", "--out", "model.onnx"], cwd=folder)
    commands = {
        "predict, 344 rows": ["predict", "model.onnx", penguins],
        "predict from the registry": ["predict", "models:/penguins-species@champion", penguins],
    }
    for name, words in commands.items():
        seconds = [run_measured([COMMAND, *words], cwd=folder).seconds for _ in range(7)]
        yield {"command": name, "median seconds": round(float(np.median(seconds)), 2)}


def main(names):
    results = saved("reading")
    for part in (read, scale, predict, start):
        if part.__name__ in names or not names:
            with tempfile.TemporaryDirectory() as folder:
                results[part.__name__] = list(part(Path(folder)))
    save("reading", results)


if __name__ == "__main__":
    main(sys.argv[1:])

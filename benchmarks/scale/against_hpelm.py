"""The streamed ELM fit against hpelm's out-of-core HPELM: from a file on disk to output weights.

python -m benchmarks.scale.against_hpelm [ROWS]

Both fit 1,000 tanh nodes by least squares. Our time includes reading Parquet, sampling, typing,
encoding and starting the workers; hpelm reads arrays that are ready in HDF5 files.
"""

import math
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import hpelm
import numpy as np
import polars as pl

from automl_elm.elm.heads.targets import TargetScaler, Warp
from automl_elm.elm.linalg.threads import every_core
from automl_elm.elm.methods import fit
from automl_elm.elm.recipe import Recipe
from automl_elm.encode.encoder import Encoder
from automl_elm.resources import available_cores
from automl_elm.search.executors.processes import Workers
from automl_elm.streaming.chunks import ChunkReader, HeldOut, Part
from automl_elm.streaming.newton import output_layers
from automl_elm.streaming.passes import Pace, sum_all
from automl_elm.streaming.planning import PassCost
from automl_elm.streaming.reading import read_table
from automl_elm.streaming.refit import Refit
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import Rows
from benchmarks.measure import save
from benchmarks.scale import tables

L, N_TEST, N_VALID = 1000, 100_000, 5000
SAMPLE_BYTES = 30e6  # about 20,000 rows


def draw(n_rows, seed):
    x, signal = tables.draw(n_rows, seed)
    return x, signal + np.random.default_rng([seed, 1]).normal(0, 0.5, n_rows)


def ours(folder, seconds):
    """With no `seconds` to spare, the Gram matrix comes from the least share of the rows."""
    with Workers(available_cores()) as workers, ExitStack() as stack, every_core():
        limits = SAMPLE_BYTES, 3, folder
        dataset, table = read_table(folder / "t.parquet", TableOptions(), *limits, 0, stack, print)
        encoder, units = Encoder.fit(dataset), TargetScaler.of(dataset.y)
        held = HeldOut(dataset.lines[:N_VALID], [], None, math.inf)
        reading = ChunkReader(encoder, [], table.options, held, units, 0.0, 1.0, 100_000)
        rows = reading.rows(encoder.transform(dataset, ["z"])["z"], dataset, Warp())
        (output,) = output_layers(fit(Recipe.of({"L": L}), rows.take(slice(N_VALID, None))), False)
        refit = Refit(Part(output, ["z"], Warp()), rows.take(slice(N_VALID)))
        workers.share(reading)
        cost = PassCost(table.n_rows, tables.N_COLUMNS, tables.N_COLUMNS, 1)
        pace = Pace(cost, [L], seconds, has_clock=False, is_exact=False)
        sums, _ = sum_all(table.spool, [refit.part], workers, pace, lambda: False)
        refit.advance(sums.free[0], sums.held[0])
    assert sums.n_rows == table.n_rows

    def predict(x):
        columns = Rows(dataset.schema, dict(zip(dataset.values, x.T.copy(), strict=True)))
        return units.restore(refit.final.scores(encoder.transform(columns, ["z"])["z"])[:, 0])

    return predict


def theirs(folder):
    """In single precision, which is faster than its default, and with nodes drawn as ours are."""
    options = {"precision": "single", "batch": 4000, "norm": 1.0}
    model, random = (
        hpelm.HPELM(tables.N_COLUMNS, 1, tprint=1e9, **options),
        np.random.default_rng(0),
    )
    draws = random.standard_normal((L, tables.N_COLUMNS + 1)).T
    model.add_neurons(L, "tanh", draws[1:] / math.sqrt(tables.N_COLUMNS), draws[0].copy())
    model.train(str(folder / "x.h5"), str(folder / "y.h5"))
    return lambda x: model.predict(x)[:, 0]


FITS = {
    "automl-elm, Gram of all rows": lambda folder: ours(folder, math.inf),
    "automl-elm, least Gram share": lambda folder: ours(folder, 0.0),
    "hpelm, single precision": theirs,
}


def main(n_rows):
    (x, y), (test_x, test_y), results = draw(n_rows, 1), draw(N_TEST, 0), {"rows": n_rows, "L": L}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pl.DataFrame(x).with_columns(target=y).write_parquet(folder / "t.parquet")
        hpelm.make_hdf5(x, str(folder / "x.h5"))
        hpelm.make_hdf5(y[:, None], str(folder / "y.h5"))
        for label, fit_one in FITS.items():
            started = time.perf_counter()
            predict = fit_one(folder)
            seconds = time.perf_counter() - started
            rmse = float(np.sqrt(np.mean((predict(test_x) - test_y) ** 2)))
            results[label] = {"seconds": round(seconds, 2), "test_rmse": round(rmse, 4)}
    save("scale-hpelm", results)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000)

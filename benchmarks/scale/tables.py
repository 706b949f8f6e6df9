"""A made-up table of any length: 20 numbers, and a class that they decide up to noise."""

import numpy as np
import polars as pl
import pyarrow.parquet

N_COLUMNS = 20
_PART = 250_000


def draw(n_rows, seed):
    """(x, signal): waves, products and steps of 12 of the columns."""
    x = np.random.default_rng(seed).standard_normal((n_rows, N_COLUMNS)).round(4)
    a = x.T
    signal = 1.5 * np.sin(2 * a[0]) + a[1] * a[2] + 0.8 * np.abs(a[3]) - 0.5 * a[4] ** 2
    signal += (
        2 * (a[5] > 0.5) * (a[6] < 0) + np.tanh(a[7] + a[8] - a[9]) + 0.5 * a[10] * (a[11] > 0)
    )
    return x, signal


def frame(n_rows, seed):
    x, signal = draw(n_rows, seed)
    noise = np.random.default_rng([seed, 1]).logistic(size=n_rows)
    columns = {f"x{at}": column for at, column in enumerate(x.T)}
    return pl.DataFrame(columns | {"label": (2 * signal + noise > 1).astype(np.int8)})


def least_log_loss(n_rows, seed):
    """Of the true probabilities: no model can expect to do better."""
    margin = (2 * draw(n_rows, seed)[1] - 1) * (2.0 * frame(n_rows, seed)["label"].to_numpy() - 1)
    return float(np.logaddexp(0, -margin).mean())


def write(path, n_rows):
    """As Parquet or CSV by the path's ending, unless it is there. Seed 0 is left for tests."""
    if path.exists():
        return path
    draft = path.with_suffix(".part")
    parts = (frame(min(_PART, n_rows - at), at + 1) for at in range(0, n_rows, _PART))
    if path.suffix == ".csv":
        with draft.open("wb") as stream:
            for at, part in enumerate(parts):
                part.write_csv(stream, include_header=not at)
    else:
        schema = frame(1, 0).to_arrow().schema
        with pyarrow.parquet.ParquetWriter(draft, schema, use_dictionary=False) as writer:
            for part in parts:
                writer.write_table(part.to_arrow())
    return draft.replace(path)

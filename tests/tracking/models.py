"""Small real models to register."""

import functools

import polars as pl

from automl_elm.table.options import TableOptions
from tests.support import PENGUINS, load_dataset, small_model


@functools.cache
def penguin_model(ridge=1.0, target="species", drop=(), rows=None):
    table = pl.read_csv(PENGUINS, infer_schema=False).sample(fraction=1, shuffle=True, seed=0)
    dataset = load_dataset(table[:rows], TableOptions(target=target, drop=drop))
    return small_model(dataset, ridge, params={"L": 8, "C": 1 / ridge})

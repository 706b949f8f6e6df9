"""The short way for a few rows in memory gives what the reader of tables gives."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from automl_elm.errors import InputError
from automl_elm.table.conform import read_rows
from automl_elm.table.few_rows import MOST_ROWS, plain_feeds
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import Column, Schema

STAMPS = pd.to_datetime(["1969-12-31 23:59:59.5", "2024-03-01 12:30:00.0", None])


def schema_of(kind, **settings):
    return Schema((Column("x", "x", kind, **settings),), Column("y", "y", "number"))


def from_the_reader(table, schema):
    ((_, rows),) = read_rows(table, schema, TableOptions(), lambda _: None, ())
    return rows.feeds()


@pytest.mark.parametrize("beside", [{}, {"other": "a"}])
@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("number", pd.Series([1.234, np.nan, -np.inf])),
        ("number", pd.Series([0.1, 2], dtype="float32")),
        ("number", pd.Series([2**62, None], dtype="Int64")),
        ("number", pd.Series([1, 2.5, None], dtype=object)),
        ("category", pd.Series([" EU ", "NA", None, "", "Köln"])),
        ("category", pd.Series(["a", None], dtype="category")),
        ("category", pd.Series([7, -1])),
        ("category", pd.Series([np.nan])),
        ("boolean", pd.Series([True, False, None], dtype="boolean")),
        ("boolean", pd.Series(["Yes", "0"])),
        ("text", pd.Series(["Late,  again", None])),
        ("date", pd.Series(STAMPS)),
        ("date", pd.Series(STAMPS.tz_localize("Europe/Paris"))),
        ("date", pd.Series([datetime.date(2020, 2, 1), None])),
        ("date", pd.Series(["2020-02-01T03:04:05Z", "1 Feb 2020", "NA"])),
    ],
)
def test_plain_cells_give_the_readers_feeds(kind, cells, beside):
    frame, schema = pd.DataFrame({"x": cells} | beside), schema_of(kind, decimal=",")
    untouched = frame.copy()
    for table in (frame, pl.from_pandas(frame)):
        np.testing.assert_equal(plain_feeds(table, schema), from_the_reader(table, schema))
    pd.testing.assert_frame_equal(frame, untouched)


@pytest.mark.parametrize(
    ("kind", "table"),
    [
        ("number", {"x": ["1,234"]}),
        ("date", {"x": ["01/02/2020"]}),
        ("category", {"x": [0.1]}),
        ("number", {"X": [1]}),
        ("number", {"x": []}),
        ("number", {"x": [1] * (MOST_ROWS + 1)}),
    ],
)
def test_other_cells_are_left_to_the_reader(kind, table):
    assert plain_feeds(table, schema_of(kind, date_order="dmy")) is None


def test_the_reader_words_each_refusal():
    table, schema = {"x": ["a" * 2_000_000]}, schema_of("text")
    assert plain_feeds(table, schema) is None
    with pytest.raises(InputError, match="The table, row 1"):
        from_the_reader(table, schema)

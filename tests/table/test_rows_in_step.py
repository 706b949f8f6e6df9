"""`predict` gives a row for each row, and kept cells as they were."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from automl_elm.runtime.model import Model
from automl_elm.table.options import TableOptions
from tests.support import small_model
from tests.table.samples import as_csv, read, save, workbook

HEADER = ["weight", "z", "colour"]
ROWS = [[i / 4 + 1, i % 7 / 2, ["red", "blue"][i % 2]] for i in range(20)]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


@pytest.fixture(scope="module")
def model():
    table = FRAME.assign(weight=[f"{x} kg" for x in FRAME["weight"]], y=np.arange(20) / 3)
    table.loc[3, "z"] = np.nan
    return Model(small_model(read(table)[0]))


@pytest.mark.parametrize("header", [0, None])
@pytest.mark.parametrize("first", ["3.2,,", ",,red", ",,", "3.2"])
def test_a_first_row_with_blanks_is_no_title(first, header, model, tmp_path):
    path = save(tmp_path, f"{first}\n{as_csv(ROWS)}")
    assert len(model.predict(path, TableOptions(header=header))) == 21


def test_a_quantity_is_no_row_of_units(model, tmp_path):
    assert len(model.predict(save(tmp_path, [HEADER, ["3 kg", "", ""], *ROWS]))) == 21
    assert len(model.predict(save(tmp_path, [HEADER, ["kg", "1/s", ""], *ROWS]))) == 20


def test_a_blank_row_in_a_sheet_is_scored(model, tmp_path):
    rows = [HEADER, *ROWS[:5], [""] * 3, *ROWS[5:]]
    scored = model.predict(workbook(tmp_path / "t.xlsx", data=[*rows, [" "]]))
    pd.testing.assert_frame_equal(scored, model.predict(save(tmp_path, rows)))


def test_a_dict_of_single_values_is_one_row(model):
    row = dict(zip(HEADER, ROWS[0], strict=True))
    pd.testing.assert_frame_equal(model.predict(row), model.predict(FRAME[:1]))


def test_kept_cells_of_a_sheet(model, tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[[*HEADER, "key"], [2.859, 1, "red", "2.8590"]])
    scored = model.predict(path, TableOptions(decimal=","), keep=["weight", "key"])
    assert scored.iloc[0, :2].tolist() == ["2.859", "2.8590"]
    assert scored["prediction"][0] == model.predict(path)["prediction"][0]


def test_kept_decimals(model, tmp_path):
    key = decimal.Decimal("12345678901234567891")
    pl.from_pandas(FRAME).with_columns(key=key).write_parquet(tmp_path / "t.parquet")
    assert model.predict(tmp_path / "t.parquet", keep=["key"])["key"][0] == key


@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([2**53 + 1, None], dtype="Int64"),
        pd.Series([2**53 + 1, None], dtype=object),
        pd.Series([2**53 + 1, None], dtype="Int64").astype("category"),
        pd.Series([True, False]),
        pd.Series([True, None], dtype="boolean"),
        pd.Series(pd.to_datetime(["2020-01-01T10:00+05:30", None])),
    ],
)
def test_kept_cells_of_a_frame(cells, model):
    kept = model.predict(FRAME[:2].assign(key=cells), keep=["key"])["key"]
    assert kept.dropna().tolist() == cells.dropna().tolist()
    assert kept.isna().tolist() == cells.isna().tolist()

"""The rules for one cell, and whole columns against them."""

import datetime
import math

import numpy as np
import polars as pl
import pytest

from automl_elm.table.columns.date.spellings import parse_date, to_dates
from automl_elm.table.columns.number.spellings import parse_number, to_numbers

NUMBERS = {
    **{"1.5": 1.5, " -2 ": -2, "+3": 3, ".5": 0.5, "5.": 5, "1e3": 1000, "1,5E-2": 0.015},
    **{"1,5": 1.5, "1,234.5": 1234.5, "1.234,5": 1234.5, "1 234,5": 1234.5, "1'234.5": 1234.5},
    **{"1,234,567": 1234567, "1.234.567": 1234567, "12,34,567": 1234567, "0,123": 0.123},
    **{"12%": 12, "$1,200.00": 1200, "-$5": -5, "5 €": 5, "(0.5)": -0.5, "0.5-": -0.5, "−7": -7},
    **{"1e400": math.inf, "-inf": -math.inf, "1e-320": 1e-320, "9007199254740993": 2.0**53},
    **dict.fromkeys(["", "  ", "NA", "?", "nan", "#DIV/0!"], math.nan),
    **dict.fromkeys(["abc", "1-2", "1.2.3", "1,23,4", "--5", "(5", "1_000", "0x1F", "5 6"], None),
}
DATES = {
    "2020-02-29": "2020-02-29",
    "2020-2-9": "2020-02-09",
    "2020-02-29 13:14": "2020-02-29T13:14",
    "2020-02-29T13:14:15.678Z": "2020-02-29T13:14:15",
    "2020-02-29T01:14:15+02:00": "2020-02-28T23:14:15",
    "2020-02-29 23:00:00 -0530": "2020-03-01T04:30",
    "9999-12-31": "9999-12-31",
    "0001-01-01": "0001-01-01",
    "2020-02": "2020-02-01",
    "20200229": "2020-02-29",
    "3/4/2020 12:05 AM": "2020-04-03T00:05",
    "03.04.68": "2068-04-03",
    "03.04.69": "1969-04-03",
    "Sat, 29 Feb 2020 1:02:03 pm GMT": "2020-02-29T13:02:03",
    "September 3rd, 2020": "2020-09-03",
    "13:14:15": "1970-01-01T13:14:15",
    **dict.fromkeys(["2021-02-29", "2020-13-01", "2020-01-01 25:00", "soon", "44770"], None),
}


def seconds(iso):
    return iso and datetime.datetime.fromisoformat(iso).replace(tzinfo=datetime.UTC).timestamp()


@pytest.mark.parametrize("decimal", ".,")
def test_numbers(decimal):
    cases = NUMBERS | {"1,234": 1234, "1.234": 1.234}
    cases |= {"1,234": 1.234, "1.234": 1234} if decimal == "," else {}
    np.testing.assert_equal({text: parse_number(text, decimal) for text in cases}, cases)
    column = to_numbers(pl.Series(list(cases)), decimal)
    np.testing.assert_array_equal(column.values, np.array(list(cases.values()), float))
    assert column.strays.tolist() == [i for i, x in enumerate(cases.values()) if x is None]


def test_dates():
    cases = {text: seconds(iso) for text, iso in DATES.items()} | {"": math.nan, "NaT": math.nan}
    np.testing.assert_equal({text: parse_date(text, "dmy") for text in cases}, cases)
    for repeats in 1, 1_000:  # a long column is parsed by its distinct cells
        column = to_dates(pl.Series(list(cases) * repeats), "dmy")
        expected = list(cases.values()) * repeats
        np.testing.assert_array_equal(column.values, np.array(expected, float))
        assert column.strays.tolist() == [i for i, x in enumerate(expected) if x is None]

"""Moved to `table.series` and the column types."""

from functools import partial
from typing import Any

from automl_elm.table import series
from automl_elm.table.columns.date.spellings import to_dates
from automl_elm.table.columns.number.spellings import to_numbers
from automl_elm.table.rows import Words
from automl_elm.table.words import fold

__all__ = ["to_dates", "to_numbers", "to_words"]


def to_words(cells: Any, kind: str, keeps_case: bool = False) -> Words:
    return series.to_words(cells, str if kind == "text" else partial(fold, keeps_case=keeps_case))

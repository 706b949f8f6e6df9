"""Keeps times from shifting between training and prediction.

A time without a zone counts as UTC, so 10:00 and 10:00+02:00 lie two hours apart. Only the user
knows whether they should, so a column must have offsets from UTC in both tables or in neither.
"""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from automl_elm.errors import InputError
from automl_elm.table.column_type import Quote, quote_field
from automl_elm.table.columns.date.spellings import DAY
from automl_elm.table.io.block import Block
from automl_elm.table.schema import Column
from automl_elm.table.series import Parsed, as_strings

# These match whole cells, in `re`, Polars and ONNX Runtime alike.
WITH_ZONE = r"(?i)^[^:]*:.*(?:z|utc|gmt|[-+][\d:]+)\s*$"
WITH_OFFSET = r"^[^:]*:.*[-+][0:]*[1-9][\d:]*\s*$"


def of_training(block: Block, name: str, parsed: Parsed) -> str:
    """The `zone` of a training column."""
    is_date = ~np.isnan(parsed.values)
    if block.declared.get(name) == "offset" or parsed.has_unusual(WITH_OFFSET):
        return "offset" if _has(WITH_ZONE, block, name)[is_date].all() else ""
    if not (parsed.values[is_date] % DAY).any():
        return "days"
    return "" if _has(WITH_ZONE, block, name)[is_date].all() else "local"


def check_cells(block: Block, column: Column, seconds: np.ndarray) -> None:
    """Refuses a later table that would be read on another clock than training's."""
    if column.zone:
        matches = _has(pattern_for(column), block, column.name)
        _check(column, matches, seconds, partial(block.holding, column.name))


def check_texts(column: Column, texts: Sequence[str], seconds: np.ndarray) -> None:
    if column.zone:
        matches = np.array([re.match(pattern_for(column), text[:200]) for text in texts], bool)
        _check(column, matches, seconds, partial(quote_field, column, texts))


def pattern_for(column: Column) -> str:
    """What every cell must match if training had offsets, and otherwise none may."""
    return WITH_ZONE if column.zone == "offset" else WITH_OFFSET


def _check(column: Column, matches: np.ndarray, seconds: np.ndarray, quote: Quote) -> None:
    is_shifted = ~matches if column.zone == "offset" else matches
    if column.zone == "days":  # midnight in UTC is one of training's days, however it is written
        is_shifted = is_shifted & (seconds % DAY != 0)
    if not len(rows := np.flatnonzero(is_shifted & ~np.isnan(seconds))):
        return
    if column.zone == "offset":
        raise InputError(
            f"{quote(rows)}, without a time zone, but training's times had one, so these would "
            "shift. Add their offset, as in 2024-01-31T10:00+01:00 or with pandas' tz_localize."
        )
    raise InputError(
        f"{quote(rows)}, with an offset from UTC, but training's dates had none, so these would "
        "shift. Write them without one, on the clock of training, as with tz_localize(None)."
    )


def _has(pattern: str, block: Block, name: str) -> np.ndarray:
    cells = block.columns[name]
    if not cells.dtype.is_temporal():
        return as_strings(cells).str.contains(pattern).fill_null(False).to_numpy()
    has_zone = getattr(cells.dtype, "time_zone", None) is not None
    has_offset = block.declared.get(name) == "offset"
    return np.full(len(cells), has_zone if pattern == WITH_ZONE else has_offset)

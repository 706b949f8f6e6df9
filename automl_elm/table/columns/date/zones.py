"""Keeps times from shifting between training and prediction.

A time without a zone counts as UTC, so 10:00 and 10:00+02:00 lie two hours apart. Only the user
knows whether they should, so a column must have offsets from UTC in both tables or in neither.
"""

import re
from collections.abc import Sequence

import numpy as np

from automl_elm.table.columns.date.spellings import DAY
from automl_elm.table.io.block import Block
from automl_elm.table.schema import Column
from automl_elm.table.series import NO_ROWS, Parsed, as_strings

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


def shifted_cells(block: Block, column: Column, seconds: np.ndarray) -> np.ndarray:
    """The rows of a later table that would be read on another clock than training's."""
    if not column.zone:
        return NO_ROWS
    return _shifted(column, _has(pattern_for(column), block, column.name), seconds)


def shifted_texts(column: Column, texts: Sequence[str], seconds: np.ndarray) -> np.ndarray:
    if not column.zone:
        return NO_ROWS
    pattern = re.compile(pattern_for(column))
    return _shifted(column, np.array([bool(pattern.match(t[:200])) for t in texts], bool), seconds)


def pattern_for(column: Column) -> str:
    """What every cell must match if training had offsets, and otherwise none may."""
    return WITH_ZONE if column.zone == "offset" else WITH_OFFSET


def advice(column: Column) -> str:
    if column.zone == "offset":
        return (
            "without a time zone, but training's times had one, so these would shift. "
            "Add their offset, as in 2024-01-31T10:00+01:00 or with pandas' tz_localize."
        )
    return (
        "with an offset from UTC, but training's dates had none, so these would shift. "
        "Write them without one, on the clock of training, as with pandas' tz_localize(None)."
    )


def _shifted(column: Column, matches: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    is_shifted = ~matches if column.zone == "offset" else matches
    if column.zone == "days":  # midnight in UTC is one of training's days, however it is written
        is_shifted = is_shifted & (seconds % DAY != 0)
    return np.flatnonzero(is_shifted & ~np.isnan(seconds))


def _has(pattern: str, block: Block, name: str) -> np.ndarray:
    cells = block.columns[name]
    if not cells.dtype.is_temporal():
        return as_strings(cells).str.contains(pattern).fill_null(False).to_numpy()
    has_zone = getattr(cells.dtype, "time_zone", None) is not None
    has_offset = block.declared.get(name) == "offset"
    return np.full(len(cells), has_zone if pattern == WITH_ZONE else has_offset)

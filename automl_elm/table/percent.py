"""Whether `51%` is 0.51, as a spreadsheet holds it, or 51. Training's numbers settle that."""

from collections.abc import Callable

import numpy as np

from automl_elm.errors import InputError
from automl_elm.table.schema import Column

_SAMPLE = 200
_ENOUGH = 10  # cells to show the scale of a whole column
Quote = Callable[[np.ndarray], str]  # the cells of these rows, with their places


def scale_of(values: np.ndarray) -> str:
    """What a percentage among these numbers would be: a "fraction", "points" or "unclear"."""
    sizes = np.abs(values[:: 1 + len(values) // _SAMPLE])
    if not len(sizes := sizes[sizes > 0]):  # a sparse column
        sizes = np.abs(values[np.abs(values) > 0])
    if 2 * np.count_nonzero(sizes >= 2) > len(sizes):
        return "points"
    are_small = np.count_nonzero(sizes <= 1) >= 0.9 * len(sizes) and (sizes < 1).any()
    return "fraction" if are_small else "unclear"


def training_scale(values: np.ndarray, signed: np.ndarray) -> tuple[str, float | None]:
    """A column's `percent` and `largest_plain`. `values` holds 51 in the `signed` rows of `51%`."""
    if not len(signed):
        return scale_of(values), None
    if (np.abs(plain := np.delete(values, signed)) > 0).any():
        return "fraction" if scale_of(plain) == "fraction" else "points", None
    largest = np.abs(values[np.isfinite(values)]).max(initial=100) / 100
    return "fraction", 2 * float(largest)


def lacks_signs(column: Column, values: np.ndarray, signed: np.ndarray) -> bool:
    """Whether a column that had `51%` in training now has 51 throughout."""
    if column.largest_plain is None or len(signed):
        return False
    sizes = np.abs(values[np.abs(values) > 0])
    return len(sizes) >= _ENOUGH and bool(np.median(sizes) > column.largest_plain)


def scaled(column: Column, values: np.ndarray, signed: np.ndarray, quote: Quote) -> np.ndarray:
    """The numbers as the model takes them."""
    if lacks_signs(column, values, signed):
        return values / 100
    if column.largest_plain is not None:
        large = np.flatnonzero(np.isfinite(values) & (np.abs(values) > column.largest_plain))
        if len(rows := np.setdiff1d(large, signed)):
            raise InputError(
                f"{quote(rows)}, but training read percentages there. Write 51% or 0.51, not 51."
            )
    if not len(signed):
        return values
    if column.percent == "unclear":
        raise InputError(
            f"{quote(signed)}, but training had no % signs there, so 51% may mean 51 or 0.51. "
            "Write plain numbers, as in training."
        )
    if column.percent == "fraction":
        values = values.copy()
        values[signed] /= 100
    return values


def doubt(column: Column, values: np.ndarray, signed: np.ndarray, quote: Quote) -> str | None:
    """A notice, if these cells may be on another scale than the column's others."""
    if lacks_signs(column, values, signed):
        return f"{quote(np.flatnonzero(np.abs(values) > 0))}. As in training, 51 counts as 51%."
    if not len(signed):
        if not are_fractions_for_points(column, values):
            return None
        return (
            f"{quote(np.flatnonzero(np.abs(values) > 0))}, far less than in training. "
            "If these are a spreadsheet's percent cells, which hold 51% as 0.51, multiply by 100."
        )
    if column.largest_plain is not None:
        return None
    reading = "0.51" if column.percent == "fraction" else "51"
    cause = "in this older model" if column.percent == "unknown" else "to match training's numbers"
    return (
        f"{quote(signed)}. 51% counts as {reading} there, {cause}. "
        "If that is wrong, write plain numbers."
    )


def are_fractions_for_points(column: Column, values: np.ndarray) -> bool:
    if column.percent != "points" or len(values) < 3 or abs(values[0]) > 1:
        return False
    sizes = np.abs(values)
    return not (sizes > 1).any() and len(np.unique(sizes[sizes > 0])) >= 3

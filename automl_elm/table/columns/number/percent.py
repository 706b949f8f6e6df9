"""Whether `51%` is 51, or 0.51 as a spreadsheet holds it. Training's numbers settle that."""

from collections.abc import Callable

import numpy as np

from automl_elm.errors import InputError
from automl_elm.table.schema import Column

_SAMPLE = 200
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
    """A column's `percent` and `largest_fraction`. `values` holds 51 in the `signed` rows."""
    if not len(signed):
        return scale_of(values), None
    plain = np.delete(values, signed)
    if np.count_nonzero(np.abs(plain) > 0) > len(signed) and scale_of(plain) == "fraction":
        return "fraction", None
    return "points", 2 * float(np.abs(values[signed]).max()) / 100


def scaled(column: Column, values: np.ndarray, signed: np.ndarray, quote: Quote) -> np.ndarray:
    """The numbers as the model takes them. Each depends on its own cell alone."""
    if len(signed) and column.percent == "unclear":
        raise InputError(
            f"{quote(signed)}, but training had no % signs there, so 51% may mean 51 or 0.51. "
            "Write plain numbers, as in training."
        )
    if len(signed) and column.percent == "fraction":
        values = values.copy()
        values[signed] /= 100
    return values


def are_percent_cells(column: Column, values: np.ndarray, signed: np.ndarray) -> bool:
    """Whether a sheet's column holds as 0.51 what training read as `51%`."""
    if column.largest_fraction is None or len(signed):
        return False
    return not (np.abs(values) > column.largest_fraction).any()


def doubt(column: Column, values: np.ndarray, signed: np.ndarray, quote: Quote) -> str | None:
    """A notice, if these cells may be on another scale than the column's others."""
    if not len(signed):
        if not are_fractions_for_points(column, values):
            return None
        return (
            f"{quote(np.flatnonzero(np.abs(values) > 0))}, far less than in training. "
            "If these are a spreadsheet's percent cells, which hold 51% as 0.51, multiply by 100."
        )
    if column.largest_fraction is not None:  # training had such signs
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
    largest = min(1, column.largest_fraction or 1)
    return not (sizes > largest).any() and len(np.unique(sizes[sizes > 0])) >= 3

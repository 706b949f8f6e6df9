"""Whether `51%` is 51, or 0.51 as a spreadsheet holds it. Training's numbers settle that."""

from functools import partial

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table.column_type import Quote
from automl_elm.table.io.block import Block
from automl_elm.table.schema import Column
from automl_elm.table.series import Parsed

_SAMPLE = 200


def scale_of(values: np.ndarray) -> str:
    """What a percentage among these numbers would be: a "fraction", "points" or "unclear"."""
    sizes = np.abs(values[:: 1 + len(values) // _SAMPLE])
    if not len(sizes := sizes[sizes > 0]):  # a sparse column
        sizes = np.abs(values[np.abs(values) > 0])
    if 2 * np.count_nonzero(sizes >= 2) > len(sizes):
        return "points"
    are_small = np.count_nonzero(sizes <= 1) >= 0.9 * len(sizes) and (sizes < 1).any()
    return "fraction" if are_small else "unclear"


def training_scale(parsed: Parsed) -> tuple[str, float | None]:
    """A column's `percent` and `largest_fraction`."""
    values, signed = parsed.values, parsed.percents
    if not len(signed):
        return scale_of(values), None
    plain = np.delete(values, signed)
    if np.count_nonzero(np.abs(plain) > 0) > len(signed) and scale_of(plain) == "fraction":
        return "fraction", None
    return "points", 2 * float(np.abs(values[signed]).max()) / 100


def scaled(column: Column, parsed: Parsed, quote: Quote) -> np.ndarray:
    """The numbers as the model takes them. Each depends on its own cell alone."""
    values, signed = parsed.values, parsed.percents
    if len(signed) and column.percent == "unclear":
        raise InputError(
            f"{quote(signed)}, but training had no % signs there, so 51% may mean 51 or 0.51. "
            "Write plain numbers, as in training."
        )
    if len(signed) and column.percent == "fraction":
        values = values.copy()
        values[signed] /= 100
    return values


def on_scale(block: Block, column: Column, parsed: Parsed, notify: Notify) -> np.ndarray:
    """As `scaled`, with a notice if these cells may be on another scale than training's."""
    quote, largest = partial(block.holding, column.name), column.largest_fraction
    values = scaled(column, parsed, quote)
    if len(parsed.percents):
        if largest is None:  # training had few such signs or none
            reading = "0.51" if column.percent == "fraction" else "51"
            is_old = column.percent == "unknown"
            notify(
                f"{quote(parsed.percents)}. 51% counts as {reading} there, "
                f"{'in this older model' if is_old else "to match training's numbers"}. "
                "If that is wrong, write plain numbers."
            )
    elif block.is_sheet and largest is not None and not (np.abs(values) > largest).any():
        notify(f"{block.origin}: in column {column.name!r}, 0.51 counts as 51%.")
        return values * 100
    elif are_fractions_for_points(column, values):
        notify(
            f"{quote(np.flatnonzero(np.abs(values) > 0))}, far less than in training. "
            "If these are a spreadsheet's percent cells, which hold 51% as 0.51, multiply by 100."
        )
    return values


def are_fractions_for_points(column: Column, values: np.ndarray) -> bool:
    if column.percent != "points" or len(values) < 3 or abs(values[0]) > 1:
        return False
    sizes = np.abs(values)
    largest = min(1, column.largest_fraction or 1)
    return not (sizes > largest).any() and len(np.unique(sizes[sizes > 0])) >= 3

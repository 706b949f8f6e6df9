"""Whether whole numbers with leading zeros are codes, like 007, or numbers, like 05."""

import numpy as np
import polars as pl

from automl_elm.table.io.block import Block

_SAMPLE = 60


def padded_rows(cells: pl.Series, values: np.ndarray) -> np.ndarray:
    """The cells like 007, in a column of whole numbers."""
    head = values[:_SAMPLE]
    if cells.dtype != pl.String or (np.floor(head) < head).any():
        return np.zeros(0, int)
    rows = (cells < "1").arg_true()
    return rows.filter(cells.gather(rows).str.contains(r"^\s*0\d+\s*$")).to_numpy()


def are_padded_numbers(cells: pl.Series, values: np.ndarray, padded: np.ndarray) -> bool:
    """Codes share a width. A rare 05 may be an age."""
    widths = cells.gather(padded[:_SAMPLE]).str.strip_chars().str.len_chars().to_numpy()
    if len(padded) > max(2, 0.02 * len(cells)):
        return False
    n_shorter = (cells.filter(~np.isnan(values)).str.len_chars() < widths.min()).sum()
    return bool(widths.min() == 2 or n_shorter > 0.1 * len(cells))


def padding_notice(
    block: Block, name: str, padded: np.ndarray, are_numbers: bool, is_target: bool
) -> str:
    cell = block.quote(name, padded[:1])
    if are_numbers:
        option = "--task classification" if is_target else f"--type {name}=category"
        return f"Column {name!r} counts as numbers, despite {cell}. For codes, pass {option}."
    option = "--task regression" if is_target else f"--type {name}=number"
    return (
        f"Column {name!r} counts as categories, since {cell} looks like a code. "
        f"For numbers, pass {option}."
    )

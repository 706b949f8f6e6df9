"""Rows that are no examples: empty ones, repeated headers, totals and notes under the table."""

import re

import numpy as np
import polars as pl

from automl_elm.errors import Notify
from automl_elm.table.columns.number.spellings import is_number, parse_number, to_numbers
from automl_elm.table.io.block import Block, count
from automl_elm.table.series import HEAD, is_usable
from automl_elm.table.words import as_text

_SUMMARY = re.compile(
    r"((grand|sub)[- ]?)?(totals?|totale|sum|summe|gesamt|average|avg|mean|median)\b.{0,20}", re.I
)
_LAST_ROWS = 10
_SUMMED_COLUMNS = 20


def without_stray_rows(block: Block, notify: Notify) -> Block:
    block = block.keep(~block.blank_rows())
    headers = _repeated_headers(block)
    if len(headers):
        notify(f"{block.place(headers[0])}: left out {count(len(headers), 'repeated header')}.")
        block = block.keep(~np.isin(np.arange(len(block)), headers))
    end = len(block)
    while end > max(3, len(block) - _LAST_ROWS) and (what := footer_kind(block, end - 1)):
        end -= 1
        shown = ", ".join(filter(None, _cells(block, end)))[:60]
        notify(f"{block.place(end)}: left out {what}: {shown!r}.")
    return block.keep(np.arange(len(block)) < end)


def _repeated_headers(block: Block) -> np.ndarray:
    named = [(n, c) for n, c in block.columns.items() if not n.startswith("column_")][:5]
    if len(named) < 2 or any(cells.dtype != pl.String for _, cells in named):
        return np.zeros(0, np.int64)
    name, cells = named.pop()
    rows = (cells == name).arg_true().to_numpy()
    for name, cells in named:
        rows = rows[(cells.gather(rows).str.strip_chars(" \ufeff") == name).fill_null(False)]
    return rows


def _cells(block: Block, row: int) -> list[str]:
    return [as_text(c[row]).strip() if is_usable(c) else "" for c in block.columns.values()]


def footer_kind(block: Block, row: int) -> str | None:
    """What the row is, if it sums up or comments on the rows above it."""
    cells, columns = _cells(block, row), list(block.columns.values())
    words = [i for i, cell in enumerate(cells) if not is_number(cell)]
    is_new = all(
        columns[i].dtype == pl.String and not (columns[i][:row] == columns[i][row]).any()
        for i in words[:2]
    )
    if not is_new:
        return None
    filled = sum(map(bool, cells))
    usually_filled = sum(map(bool, _cells(block, 0))) if len(words) == 1 else filled
    if len(words) == filled == 1 and words[0] < 2 and usually_filled > 2:
        return "a note"
    is_labelled = len(words) == 1 and bool(_SUMMARY.fullmatch(cells[words[0]]))
    if is_labelled and (words[0] == 0 or filled < usually_filled):
        return "a totals row"
    numbers = [i for i, cell in enumerate(cells) if cell and i not in words][:_SUMMED_COLUMNS]
    needed = 1 if is_labelled else max(2, len(numbers) / 2)
    return (
        "a totals row" if sum(_is_sum(columns[i][: row + 1]) for i in numbers) >= needed else None
    )


def _is_sum(cells: pl.Series) -> bool:
    # Most last rows are ruled out by a look at a few others. Only a short signed sum is as small.
    *some, last = np.array([parse_number(as_text(cell)) for cell in cells.tail(50)], float)
    low, high = np.fmin.reduce(some), np.fmax.reduce(some)
    if last <= high and (low >= 0 or (len(cells) > HEAD and last >= low)):
        return False
    values = to_numbers(cells).values[:-1]
    values = values[np.isfinite(values)]
    with np.errstate(over="ignore"):
        return bool(np.count_nonzero(values) > 2 and np.isclose(values.sum(), last, 1e-3, 0))

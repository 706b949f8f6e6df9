"""Settles 1,234 and 1.234: by the column, by the rest of the file, or by training."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table.columns.number.spellings import AMBIGUOUS, SHOWS
from automl_elm.table.series import Parsed, has_fractions, is_text

if TYPE_CHECKING:
    import polars as pl

    from automl_elm.table.io.block import Block

_MARK_NAMES = {".": "point", ",": "comma"}
_HEAD = 40
_SAMPLE = 5_000


def settle_decimals(
    block: Block, parsed: Mapping[str, Parsed], trained: Mapping[str, str], notify: Notify
) -> dict[str, str]:
    """The decimal mark of each number column. `parsed` holds them as read with a point."""
    marks = dict.fromkeys(parsed, ".")
    texts = {name: cells for name in parsed if is_text(cells := block.columns[name])}
    is_odd = {name: parsed[name].has_unusual(r",|\..*\.") for name in texts}
    if not any(is_odd.values()) and "," not in trained.values():
        # Most files show a decimal point at once, and are spared a search of all their cells.
        fractional = (name for name in texts if has_fractions(parsed[name].values[:_HEAD]))
        if any(_shows(".", _without_strays(texts[name], parsed[name])) for name in fractional):
            return marks
    marks |= trained
    texts = {
        name: _without_strays(cells, parsed[name])
        for name, cells in texts.items()
        if is_odd[name] or cells.str.contains(".", literal=True).any()
    }
    shown = {
        name: {mark for mark in (".," if is_odd[name] else ".") if _shows(mark, cells)}
        for name, cells in texts.items()
    }
    in_file = set().union(*shown.values())
    if len(in_file) == 1:
        marks = dict.fromkeys(parsed, *in_file)
    for name, cells in texts.items():
        evidence = shown[name] or in_file
        marks[name] = next(iter(evidence)) if len(evidence) == 1 else trained.get(name, ".")
        if not shown[name] and len(in_file) != 1 and marks[name] == ".":
            may_change = not in_file and name not in trained
            marks[name] = _settle_points(block, name, cells, parsed[name], may_change, notify)
            if marks[name] == ",":
                continue
        if len(shown[name]) == 1 or (len(evidence) != 1 and name in trained):
            continue
        unclear = cells.str.contains(AMBIGUOUS)
        grouping = "," if marks[name] == "." else "."
        rows = (unclear & cells.str.contains(grouping, literal=True)).arg_true().to_numpy()
        if not len(rows):
            continue
        cell = f"{block.quote(name, rows[:1])} in column {name!r}"
        if len(evidence) != 1:
            raise InputError(
                f"{block.origin}: the comma of {cell} may mark thousands or decimals. "
                "Pass --decimal . for thousands or --decimal , for decimals."
            )
        notify(
            f"Read {cell} as thousands, since other columns have a decimal "
            f"{_MARK_NAMES[marks[name]]}. If that is wrong, pass --decimal {grouping}"
        )
    return marks


def _shows(mark: str, cells: pl.Series) -> bool:
    return any(part.str.contains(SHOWS[mark]).any() for part in (cells.head(_HEAD), cells))


def _has_hundreds(cells: pl.Series, parsed: Parsed) -> bool:
    """Whether there are cells like 991. Beside 1.897, they suggest that it is 1897."""
    rows = np.arange(0, len(cells), 1 + len(cells) // _SAMPLE)
    sizes = np.abs(parsed.values[rows])
    rows = rows[(sizes >= 100) & (sizes < 1000) & (sizes == np.floor(sizes))]
    return bool(len(rows)) and not cells.gather(rows).str.contains("[.,]").all()


def _settle_points(
    block: Block, name: str, cells: pl.Series, parsed: Parsed, may_change: bool, notify: Notify
) -> str:
    """The decimal mark, where nothing in the file shows what the point of 1.897 is."""
    is_unclear = cells.str.contains(AMBIGUOUS) & cells.str.contains(".", literal=True)
    if not len(rows := is_unclear.arg_true().to_numpy()):
        return "."
    has_hundreds = _has_hundreds(cells, parsed)
    cell = f"{block.quote(name, rows[:1])} in column {name!r}"
    if has_hundreds and may_change and block.separator == ";":
        notify(
            f"Read {cell} as thousands, as --decimal , would, since the column also has whole "
            "hundreds. If that is wrong, pass --decimal ."
        )
        return ","
    if has_hundreds or block.separator not in (",", None):
        notify(f"Read {cell} with a decimal point. If it marks thousands, pass --decimal ,")
    return "."


def _without_strays(cells: pl.Series, parsed: Parsed) -> pl.Series:
    return cells.clone().scatter(np.flatnonzero(np.isnan(parsed.values)), None)

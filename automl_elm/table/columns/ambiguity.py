"""Settles 1,234 and 01/02/2020: by an option, the column, the rest of the file, or training."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from automl_elm.errors import InputError, Notify
from automl_elm.table.columns.convert import Parsed, as_strings, layouts_in, to_dates
from automl_elm.table.columns.dates import LAYOUTS
from automl_elm.table.columns.numbers import AMBIGUOUS, SHOWS, SHOWS_POINT
from automl_elm.table.columns.words import is_gap
from automl_elm.table.io.block import Block

_MARK_NAMES = {".": "point", ",": "comma"}
_HEAD = 40
_SAMPLE = 5_000


def settle_decimals(
    block: Block, parsed: Mapping[str, Parsed], trained: Mapping[str, str], notify: Notify
) -> dict[str, str]:
    """The decimal mark of each number column. `parsed` holds them as read with a point."""
    spellings = (p.unusual for p in parsed.values() if len(p.unusual))
    unusual = any(cells.str.contains(r",|\..*\.").any() for cells in spellings)
    if not unusual and "," not in trained.values() and not _may_group_with_points(block, parsed):
        return dict.fromkeys(parsed, ".")
    texts = {name: _without_strays(block.columns[name], parsed[name]) for name in parsed}
    shown = {
        name: {mark for mark, pattern in SHOWS.items() if cells.str.contains(pattern).any()}
        for name, cells in texts.items()
    }
    in_file = set().union(*shown.values())
    if _has_floats(block, parsed):
        in_file.add(".")
    marks = {}
    for name, cells in texts.items():
        evidence = shown[name] or in_file
        marks[name] = next(iter(evidence)) if len(evidence) == 1 else trained.get(name, ".")
        if not shown[name] and len(in_file) != 1 and marks[name] == ".":
            may_change = not in_file and name not in trained
            marks[name] = _judge_points(block, name, cells, parsed[name], may_change, notify)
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


def _has_floats(block: Block, names: Iterable[str]) -> bool:
    """A text file's column comes as floats only if it shows a decimal point."""
    return block.unit == "line" and any(block.columns[name].dtype.is_float() for name in names)


def _may_group_with_points(block: Block, parsed: Mapping[str, Parsed]) -> bool:
    """A quick look, which spares most files a search of all their cells."""
    texts = {name: cells for name in parsed if (cells := block.columns[name]).dtype == pl.String}
    heads = (cell for cells in texts.values() for cell in cells.head(_HEAD) if cell and "." in cell)
    if _has_floats(block, parsed) or any(not is_gap(c) and SHOWS_POINT.search(c) for c in heads):
        return False
    return any(
        (block.separator != "," or _has_hundreds(cells, parsed[name]))
        and cells.str.contains(".", literal=True).any()
        for name, cells in texts.items()
    )


def _has_hundreds(cells: pl.Series, parsed: Parsed) -> bool:
    """Whether there are cells like 991. Beside 1.897, they suggest that it is 1897."""
    rows = np.arange(0, len(cells), 1 + len(cells) // _SAMPLE)
    sizes = np.abs(parsed.values[rows])
    rows = rows[(sizes >= 100) & (sizes < 1000) & (sizes == np.floor(sizes))]
    return bool(len(rows)) and not cells.gather(rows).str.contains("[.,]").all()


def _judge_points(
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
    if cells.dtype != pl.String:
        return pl.Series(dtype=pl.String)
    return cells.set(pl.Series(np.isnan(parsed.values)), None)


def settle_date_orders(
    block: Block, names: list[str], trained: Mapping[str, str | None]
) -> dict[str, str | None]:
    """The order of day and month in each date column; None where no cell depends on it."""
    possible = {name: _possible_orders(block.columns[name]) for name in names}
    in_file = {orders[0] for orders in possible.values() if len(orders) == 1}
    settled: dict[str, str | None] = {}
    for name, orders in possible.items():
        if not orders or trained.get(name) in orders:
            settled[name] = trained.get(name)
        elif len(orders) == 1 and trained.get(name) is None:
            settled[name] = orders[0]
        elif len(fitting := in_file.intersection(orders)) == 1 and trained.get(name) is None:
            settled[name] = fitting.pop()
        else:
            cells = as_strings(block.columns[name])
            rows = cells.str.contains(_NUMERIC_DATE).arg_true().to_numpy()
            cause = (
                f"are not in the order {trained[name]}, as they were before"
                if trained.get(name)
                else "do not show which number is the day"
            )
            choices = " or ".join(f"--date-order {order}" for order in orders)
            raise InputError(
                f"{block.origin}: the dates in column {name!r}, such as "
                f"{block.quote(name, rows[:1])}, {cause}. Pass {choices}."
            )
    return settled


_NUMERIC_DATE = r"^\s*\d\d?[-/.]\d\d?[-/.]\d+"


def _possible_orders(cells: pl.Series) -> list[str]:
    """The orders that make dates of the most cells."""
    if cells.dtype != pl.String:
        return []
    days = cells.str.extract(f"({_NUMERIC_DATE})").drop_nulls().unique()
    layouts = {layout for layout in layouts_in(days) if LAYOUTS[layout].fields is None}
    if not layouts:
        return []
    failures = {order: len(to_dates(days, order).strays) for order in ("dmy", "mdy", "ymd")}
    orders = [order for order, failed in failures.items() if failed == min(failures.values())]
    # Where several fit: nobody puts the month first with dots, or a short year first with slashes.
    unlikely = {"dots": ("mdy", "ymd"), "slashes": ("ymd",)}.get(min(layouts), ())
    return [order for order in orders if order not in unlikely] or orders

"""Settles 01/02/2020: by training, by the column, or by the rest of the file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from automl_elm.errors import InputError
from automl_elm.table.columns.date.spellings import LAYOUTS, layouts_in, to_dates
from automl_elm.table.io.block import Block
from automl_elm.table.options import DATE_ORDERS
from automl_elm.table.series import is_text

if TYPE_CHECKING:
    import polars as pl

_NUMERIC_DATE = r"^\s*\d\d?[-/.]\d\d?[-/.]\d+"


def settle_orders(block: Block, trained: Mapping[str, str | None]) -> dict[str, str | None]:
    """The order of day and month in each date column; None where no cell depends on it."""
    possible = {name: _possible_orders(block.columns[name]) for name in trained}
    in_file = {orders[0] for orders in possible.values() if len(orders) == 1}
    settled: dict[str, str | None] = {}
    for name, orders in possible.items():
        if not orders or trained[name] in orders:
            settled[name] = trained[name]
        elif len(orders) == 1 and trained[name] is None:
            settled[name] = orders[0]
        elif len(fitting := in_file.intersection(orders)) == 1 and trained[name] is None:
            settled[name] = fitting.pop()
        else:
            rows = block.columns[name].str.contains(_NUMERIC_DATE).arg_true().to_numpy()
            cause = (
                f"are not in the order {trained[name]}, as they were before"
                if trained[name]
                else "do not show which number is the day"
            )
            choices = " or ".join(f"--date-order {order}" for order in orders)
            raise InputError(
                f"{block.origin}: the dates in column {name!r}, such as "
                f"{block.quote(name, rows[:1])}, {cause}. Pass {choices}."
            )
    return settled


def _possible_orders(cells: pl.Series) -> list[str]:
    """The orders that make dates of the most cells."""
    if not is_text(cells):
        return []
    days = cells.str.extract(f"({_NUMERIC_DATE})").drop_nulls().unique()
    layouts = {layout for layout in layouts_in(days) if LAYOUTS[layout].fields is None}
    if not layouts:
        return []
    failures = {order: len(to_dates(days, order).strays) for order in DATE_ORDERS}
    orders = [order for order, failed in failures.items() if failed == min(failures.values())]
    # Where several fit: nobody puts the month first with dots, or a short year first with slashes.
    unlikely = {"dots": ("mdy", "ymd"), "slashes": ("ymd",)}.get(min(layouts), ())
    return [order for order in orders if order not in unlikely] or orders

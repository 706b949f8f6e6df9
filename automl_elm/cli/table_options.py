"""The options that describe a table. Their names are the fields of `TableOptions`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from automl_elm.table.columns import type_names
from automl_elm.table.options import DATE_ORDERS, DECIMALS, TASKS

FILE = click.Path(readable=False, allow_dash=True)  # so that shells complete it; the jobs check it


def _types(_context: click.Context, _option: click.Parameter, pairs: tuple[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as COLUMN=TYPE, such as zip=category.")
    return dict(pair.rpartition("=")[::2] for pair in pairs)


def _only_value(_context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    if len(values) > 1:
        given = " and ".join(map(repr, values))
        raise click.UsageError(f"{option.opts[0]} takes one value, but got {given}. Keep one.")
    return values[0] if values else None


# Click would take the last of several values, and say nothing.
_single = partial(click.option, multiple=True, callback=_only_value)

_READING = (
    _single("--encoding", metavar="NAME", help="Of a text file.  [default: UTF-8]"),
    _single("--sheet", metavar="NAME", help="Of a workbook.  [default: the first]"),
    _single("--separator", metavar="SIGN", help="Between cells: a sign, 'tab' or 'space'."),
    _single(
        "--header", type=click.IntRange(0), metavar="LINE", help="The names' line; 0 for none."
    ),
    _single("--decimal", type=click.Choice(DECIMALS), help="Settles 1,234 and 1.234."),
    _single("--date-order", type=click.Choice(DATE_ORDERS), help="Settles 01/02/2020."),
)
_COLUMNS = (
    _single(
        "--target",
        metavar="COL",
        help="The column to predict.  [default: target, label or class, else the last]",
    ),
    _single("--task", type=click.Choice(TASKS), help="[default: by the target's values]"),
    _single("--positive", metavar="LABEL", help="The class that F1 and its kin are about."),
    _single("--group", metavar="COL", help="Keep each group's rows together in validation."),
    _single("--order-by", metavar="COL", help="Validate on rows that are later by this."),
    _single("--weight", metavar="COL", help="Weight the rows in fitting and scoring."),
    click.option("--drop", metavar="COL", multiple=True, help="Leave a column out. Repeatable."),
    click.option(
        "--type",
        "types",
        metavar="COL=TYPE",
        multiple=True,
        callback=_types,
        help=f"Set a column's type: {', '.join(type_names())}. Repeatable.",
    ),
)


def _applying[Command: Callable[..., Any]](
    *options: Callable[[Any], Any],
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


reading_options = _applying(*_READING)
table_options = _applying(*_COLUMNS, *_READING)

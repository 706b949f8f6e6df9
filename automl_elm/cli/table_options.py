"""The options that describe a table. Their names are the fields of `TableOptions`."""

from collections.abc import Callable
from typing import Any

import click

from automl_elm.table.options import DATE_ORDERS, DECIMALS, KINDS, TASKS

FILE = click.Path(readable=False, allow_dash=True)  # so that shells complete it; the jobs check it


def _types(_context: click.Context, _option: click.Parameter, pairs: tuple[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as COLUMN=TYPE, such as zip=category.")
    return dict(pair.rpartition("=")[::2] for pair in pairs)


_READING = (
    click.option("--encoding", metavar="NAME", help="Of a text file.  [default: UTF-8]"),
    click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the first]"),
    click.option("--separator", metavar="SIGN", help="Between cells: a sign, 'tab' or 'space'."),
    click.option(
        "--header", type=click.IntRange(0), metavar="LINE", help="The names' line; 0 for none."
    ),
    click.option("--decimal", type=click.Choice(DECIMALS), help="Settles 1,234 and 1.234."),
    click.option("--date-order", type=click.Choice(DATE_ORDERS), help="Settles 01/02/2020."),
)
_COLUMNS = (
    click.option(
        "--target",
        metavar="COL",
        help="The column to predict.  [default: target, label or class, else the last]",
    ),
    click.option("--task", type=click.Choice(TASKS), help="[default: by the target's values]"),
    click.option("--positive", metavar="LABEL", help="The class that F1 and its kin are about."),
    click.option("--group", metavar="COL", help="Keep each group's rows together in validation."),
    click.option("--order-by", metavar="COL", help="Validate on rows that are later by this."),
    click.option("--weight", metavar="COL", help="Weight the rows in fitting and scoring."),
    click.option("--drop", metavar="COL", multiple=True, help="Leave a column out. Repeatable."),
    click.option(
        "--type",
        "types",
        metavar="COL=TYPE",
        multiple=True,
        callback=_types,
        help=f"Set a column's type: {', '.join(KINDS)}. Repeatable.",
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

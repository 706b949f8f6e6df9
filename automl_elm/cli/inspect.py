"""`automl-elm inspect`"""

from typing import Any

import click

from automl_elm.cli.output import notify, say, say_json, say_table
from automl_elm.cli.table_options import FILE, table_options
from automl_elm.errors import InputError
from automl_elm.table.options import TableOptions


@click.command()
@click.argument("data", type=FILE)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@table_options
def command(data: str, as_json: bool, **options: Any) -> None:
    """Show how `tune` would read DATA: each column's type, missing values and fate.

    \b
    Examples:
      automl-elm inspect data.csv
      automl-elm inspect data.csv --target price --type zip=category --drop notes
    """
    from automl_elm.table.overview import survey

    overview = survey(data, TableOptions(**options), notify)
    if as_json:
        say_json(overview)
    else:
        task = f", {overview['task']} of {overview['target']!r}" if overview["task"] else ""
        say(f"{overview['n_rows']:,} rows{task}\n")
        rows = [list((c | {"gaps": f"{c['gaps']:,}"}).values()) for c in overview["columns"]]
        say_table(("column", "type", "gaps", "fate", "values"), rows)
    if overview["problem"]:
        raise InputError(overview["problem"])

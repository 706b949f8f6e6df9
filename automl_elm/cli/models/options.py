"""What the subcommands of `models` share."""

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
version_argument = click.argument("version", required=False)

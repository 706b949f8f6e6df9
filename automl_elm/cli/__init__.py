"""The command line: each module parses, calls one job and prints."""

import importlib
from typing import Any

import click

from automl_elm import __version__
from automl_elm.cli.output import printable
from automl_elm.errors import InputError

# Each is a module here with a `command`. It imports its job inside that function, to start fast.
COMMANDS = ("tune", "predict", "evaluate", "inspect", "ui", "models", "serve", "update")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Turn a table into one ONNX model, with every trial in MLflow.

    \b
    Example:
      automl-elm tune data.csv
    """

"""The command line: each module parses, calls one job and prints."""

import atexit
import errno
import gc
import importlib
import io
import sys
from contextlib import suppress
from typing import Any

import click

from automl_elm import __version__
from automl_elm.cli.output import notify
from automl_elm.errors import InputError, suggest

# Each is a module here with a `command`. It imports its job inside that function, to start fast.
COMMANDS = ("tune", "predict", "evaluate", "inspect", "ui", "models", "serve", "update")
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return importlib.import_module(f"{__name__}.{cmd_name}").command
        if not ctx.resilient_parsing:  # as it is while a shell completes a word
            ctx.fail(f"There is no command {cmd_name!r}. {suggest(cmd_name, COMMANDS)}")
        return None

    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().main(*args, **kwargs)
        except InputError as error:
            notify(f"Error: {error}")
        except OSError as error:
            if error.errno not in _DISK_FULL:
                raise
            place, fix = error.filename or "the output", "Free some space, or write elsewhere."
            notify(f"Error: Cannot write {place}: {error.strerror}. {fix}")
            with suppress(OSError):
                sys.stdout.close()  # or Python would try the same bytes again at exit
        sys.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Turn a table into one ONNX model, with every trial in MLflow.

    \b
    Examples:
      automl-elm inspect data.csv
      automl-elm tune data.csv --out model.onnx
      automl-elm predict model.onnx new.csv

    \b
    Tab completion in bash (or zsh_source, fish_source):
      eval "$(_AUTOML_ELM_COMPLETE=bash_source automl-elm)"
    """
    atexit.register(gc.freeze)  # a last collection among so many modules takes 0.2 s
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack some of a table's letters
        sys.stdout.reconfigure(errors="backslashreplace")

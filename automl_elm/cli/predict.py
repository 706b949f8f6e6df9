"""`automl-elm predict`"""

import signal
import sys
from pathlib import Path
from typing import Any

import click

from automl_elm.cli.output import notify
from automl_elm.cli.table_options import FILE, reading_options
from automl_elm.files import check_output, held_back
from automl_elm.table.options import TableOptions


@click.command()
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A .csv, .tsv, .csv.gz or .parquet file.  [default: CSV on stdout]",
)
@click.option(
    "--keep", metavar="COL", multiple=True, help="Copy a column to the output. Repeatable."
)
@reading_options
def command(model: str, data: str, out: Path | None, keep: tuple[str, ...], **reading: Any) -> None:
    """Write a prediction for each row of DATA.

    MODEL is an .onnx file or models:/NAME@ALIAS. DATA is a CSV, Parquet or Excel file, or - for
    standard input.

    \b
    Examples:
      automl-elm predict model.onnx new.csv --keep customer_id
      automl-elm predict models:/churn@champion new.parquet --out scored.parquet
    """
    from automl_elm.registry.loading import load
    from automl_elm.table.io.writing import write_csv, write_file

    frames = load(model).predict_blocks(data, TableOptions(**reading), notify, keep)
    if out is None or str(out) == "-":
        with held_back(sys.stdout.buffer) as held:
            return write_csv(frames, held, notify)
    check_output(out, [model, "/dev/stdin" if data == "-" else data])
    # SIGTERM unwinds as Ctrl-C does, which removes the unfinished file.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, usual))
    write_file(frames, out, notify)

"""automl-elm update"""

import shlex
from dataclasses import asdict
from typing import Any

import click

from automl_elm.cli.output import notify, number, say, say_json
from automl_elm.cli.table_options import FILE, reading_options


@click.command("update")
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@click.option(
    "--forget",
    type=float,
    default=0.0,
    metavar="SHARE",
    help="Earlier rows lose this share of their weight, such as 0.1.  [default: 0]",
)
@click.option("--out", type=FILE, metavar="FILE.onnx", help="[default: NAME-vVERSION.onnx]")
@click.option("--name", metavar="MODEL", help="To register under.  [default: MODEL's name]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@reading_options
def command(
    model: str,
    data: str,
    forget: float,
    out: str | None,
    name: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Add new rows to a model, without the old ones.

    MODEL is an .onnx file or models:/NAME@ALIAS from `tune --updatable`. DATA holds only new
    rows, with the target. The result is registered as a challenger.

    \b
    Examples:
      automl-elm update sales-total-v1.onnx this-week.csv --forget 0.1
      automl-elm update models:/sales-total/latest this-week.csv
    """
    from automl_elm.tracking.helper import warm_up

    warm_up()
    from automl_elm.updating.job import update

    done = update(model, data, forget=forget, out=out, name=name, notify=notify, **reading)
    if as_json:
        say_json(asdict(done) | {"model_path": str(done.model_path)})
        return
    say(f"Added {done.rows_added:,} rows to {done.parent}, which makes {done.n_rows:,}.")
    if done.score_before is not None:
        say(f"Before the update, {done.metric} on these rows was {number(done.score_before)}.")
    say(f"Wrote {done.model_path}")
    if done.model_version is not None:
        say(f"Registered {done.model_name} version {done.model_version}. To test it on later rows:")
        say(f"  automl-elm models compare {shlex.quote(done.model_name)} LATER.csv")

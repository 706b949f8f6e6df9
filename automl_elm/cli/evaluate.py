"""`automl-elm evaluate`"""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from automl_elm.cli.output import notify, say, say_json, say_table
from automl_elm.cli.table_options import FILE, reading_options
from automl_elm.table.options import TableOptions

if TYPE_CHECKING:
    from automl_elm.runtime.drift import Drift

_SHOWN_COLUMNS = 40


@click.command()
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@reading_options
def command(model: str, data: str, as_json: bool, **reading: Any) -> None:
    """Score a model on rows that have a target, and show their drift from training.

    MODEL is an .onnx file or models:/NAME@ALIAS.

    \b
    Examples:
      automl-elm evaluate model.onnx last-week.csv
      automl-elm evaluate models:/churn@champion last-week.csv --json
    """
    from automl_elm.registry.loading import load
    from automl_elm.runtime.overlap import warn_of_overlap

    loaded = load(model)
    info, result = loaded.info, loaded.evaluate(data, TableOptions(**reading), notify)
    warn_of_overlap(result.trained_share, notify)
    if as_json:
        main = {"metric": info.metric, "score": result.metrics.get(info.metric)}
        say_json({"task": info.task, "target": info.target, **main, **asdict(result)})
        return
    say(f"{result.n_rows:,} rows, {info.task} of {info.target!r}\n")
    rows = [
        (name, None if math.isnan(score) else score, info.score if name == info.metric else None)
        for name, score in result.metrics.items()
    ]
    if result.coverage is not None:
        rows.append(("coverage of bounds", result.coverage, info.coverage))
    say_table(("metric", "these rows", "expected"), rows)
    say()
    drift = sorted(result.drift, key=lambda column: (column.verdict == "none", -column.psi))
    header = ("column", "drift", "PSI", "missing", "missing in training", "unseen categories")
    say_table(header, [_drift_row(column) for column in drift[:_SHOWN_COLUMNS]])
    if len(drift) > _SHOWN_COLUMNS:
        say(f"... and {len(drift) - _SHOWN_COLUMNS:,} more columns; --json lists all.")


def _drift_row(drift: Drift) -> tuple[str, ...]:
    examples = ", ".join(repr(text[:30]) for text in drift.unseen_examples)
    unseen = f"{drift.unseen:.1%} of rows: {examples}" if drift.unseen else ""
    missing = f"{drift.gaps:.1%}", f"{drift.gaps_in_training:.1%}"
    return drift.column, drift.verdict, f"{drift.psi:.2f}", *missing, unseen

"""`automl-elm tune`"""

import shlex
import time
from typing import TYPE_CHECKING, Any

import click

from automl_elm.cli import completion
from automl_elm.cli.output import notify, number, say, say_json, say_table
from automl_elm.cli.table_options import FILE, table_options

if TYPE_CHECKING:
    from automl_elm.tuning.summary import Summary

# Starting Python only computes, so the processor time so far is the time since the process began.
_PROCESS_START = time.perf_counter() - time.process_time()

_ENDINGS = {
    "time": "until time ran out",
    "trials": "as asked",
    "plateau": "until they stopped improving",
    "interrupted": "until interrupted",
}


@click.command("tune")
@click.argument("data", type=FILE)
@click.option(
    "--metric",
    shell_complete=completion.metrics,
    metavar="NAME",
    help="log_loss or rmse by default; also accuracy, balanced_accuracy, f1, roc_auc, mae, r2.",
)
@click.option(
    "--time",
    type=float,
    metavar="SECONDS",
    help="For the whole command. [default: 30, more for very large tables]",
)
@click.option(
    "--trials",
    type=int,
    metavar="N",
    help="Run N trials. Without --time, the result is repeatable.",
)
@click.option("--seed", type=int, default=0, metavar="N")
@click.option(
    "--family",
    shell_complete=completion.families,
    multiple=True,
    metavar="NAME",
    help="Only elm, kernel, twin, robust or pruned. May repeat.",
)
@click.option(
    "--space",
    shell_complete=completion.spaces,
    type=FILE,
    default="default",
    metavar="NAME|FILE",
    help="default, fast, thorough, literature, or a YAML file.",
)
@click.option(
    "--blend/--no-blend", default=True, help="Whether the winner may be a mean of several models."
)
@click.option(
    "--stored-rows/--no-stored-rows",
    default=False,
    help="Allow exact kernels, whose files hold the training rows. [default: no]",
)
@click.option("--updatable", is_flag=True, help="Only models that `update` can add rows to.")
@click.option("--max-size", metavar="SIZE", help="Of the ONNX file, such as 500KB.")
@click.option("--max-latency", metavar="TIME", help="For one row in ONNX Runtime, such as 50us.")
@click.option(
    "--test",
    type=FILE,
    metavar="FILE",
    help="Rows to score the winner on. They are never trained on.",
)
@click.option("--out", type=FILE, metavar="FILE.onnx", help="[default: <name>-v<version>.onnx]")
@click.option("--name", metavar="MODEL", help="In the registry. [default: <file stem>-<target>]")
@click.option("--experiment", metavar="NAME", help="[default: MLflow's active one, or automl-elm]")
@click.option(
    "--jobs", type=int, metavar="N", help="Trials at a time. [default: the cores, at most 8]"
)
@click.option(
    "--max-memory",
    metavar="SIZE",
    help="For all processes, such as 2GB. [default: 80% of the machine's or container's]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster: tcp://HOST:8786.")
@click.option("--resume", is_flag=True, help="Go on with the last search for this model.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@table_options
def command(data: str, as_json: bool, **options: Any) -> None:
    """Find the best model of a table, export it and register it.

    \b
    Examples:
      automl-elm tune data.csv
      automl-elm tune sales.xlsx --target revenue --time 60 --order-by date
      automl-elm tune data.csv --trials 40 --seed 1 --max-latency 50us --json
    """
    from automl_elm.cli.progress import ProgressDisplay
    from automl_elm.tuning import tune

    global _PROCESS_START
    started, _PROCESS_START = _PROCESS_START or time.perf_counter(), 0.0
    try:
        with ProgressDisplay(started) as display:
            summary = tune(data, observer=display, started=started, **options)
    except KeyboardInterrupt:
        notify("Stopped without a model. The same command with --resume goes on from here.")
        raise click.exceptions.Exit(130) from None
    if as_json:
        say_json(summary.to_dict())
    else:
        _say_summary(summary, data)


def _say_summary(summary: Summary, data: str) -> None:
    say(f"{summary.n_trials} trials in {summary.seconds:.1f} s, {_ENDINGS[summary.ending]}.")
    say(f"The best of each family for {summary.target}, on {summary.validation}:\n")
    scores = dict.fromkeys(
        [summary.metric, "accuracy" if summary.task == "classification" else "r2"]
    )
    header = ["family", "model", *scores, "L", "activation", "C", "fit_seconds"]
    say_table(header, [[row[name] for name in header] for row in summary.leaderboard])
    low, high = map(number, summary.score_interval)
    members = [member["model"] for member in summary.params.get("members", [])]
    say(f"\nWinner:  {'a blend of ' + ', '.join(members) if members else summary.family}")
    score = f"{summary.metric} {number(summary.score)}"
    say(f"Score:   {score} expected on new rows (95%: {low} to {high})")
    if summary.test_score is not None:
        say(f"Test:    {summary.metric} {number(summary.test_score)}")
    latency = f", {summary.latency_seconds * 1e6:.0f} µs a row" if summary.latency_seconds else ""
    say(f"File:    {summary.model_path} ({summary.file_bytes / 1000:,.0f} KB{latency})")
    if summary.model_version:
        say(f"MLflow:  models:/{summary.model_name}/{summary.model_version}")
    say(f"Report:  {summary.report_path}")
    if summary.n_rows_searched < summary.n_rows:
        _say_stages(summary)
    if summary.n_rows_fitted < summary.n_rows:
        say(
            f"To keep within the limits, part of the final fit used {summary.n_rows_fitted:,} of "
            f"{summary.n_rows:,} rows. More --time may give a better model."
        )
    if summary.stores_rows:
        say("Training rows can be read back from this file. Treat it like the data itself.")
    model = shlex.quote(summary.model_path)
    say(f"\nNext:\n  automl-elm predict {model} {shlex.quote(data)}")
    say(f"  automl-elm serve {model}\n  automl-elm ui")


def _say_stages(summary: Summary) -> None:
    say(
        f"Rows:    {summary.n_rows:,} read, {summary.n_rows_searched:,} in the search, "
        f"{summary.n_rows_fitted:,} in the final fit"
    )
    if summary.streaming_scores and summary.n_rows_fitted > summary.n_rows_searched:
        before, after = map(number, summary.streaming_scores)
        say(f"         The added rows took {summary.metric} from {before} to {after}.")

"""The subcommands of `models` that compare versions and move the champion."""

import functools
import shlex
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl_elm.cli import completion
from automl_elm.cli.models.options import json_option, version_argument
from automl_elm.cli.output import notify, number, say, say_json, say_table
from automl_elm.cli.table_options import FILE, reading_options
from automl_elm.errors import InputError
from automl_elm.registry.names import NoSuchVersion, name_and_version
from automl_elm.tracking.tags import CHALLENGER, CHAMPION

if TYPE_CHECKING:
    from automl_elm.registry.comparison import Comparison
    from automl_elm.registry.promotion import Change

_metric = click.option(
    "--metric",
    metavar="NAME",
    shell_complete=completion.metrics,
    help="[default: that of the oldest version]",
)


@click.command()
@click.argument("name")
@click.argument("data", type=FILE)
@click.argument("versions", nargs=-1, metavar="[VERSION]...")
@_metric
@reading_options
@json_option
def compare(
    name: str,
    data: str,
    versions: tuple[str, ...],
    metric: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score versions on the same rows, each against the first.

    With no VERSION, the challenger, or else the newest version, is set against the champion; with
    one, that version is.

    \b
    Examples:
      automl-elm models compare sales-total last-week.csv
      automl-elm models compare sales-total last-week.csv 1 2 3 --metric mae
    """
    from automl_elm.registry.loading import find

    name, which = name_and_version(name, versions[0] if versions else None, "")
    which = which or _contender(name)
    wanted = [which, *versions[1:]] if len(versions) > 1 else [CHAMPION, which]
    found = dict.fromkeys(find(name, each.removeprefix("@")) for each in wanted)
    if len(found) < 2:
        raise InputError(f"{' and '.join(wanted)} are the same version of {name}. Name another.")
    models = {each.version: each.model() for each in found}
    comparison = _comparer(data, metric, reading)(models)
    if as_json:
        say_json({"name": name} | asdict(comparison))
    else:
        _say_comparison(comparison)


@click.command()
@click.argument("name")
@version_argument
@click.option("--data", type=FILE, metavar="FILE", help="New rows, on which it must prove better.")
@click.option(
    "--margin",
    type=click.FloatRange(0),
    help="Also accept a version that is at most this much worse, in the metric's units.",
)
@click.option("--force", is_flag=True, help="Promote even if it breaks callers or fails on --data.")
@_metric
@reading_options
@json_option
def promote(
    name: str,
    version: str | None,
    data: str | None,
    margin: float | None,
    force: bool,
    metric: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Make a version the champion, by default the challenger.

    \b
    Examples:
      automl-elm models promote sales-total --data last-week.csv
      automl-elm models promote sales-total --data last-week.csv --margin 0.5
      automl-elm models promote sales-total 3 --force
    """
    from automl_elm.registry import promotion

    scoring = {"metric": metric, "margin": margin, **reading}
    given = [key for key, value in scoring.items() if value is not None]
    if given and data is None:
        raise InputError(f"--{given[0].replace('_', '-')} needs rows to score. Add --data FILE.")
    name, which = name_and_version(name, version, CHALLENGER)
    comparer = None if data is None else _comparer(data, metric, reading)
    _say_change(promotion.promote(name, which, comparer, margin, force), as_json)


@click.command()
@click.argument("name")
@json_option
def rollback(name: str, as_json: bool) -> None:
    """Restore the previous champion.

    \b
    Examples:
      automl-elm models rollback sales-total
    """
    from automl_elm.registry import promotion

    name, which = name_and_version(name, None, CHAMPION)
    if which != CHAMPION:
        instead = shlex.join(["models", "promote", name, which])
        raise InputError(f"`rollback` takes no version. Use `{instead}`.")
    change = promotion.rollback(name)
    _say_change(change, as_json)
    if change.previous and not as_json:
        say(f"To undo this: automl-elm models promote {shlex.quote(name)} {change.previous}")


def _contender(name: str) -> str:
    """A rollback leaves no challenger, and a look at the version it removed does no harm."""
    from automl_elm.registry.loading import find

    try:
        find(name, CHALLENGER)
    except NoSuchVersion:
        return "latest"
    return CHALLENGER


def _comparer(data: str, metric: str | None, reading: dict[str, Any]) -> Callable[..., Comparison]:
    from automl_elm.registry.comparison import compare
    from automl_elm.table.options import TableOptions

    if data == "-" or Path(data).is_fifo():  # each version reads the rows in its own way
        context = click.get_current_context()
        copy = Path(context.with_resource(tempfile.TemporaryDirectory()), "rows")
        with click.open_file(data, "rb") as stream, copy.open("wb") as kept:
            shutil.copyfileobj(stream, kept)
        data = str(copy)
    options = TableOptions(**reading)
    return functools.partial(
        compare, source=data, metric_name=metric, options=options, notify=notify
    )


def _say_comparison(comparison: Comparison) -> None:
    header = (
        "version",
        comparison.metric,
        "difference",
        "95% interval",
        "verdict",
        "bytes",
        "ms a row",
    )
    rows = [
        [
            each.version,
            each.score,
            each.difference,
            each.difference_interval and " to ".join(map(number, each.difference_interval)),
            each.verdict,
            each.bytes,
            f"{each.latency_ms:.3f}",
        ]
        for each in comparison.versions
    ]
    first, *others = comparison.versions
    against = f", against version {first.version}" if others else ", against a constant guess"
    say(f"On {comparison.n_rows:,} rows{against}:")
    say_table(header, rows)


def _say_change(change: Change, as_json: bool) -> None:
    if as_json:
        say_json(asdict(change))
        return
    if change.comparison:
        _say_comparison(change.comparison)
    if change.champion == change.previous:
        say(f"Version {change.champion} is the champion of {change.name} already.")
    else:
        before = f", in place of version {change.previous}" if change.previous else ""
        say(f"Version {change.champion} is now the champion of {change.name}{before}.")

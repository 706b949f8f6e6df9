"""`automl-elm models`"""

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
from automl_elm.cli.output import notify, number, say, say_json, say_table
from automl_elm.cli.table_options import FILE, reading_options
from automl_elm.errors import InputError
from automl_elm.registry.loading import ask_registry, find
from automl_elm.registry.names import model_name, name_and_version
from automl_elm.tracking.tags import CHALLENGER, CHAMPION

if TYPE_CHECKING:
    from automl_elm.registry.comparison import Comparison
    from automl_elm.registry.promotion import Change

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
version_argument = click.argument("version", required=False)
_metric = click.option(
    "--metric",
    metavar="NAME",
    shell_complete=completion.metrics,
    help="[default: that of the oldest version]",
)


@click.group("models")
def command() -> None:
    """List, compare, promote, roll back and export registered models.

    VERSION is a number, an alias or `latest`. NAME@ALIAS, NAME/3 and models:/ addresses
    work in place of NAME VERSION.

    \b
    Examples:
      automl-elm models compare sales-total last-week.csv
      automl-elm models promote sales-total --data last-week.csv
      automl-elm models rollback sales-total
    """


@command.command("list")
@click.argument("name", required=False)
@json_option
def list_versions(name: str | None, as_json: bool) -> None:
    """List the versions of all models, or of NAME.

    \b
    Examples:
      automl-elm models list
      automl-elm models list sales-total --json
    """
    names = [name_and_version(name, None, "")[0]] if name else ask_registry("names")
    versions = [version for known in names for version in ask_registry("versions", known)]
    if as_json:
        say_json(versions)
    elif not versions:
        notify("No model is registered yet. `automl-elm tune` registers one.")
    else:
        header = "name", "version", "aliases", "family", "metric", "score", "bytes", "created"
        for version in versions:
            version["aliases"] = _aliases(version)
        say_table(header, [[version[key] for key in header] for version in versions])


@command.command()
@click.argument("name")
@version_argument
@json_option
def show(name: str, version: str | None, as_json: bool) -> None:
    """Describe a version, by default the champion.

    \b
    Examples:
      automl-elm models show sales-total
      automl-elm models show sales-total challenger
    """
    name, which = name_and_version(name, version, CHAMPION)
    found = find(name, which)
    model = found.model()
    info = model.info
    facts = ask_registry("details", name, found.version) | {
        "bytes": len(model.content),
        "task": info.task,
        "target": info.target,
        "classes": info.classes,
        "score_interval": info.score_interval,
        "params": info.params,
        "schema": {column.name: column.kind for column in info.schema.columns},
        "n_rows": info.provenance["n_rows"],
        "stores_rows": info.stores_rows,
    }
    if as_json:
        say_json(facts)
        return
    interval = facts["score_interval"]
    score = "" if facts["score"] is None else f"{facts['metric']} {number(facts['score'])}"
    lines = {
        "created": facts["created"],
        "predicts": f"{facts['target']} ({facts['task']})",
        "classes": ", ".join(facts["classes"]),
        "score": score
        + (f" (95% interval {' to '.join(map(number, interval))})" if interval else ""),
        "family": facts["family"],
        **_settings(facts["params"]),
        "file": f"{facts['bytes']:,} bytes" + ", with encoded training rows" * facts["stores_rows"],
        "data": f"{facts['n_rows']:,} rows, hash {facts['data_hash']}",
        "libraries": _pairs(facts["versions"]),
        "search": facts["search_link"],
    }
    say(f"{name} version {facts['version']} {_aliases(facts)}".rstrip())
    for title, text in lines.items():
        if text:
            say(f"  {title:<10} {text}")
    say()
    say_table(("input", "kind"), list(facts["schema"].items()))


@command.command()
@click.argument("name")
@version_argument
@click.option("--out", type=click.Path(path_type=Path), help="[default: NAME-vVERSION.onnx]")
@json_option
def export(name: str, version: str | None, out: Path | None, as_json: bool) -> None:
    """Write a version's ONNX file, by default the champion's.

    \b
    Examples:
      automl-elm models export sales-total
      automl-elm models export sales-total 3 --out model.onnx
    """
    from automl_elm.files import check_output, write_bytes

    found = find(*name_and_version(name, version, CHAMPION))
    content = found.model().content
    path = out or Path(f"{model_name(found.name)}-v{found.version}.onnx")
    check_output(path)
    if not out and path.exists() and path.read_bytes() != content:
        option = f"--out {shlex.quote(str(path))}"
        raise InputError(f"{path} exists and is another file. To replace it, pass {option}.")
    write_bytes(path, content)
    if as_json:
        file = {"model_path": str(path), "bytes": len(content)}
        say_json({"name": found.name, "version": found.version} | file)
    else:
        say(f"Wrote {found.name} version {found.version} to {path}.")


@command.command()
@json_option
def sync(as_json: bool) -> None:
    """Send what MLflow lacks of the searches in this folder.

    \b
    Examples:
      automl-elm models sync
    """
    from automl_elm.tracking.outbox import Outbox

    sent, left = Outbox.current().sync(notify)
    if left:
        raise InputError("Some records are still unsent. Run this again when the store is back.")
    if as_json:
        say_json({"searches": sent})
    else:
        say("All records are sent." if sent else "No records are waiting.")


@command.command()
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
    name, which = name_and_version(name, versions[0] if versions else None, "")
    # A rollback leaves no challenger, and a look at the version that it removed does no harm.
    which = which or (CHALLENGER if CHALLENGER in ask_registry("aliases", name) else "latest")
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


@command.command()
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


@command.command()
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
    scores = comparison.metric, "difference", "95% interval", "verdict"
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
    say_table(("version", *scores, "bytes", "ms a row"), rows)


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


def _aliases(version: dict[str, Any]) -> str:
    return " ".join(f"@{alias}" for alias in version["aliases"])


def _settings(params: dict[str, Any]) -> dict[str, str]:
    members = {f"member {k}": _pairs(m) for k, m in enumerate(params.get("members", []), 1)}
    return members or {"params": _pairs(params)}


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{k} {number(v) if isinstance(v, float) else v}" for k, v in values.items())

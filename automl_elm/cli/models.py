"""automl-elm models"""

import functools
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl_elm.cli.output import notify, number, say, say_json, say_table
from automl_elm.cli.table_options import FILE, reading_options
from automl_elm.errors import InputError
from automl_elm.tracking.names import CHALLENGER, CHAMPION, model_name, name_and_version

if TYPE_CHECKING:
    from automl_elm.tracking.comparison import Comparison
    from automl_elm.tracking.promotion import Change

_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
_version = click.argument("version", required=False)
_metric = click.option("--metric", metavar="NAME", help="[default: that of the first version]")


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
@_json
def list_versions(name: str | None, as_json: bool) -> None:
    """List the versions of all models, or of NAME."""
    from automl_elm.tracking.catalogue import opened_catalogue

    with opened_catalogue() as catalogue:
        names = [name_and_version(name, None, "")[0]] if name else catalogue.names()
        versions = [version for known in names for version in catalogue.versions(known)]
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
@_version
@_json
def show(name: str, version: str | None, as_json: bool) -> None:
    """Describe a version, by default the champion."""
    from automl_elm.tracking.catalogue import opened_catalogue

    name, which = name_and_version(name, version, CHAMPION)
    with opened_catalogue() as catalogue:
        facts = catalogue.details(name, catalogue.number(name, which))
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
@click.argument("data", type=FILE)
@click.argument("versions", nargs=-1, metavar="[VERSION]...")
@_metric
@reading_options
@_json
def compare(
    name: str,
    data: str,
    versions: tuple[str, ...],
    metric: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score versions on the same rows, each against the first.

    With no VERSION, the challenger is set against the champion; with one, that version is.
    """
    from automl_elm.tracking.loading import fetch, find

    name, which = name_and_version(name, versions[0] if versions else None, CHALLENGER)
    wanted = [which, *versions[1:]] if len(versions) > 1 else [CHAMPION, which]
    found = dict.fromkeys(find(name, each.removeprefix("@")) for each in wanted)
    if len(found) < 2:
        raise InputError(f"{' and '.join(wanted)} are the same version of {name}. Name another.")
    models = {each.version: each.open(fetch(*each)) for each in found}
    comparison = _comparer(data, metric, reading)(models)
    if as_json:
        say_json({"name": name} | asdict(comparison))
    else:
        _say_comparison(comparison)


@command.command()
@click.argument("name")
@_version
@click.option(
    "--data", type=FILE, metavar="FILE", help="Refuse a version that is clearly worse on this."
)
@click.option("--force", is_flag=True, help="Promote even if it breaks callers or is worse.")
@_metric
@reading_options
@_json
def promote(
    name: str,
    version: str | None,
    data: str | None,
    force: bool,
    metric: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Make a version the champion, by default the challenger."""
    from automl_elm.tracking import promotion
    from automl_elm.tracking.catalogue import opened_catalogue

    if metric and data is None:
        raise InputError("--metric needs rows to score. Add --data FILE.")
    name, which = name_and_version(name, version, CHALLENGER)
    comparer = None if data is None else _comparer(data, metric, reading)
    with opened_catalogue() as catalogue:
        _say_change(promotion.promote(catalogue, name, which, comparer, force), as_json)


@command.command()
@click.argument("name")
@_json
def rollback(name: str, as_json: bool) -> None:
    """Restore the previous champion."""
    from automl_elm.tracking import promotion
    from automl_elm.tracking.catalogue import opened_catalogue

    name, which = name_and_version(name, None, CHAMPION)
    if which != CHAMPION:
        raise InputError(f"`rollback` takes no version. Use `models promote {name} {which}`.")
    with opened_catalogue() as catalogue:
        _say_change(promotion.rollback(catalogue, name), as_json)


@command.command()
@click.argument("name")
@_version
@click.option("--out", type=click.Path(path_type=Path), help="[default: NAME-vVERSION.onnx]")
@_json
def export(name: str, version: str | None, out: Path | None, as_json: bool) -> None:
    """Write a version's ONNX file, by default the champion's."""
    from automl_elm.files import atomic_write, check_output
    from automl_elm.tracking.loading import fetch, find
    from automl_elm.tracking.location import Store

    found = find(*name_and_version(name, version, CHAMPION))
    content = found.open(fetch(*found)).content
    path = out or Path(f"{model_name(found.name)}-v{found.version}.onnx")
    check_output(path, [Store.current().database])
    if not out and path.exists() and path.read_bytes() != content:
        raise InputError(f"{path} exists and is another file. To replace it, pass --out {path}.")
    with atomic_write(path) as stream:
        stream.write(content)
    if as_json:
        say_json(found._asdict() | {"model_path": str(path), "bytes": len(content)})
    else:
        say(f"Wrote {found.name} version {found.version} to {path}.")


@command.command()
@_json
def sync(as_json: bool) -> None:
    """Send the records that were kept while the tracking server was away."""
    from automl_elm.tracking import registry

    sent, left = registry.sync(notify)
    if left:
        raise InputError("Some records are still unsent. Run this again when the store is back.")
    if as_json:
        say_json({"searches": sent})
    else:
        say("All records are sent." if sent else "No records are waiting.")


def _comparer(
    data: str, metric: str | None, reading: dict[str, Any]
) -> Callable[..., "Comparison"]:
    from automl_elm.table.options import TableOptions
    from automl_elm.tracking.comparison import compare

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


def _say_comparison(comparison: "Comparison") -> None:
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
    say(f"On {comparison.n_rows:,} rows, against version {comparison.versions[0].version}:")
    say_table(header, rows)


def _say_change(change: "Change", as_json: bool) -> None:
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

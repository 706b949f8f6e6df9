"""The subcommands of `models` that list, describe, fetch and send versions."""

import shlex
from pathlib import Path
from typing import Any

import click

from automl_elm.cli.models.options import json_option, version_argument
from automl_elm.cli.output import notify, number, say, say_json, say_table
from automl_elm.errors import InputError
from automl_elm.registry.names import model_name, name_and_version
from automl_elm.tracking.tags import CHAMPION


@click.command("list")
@click.argument("name", required=False)
@json_option
def list_versions(name: str | None, as_json: bool) -> None:
    """List the versions of all models, or of NAME.

    \b
    Examples:
      automl-elm models list
      automl-elm models list sales-total --json
    """
    from automl_elm.registry.loading import ask_registry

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


@click.command()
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
    from automl_elm.registry.loading import ask_registry, find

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


@click.command()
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
    from automl_elm.registry.loading import find

    found = find(*name_and_version(name, version, CHAMPION))
    content = found.model().content
    path = out or Path(f"{model_name(found.name)}-v{found.version}.onnx")
    check_output(path)
    if not out and path.exists() and path.read_bytes() != content:
        option = f"--out {shlex.quote(str(path))}"
        raise InputError(f"{path} exists and is another file. To replace it, pass {option}.")
    write_bytes(path, content)
    if as_json:
        say_json(
            {
                "name": found.name,
                "version": found.version,
                "model_path": str(path),
                "bytes": len(content),
            }
        )
    else:
        say(f"Wrote {found.name} version {found.version} to {path}.")


@click.command()
@json_option
def sync(as_json: bool) -> None:
    """Send what MLflow lacks of the searches in this folder.

    \b
    Examples:
      automl-elm models sync
    """
    from automl_elm.tracking import outbox

    sent, left = outbox.sync(notify)
    if left:
        raise InputError("Some records are still unsent. Run this again when the store is back.")
    if as_json:
        say_json({"searches": sent})
    else:
        say("All records are sent." if sent else "No records are waiting.")


def _aliases(version: dict[str, Any]) -> str:
    return " ".join(f"@{alias}" for alias in version["aliases"])


def _settings(params: dict[str, Any]) -> dict[str, str]:
    members = {f"member {k}": _pairs(m) for k, m in enumerate(params.get("members", []), 1)}
    return members or {"params": _pairs(params)}


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{k} {number(v) if isinstance(v, float) else v}" for k, v in values.items())

"""Printing that every command shares. Results go to stdout, notices to stderr."""

import json
from collections.abc import Sequence
from typing import Any

import click

from automl_elm.files import printable


def say(text: str = "") -> None:
    click.echo(printable(text))


def notify(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(result: Any) -> None:
    """JSON has no NaN or infinity, so they become null."""
    plain = json.loads(json.dumps(result), parse_constant=lambda _: None)
    click.echo(json.dumps(plain, indent=2))


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Plain aligned columns, which read the same in a terminal, a pipe and a log."""
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths, strict=False)).rstrip())


def number(value: float) -> str:
    """Four significant digits, with no exponent for everyday sizes."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _cell(value: object) -> str:
    text = "" if value is None else number(value) if isinstance(value, float) else str(value)
    return printable(text).replace("\n", "\\n")

"""The CSV body of a request, read alike under `serve` and under `mlflow models serve`."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from automl_elm.errors import InputError
from automl_elm.table import limits
from automl_elm.table.records import feeds_from_columns, find_inputs
from automl_elm.table.rows import Feeds
from automl_elm.table.schema import Schema, distinct_names

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL))


def csv_lines(text: str) -> Iterator[list[str]]:
    stream = io.StringIO(text.removeprefix("\ufeff"), newline="")
    reader = csv.reader(stream, skipinitialspace=True, strict=True)
    try:
        yield from filter(None, reader)
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} of the body is not CSV: {error}.") from error


def csv_feeds(schema: Schema, lines: list[list[str]]) -> Feeds:
    if not lines:
        raise InputError("The body is empty. Send a header and rows.")
    columns = transposed(lines[0], lines[1:], "The body")
    names = find_inputs(schema, columns, "The header")
    for name in (names[column.name] for column in schema.columns if column.is_number):
        columns[name] = list(map(_plain_number, columns[name]))
    return feeds_from_columns(schema, columns)


def transposed(names: list[Any], rows: list[Any], place: str) -> dict[str, Sequence[Any]]:
    limits.check_columns(place, len(names))
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(f"{place}, row {number}: {len(row)} values for {len(names)} columns.")
    cells = zip(*rows, strict=True) if rows else [()] * len(names)
    return dict(zip(distinct_names(names), cells, strict=True))


def _plain_number(text: str) -> float | str | None:
    """MLflow's CSV is that of pandas: 1.234 is a fraction, whatever the training file meant."""
    try:
        return text if "_" in text else float(text)
    except ValueError:
        return text or None

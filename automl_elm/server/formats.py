"""Request bodies in MLflow's formats, as the graph's inputs."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from starlette.exceptions import HTTPException

from automl_elm.errors import InputError
from automl_elm.table import limits
from automl_elm.table.records import feeds_from_columns, find_inputs
from automl_elm.table.rows import Feeds
from automl_elm.table.schema import Schema, distinct_names, match_names

type Columns = Mapping[str, Sequence[Any]]

_LAYOUTS = ["dataframe_records", "dataframe_split", "instances", "inputs"]

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL))


@dataclass(frozen=True)
class BodyReader:
    schema: Schema
    max_rows: int

    def read(self, body: bytearray, content_type: str) -> Feeds:
        kind, _, parameters = content_type.lower().replace(" ", "").partition(";")
        parse = {"application/json": self._json, "text/csv": self._csv}.get(kind)
        if not parse or parameters.replace('"', "") not in ("", "charset=utf-8"):
            raise HTTPException(415, "Set Content-Type to application/json or text/csv, in UTF-8.")
        return feeds_from_columns(self.schema, parse(body))

    def _json(self, body: bytearray) -> Columns:
        try:
            request = json.loads(body)  # unlike stricter parsers, it takes the NaN of pandas
        except (ValueError, RecursionError) as error:
            raise InputError(f"The body is not valid JSON: {error}.") from error
        match [key for key in _LAYOUTS if key in request] if isinstance(request, dict) else []:
            case ["dataframe_split" as key]:
                return self._split(request[key], key)
            case ["inputs"] if isinstance(table := request["inputs"], dict):
                columns = {name: v if isinstance(v, list) else [v] for name, v in table.items()}
                self._check_count(max(map(len, columns.values()), default=0), "Field 'inputs'")
                return columns
            case [key]:
                return self._records(request[key], key)
        raise InputError(f"The body must be an object with exactly one of {_LAYOUTS}.")

    def _records(self, records: Any, field: str) -> Columns:
        self._check_rows(records, field, dict, "an object of column names and values")
        names = [column.name for column in self.schema.columns]
        with suppress(KeyError):
            return {name: [record[name] for record in records] for name in names}
        # As in MLflow, a field that only some records lack is missing in those.
        shapes = dict.fromkeys(map(tuple, records))
        matched = {keys: match_names(names, keys) for keys in shapes}
        present = set().union(*matched.values())
        if len(present) < len(names):
            find_inputs(self.schema, {key: None for keys in shapes for key in keys}, f"{field!r}")
        pairs = [(record, matched[tuple(record)]) for record in records]
        return {name: [record.get(keys.get(name)) for record, keys in pairs] for name in present}

    def _split(self, table: Any, field: str) -> Columns:
        names = table.get("columns") if isinstance(table, dict) else None
        if not isinstance(names, list) or not all(isinstance(n, str | int) for n in names):
            raise InputError(f"Field '{field}.columns' must be a list of column names.")
        rows = table.get("data")
        self._check_rows(rows, f"{field}.data", list, "a list of values")
        return _transposed(names, rows, f"Field '{field}.data'")

    def _csv(self, body: bytearray) -> Columns:
        try:
            text = io.StringIO(body.decode().removeprefix("\ufeff"), newline="")
            reader = csv.reader(text, skipinitialspace=True, strict=True)
            lines = list(islice(filter(None, reader), self.max_rows + 2))
        except UnicodeDecodeError as error:
            raise InputError(f"The body is not UTF-8 at byte {error.start + 1}.") from error
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} of the body is not CSV: {error}.") from error
        if not lines:
            raise InputError("The body is empty. Send a header and rows.")
        self._check_count(len(lines) - 1, "The body")
        columns = _transposed(lines[0], lines[1:], "The body")
        names = find_inputs(self.schema, columns, "The header")
        for name in (names[column.name] for column in self.schema.columns if column.is_number):
            columns[name] = list(map(_plain_number, columns[name]))
        return columns

    def _check_rows(self, rows: Any, field: str, kind: type, described: str) -> None:
        if not isinstance(rows, list):
            raise InputError(f"Field {field!r} must be a list of rows, each {described}.")
        self._check_count(len(rows), f"Field {field!r}")
        for number, row in enumerate(rows, 1):
            if not isinstance(row, kind):
                raise InputError(f"Field {field!r}, row {number}: expected {described}.")

    def _check_count(self, n_rows: int, place: str) -> None:
        if n_rows > self.max_rows:
            raise HTTPException(
                413,
                f"{place} has more than {self.max_rows:,} rows. "
                "Send fewer at a time, or start the server with a higher --max-rows.",
            )


def _transposed(names: list[Any], rows: list[Any], place: str) -> dict[str, Sequence[Any]]:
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

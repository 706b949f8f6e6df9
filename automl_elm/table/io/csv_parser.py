"""Delimited text as cells of text, piece by piece, with the line on which each row starts.

Arrow parses the table. The `csv` module splits only the first lines, whose widths differ, so that
the separator and the header can be found.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from automl_elm.errors import InputError
from automl_elm.table import limits
from automl_elm.table.io.block import count
from automl_elm.table.io.layout import Record

ALIGNED = "  "  # two or more spaces, between cells that may hold single ones
_QUOTED = r'"(?:[^"]++|"")*+"'

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW))


class Piece(NamedTuple):
    frame: pl.DataFrame
    lines: np.ndarray  # on which each row starts
    rest: str  # an unfinished record


def _unpadded(text: str, separator: str) -> tuple[str, str]:
    """The text with one sign between cells and no space before an opening quote; and that sign."""
    if separator == ALIGNED:
        lines = (re.sub(r"[ \t]{2,}", "\t", line.strip()) for line in text.split("\n"))
        text, separator = "\n".join(lines), "\t"
    at_start = rf"(?<![^{re.escape(separator)}\n])"
    if separator == " ":
        padding = rf"(?m){at_start}(?: *+({_QUOTED}?)| ++)| ++$"
        return re.sub(padding, r"\1", text.replace("\t", " ")), separator
    if '"' in text and ' "' in text:  # the first search is by far the quicker
        text = re.sub(rf"{at_start} *+({_QUOTED}?)", r"\1", text)
    return text, separator


def records_of(lines: list[str], separator: str) -> Iterator[Record]:
    text, separator = _unpadded("".join(lines), separator)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    start = 1
    for cells in reader:
        yield start, cells
        start = reader.line_num + 1


def _read(content: bytes, separator: str, width: int) -> tuple[pl.DataFrame, list[Any]]:
    """The records that have this width, and Arrow's description of each other one."""
    import pyarrow.csv

    others: list[Any] = []

    def set_aside(record: Any) -> str:
        others.append(record)
        return "skip"

    names = [f"c{i}" for i in range(width)]
    table = pyarrow.csv.read_csv(
        pyarrow.py_buffer(content),
        # Only with one thread does Arrow number the records that it sets aside.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=width > 1,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            default_column_type=pyarrow.string(),
            check_utf8=False,
            strings_can_be_null=True,
            null_values=[""],
        ),
    )
    return pl.DataFrame(table), others


@dataclass
class Parser:
    origin: str
    separator: str
    width: int
    line: int  # on which the next text starts
    short_rows: int = 0
    first_short: int = 0

    def parse(self, text: str, is_last: bool) -> Piece:
        """`text` ends with a line."""
        text, sign = _unpadded(text, self.separator)
        # One more row is added. Either it is the last record, or an unfinished one swallows it.
        content = text.encode() + f'""{sign * (self.width - 1)}\n'.encode()
        frame, others = _read(content, sign, self.width)
        is_regular = np.ones(frame.height + len(others), bool)
        is_regular[[record.number - 1 for record in others]] = False
        offsets = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
        offsets = np.concatenate([[0], offsets])  # of each line
        starts = self._starts(np.diff(offsets) > 1, frame, others, is_regular)
        for i in np.flatnonzero(np.diff(starts) > 1):
            self._check_record(
                content[offsets[starts[i]] : offsets[starts[i + 1]]], starts[i], sign
            )
        rest = content[offsets[starts[-1]] : offsets[-2]].decode()
        if len(rest) > limits.MAX_ROW:
            raise limits.cell_too_long(self._place(starts[-1]))
        if rest and is_last:
            raise self._open_quote(starts[-1])
        frame, others = (frame[:-1], others) if is_regular[-1] else (frame, others[:-1])
        at = starts[:-1][is_regular[:-1]]
        # Lines of only spaces are skipped, as empty ones are.
        others = [each for each in others if each.actual_columns > 1 or each.text.strip()]
        if filled := [(starts[each.number - 1], each) for each in others]:
            limits.check_padding(self.origin, self.line, len(filled) * self.width - len(text))
            fitted = "\n".join(self._fit(record, start, sign) for start, record in filled)
            at = np.concatenate([at, [start for start, _ in filled]])
            frame = pl.concat([frame, _read(fitted.encode(), sign, self.width)[0]])[at.argsort()]
            at.sort()
        if np.diff(offsets[starts]).max(initial=0) > limits.MAX_CELL:
            self._check_cells(frame, at)
        lines, self.line = at + self.line, self.line + int(starts[-1])
        return Piece(frame, lines, rest)

    def _starts(
        self, is_filled: np.ndarray, frame: pl.DataFrame, others: list[Any], is_regular: np.ndarray
    ) -> np.ndarray:
        """Each record's first line in the text. Arrow does not count the lines that it ignores."""
        counted = np.flatnonzero(is_filled | (self.width == 1))
        if len(counted) == len(is_regular):
            return counted
        breaks, spans = "\n+" if self.width > 1 else "\n", np.ones(len(is_regular), np.int64)
        in_cells = frame.select(pl.sum_horizontal(pl.all().str.count_matches(breaks)))
        spans[is_regular] += in_cells.to_series().to_numpy()
        spans[~is_regular] += np.array([len(re.findall(breaks, r.text)) for r in others], np.int64)
        return counted[np.cumsum(spans) - spans]

    def _check_record(self, record: bytes, start: int, sign: str) -> None:
        """A stray quote that opens a cell would swallow the rows up to the next quote."""
        text, sign = record.decode().rstrip("\n"), re.escape(sign)
        cell = rf'(?:{_QUOTED} *?|(?!")[^{sign}\n]*+)'
        if "\n" in text and not re.fullmatch(rf"(?:{cell}{sign})*+{cell}", text):
            raise self._open_quote(start)

    def _check_cells(self, frame: pl.DataFrame, starts: np.ndarray) -> None:
        sizes = frame.select(pl.max_horizontal(pl.all().str.len_chars())).to_series()
        if len(rows := (sizes > limits.MAX_CELL).arg_true()):
            raise limits.cell_too_long(self._place(starts[rows[0]]))

    def _fit(self, record: Any, start: int, sign: str) -> str:
        """Its text with empty cells added, or without its empty cells past the last column."""
        if (n_extra := record.actual_columns - self.width) < 0:
            self.short_rows += 1
            self.first_short = self.first_short or int(self.line + start)
            return str(record.text + sign * -n_extra)
        text, *extra = record.text.rsplit(sign, n_extra)
        if any(cell.strip() not in ("", '""') for cell in extra):
            raise InputError(
                f"{self._place(start)}: {record.actual_columns:,} cells, but the table has "
                f"{count(self.width, 'column')}. Put quotes around cells that hold "
                f"{self.separator!r}, give each column a name, or name the --separator or the "
                "--header line."
            )
        return str(text or '""')

    def _place(self, start: int) -> str:
        return f"{self.origin}, line {self.line + start}"

    def _open_quote(self, start: int) -> InputError:
        return InputError(
            f"{self._place(start)}: a quote opens a cell and is not closed. "
            'Close or remove it; inside a quoted cell, write a quote as "".'
        )

"""CSV and its kin as blocks of text cells.

Polars parses each piece whose quotes and widths are regular. It misreads or rejects the others
(`5" disk`, a space before a quote, a short row), so those go through the `csv` module.
"""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits
from automl_elm.table.block import Block, count
from automl_elm.table.layout import HEAD_ROWS, Record, find_layout, named_row, usual_width
from automl_elm.table.options import TableOptions

_ALIGNED = "  "  # two or more spaces, between cells that may hold single ones
_SEPARATORS = ("\t", ";", "|", ",", " ", _ALIGNED)  # in order of preference
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_QUOTE, _NEWLINE = b'"\n'
_HEAD_SIZE = 500_000

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW))


def read_delimited(
    pieces: Iterator[str],
    origin: str,
    options: TableOptions,
    expected: Collection[str],
    notify: Notify,
) -> Iterator[Block]:
    """At least one block, even if there are no rows."""
    texts = _whole_lines(pieces, origin)
    text = next(texts, "")
    head = _head(text, HEAD_ROWS + (options.header or 0))
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html)', text[:200], re.IGNORECASE):
        raise InputError(f"{origin} holds JSON or markup. Save the table as CSV, Parquet or Excel.")
    given = options.separator
    separator = _NAMED.get(given, given) if given else _find_separator(head, origin, expected)
    layout = find_layout(
        list(_records(head, separator)), origin, "line", options.header, expected, notify
    )
    parser = _Parser(origin, separator, len(layout.names), layout.first_line)
    text = text[sum(map(len, head[: layout.first_line - 1])) :]
    while True:
        following = next(texts, None)
        frame, lines, rest = parser.parse(text, is_last=following is None)
        columns = dict(zip(layout.names, frame.get_columns(), strict=True))
        yield Block(origin, columns, lines, has_header=layout.has_header)
        if following is None:
            break
        text = rest + following
    if parser.short_rows:
        notify(
            f"{origin}: {count(parser.short_rows, 'row')} with fewer than {parser.width} cells, "
            f"first on line {parser.first_short}. The missing cells count as gaps."
        )


def _whole_lines(pieces: Iterator[str], origin: str) -> Iterator[str]:
    """Texts that end with a line. The last piece is not cut, so a small file is one text."""
    text = next(pieces, "")
    for piece in pieces:
        end = text.rfind("\n") + 1 if len(piece) > 1 else 0
        if end:
            yield text[:end]
        elif len(text) > limits.MAX_ROW:
            raise InputError(
                f"{origin} has a line longer than the limit of {limits.MAX_ROW:,} characters. "
                "Pass a table with one row per line."
            )
        text = text[end:] + piece
    if text := text.removesuffix("\x1a"):  # the end-of-file mark of DOS
        yield text if text.endswith("\n") else text + "\n"


def _head(text: str, n_lines: int) -> list[str]:
    lines: list[str] = []
    start = 0
    while start < len(text) and len(lines) < n_lines and (start < _HEAD_SIZE or len(lines) < 10):
        end = text.index("\n", start) + 1
        lines.append(text[start:end])
        start = end
    return lines


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    if separator == _ALIGNED:
        lines = [re.sub(r"[ \t]{2,}", "\t", line.strip()) + "\n" for line in lines]
    elif separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    delimiter = "\t" if separator == _ALIGNED else separator
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(lines: list[str], separator: str) -> Iterator[Record]:
    reader, start = _reader(lines, separator), 1
    for cells in reader:
        yield start, cells
        start = reader.line_num + 1


def _find_separator(head: list[str], origin: str, expected: Collection[str]) -> str:
    """The one that shows the expected names, or else gives the most rows the same width."""
    scores: dict[str, tuple[int, float, bool]] = {}
    sample = "".join(head)
    for separator in _SEPARATORS:
        if separator not in sample and separator != ",":
            continue
        if len(sample) > _HEAD_SIZE:
            limits.check_columns(
                origin, min(line.count(separator.strip() or "\0") for line in head)
            )
        rows = [cells for _, cells in _records(head, separator) if any(cells)]
        if not rows:
            continue
        width = usual_width(rows)
        share = sum(len(cells) == width for cells in rows) / len(rows) * (width > 1)
        if separator in (" ", _ALIGNED):
            others = re.compile(r"[;|]|,(?!\d)|(?<!\d),|,.*,|\..*,|,.*\.")
            unsplit = sum(any(map(others.search, cells[:50])) for cells in rows)
            if unsplit > len(rows) / 2 or scores.get("\t", (0, 0))[1] > 0.5:
                continue
        hits, row = named_row(rows, expected)
        fits = row is not None and len(rows[row]) >= width
        scores[separator] = (hits * (row is not None), share, fits)
    best = max(scores, key=scores.__getitem__, default=",")
    if len(expected) == 1 and scores.get(best, (0,))[0] and best not in head[0]:
        return "\t"  # a single column, whose cells may hold commas and spaces
    return best if any(scores.get(best, ())) else ","


@dataclass
class _Parser:
    origin: str
    separator: str
    width: int
    line: int  # on which the next text starts
    short_rows: int = 0
    first_short: int = 0

    def parse(self, text: str, is_last: bool) -> tuple[pl.DataFrame, np.ndarray, str]:
        """The whole records, the line of each, and the text of an unfinished one."""
        frame, lines, rest = self._parse_regular(text, is_last) or self._parse_any(text, is_last)
        if len(rest) > limits.MAX_ROW:
            raise limits.cell_too_long(f"{self.origin}, line {self.line}")
        return frame, lines, rest

    @property
    def schema(self) -> dict[str, type[pl.String]]:
        return {f"c{i}": pl.String for i in range(self.width)}

    def _parse_regular(
        self, text: str, is_last: bool
    ) -> tuple[pl.DataFrame, np.ndarray, str] | None:
        if self.separator == _ALIGNED or self.width == 1 or not text:
            return None
        data = text.encode()
        codes = np.frombuffer(data, np.uint8)
        separator = ord(self.separator)
        if self.separator == " " and any(odd in data for odd in (b"  ", b"\n ", b" \n", b"\t")):
            return None
        line_ends = np.flatnonzero(codes == _NEWLINE)
        closing = np.arange(len(line_ends))  # the line ends that also end a record
        is_separator = codes == separator
        if _QUOTE in data:
            quotes = np.flatnonzero(codes == _QUOTE)
            beside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
            if not np.isin(beside, (separator, _NEWLINE, _QUOTE)).all():
                return None
            closing = np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0)
            if not len(closing) or (is_last and len(quotes) % 2):
                return None
            is_separator &= ~np.logical_xor.accumulate(codes == _QUOTE)
        ends = line_ends[closing]
        lengths = np.diff(ends, prepend=-1) - 1
        size, filled = ends[-1] + 1, lengths > 0
        separators = np.count_nonzero(is_separator[:size])
        if lengths.max() > limits.MAX_CELL or separators != filled.sum() * (self.width - 1):
            return None
        try:
            frame = pl.read_csv(
                data[:size], has_header=False, separator=self.separator, schema=self.schema
            )
        except pl.exceptions.PolarsError:  # a long row beside a short one
            return None
        if frame.height != len(ends):
            return None
        lines = self.line + np.concatenate([[0], closing[:-1] + 1])
        self.line += int(closing[-1]) + 1
        return frame if filled.all() else frame.filter(filled), lines[filled], data[size:].decode()

    def _parse_any(self, text: str, is_last: bool) -> tuple[pl.DataFrame, np.ndarray, str]:
        source = io.StringIO(text).readlines()
        # An unfinished record swallows the added line; otherwise that line is the last record.
        try:
            records = list(_records([*source, "\n"], self.separator))
        except csv.Error as error:
            raise limits.cell_too_long(f"{self.origin}, after line {self.line}") from error
        done = records[-1][0] - 1
        if is_last and done < len(source):
            raise self._open_quote(done + 1)
        rows, lines = [], []
        for (start, cells), (following, _) in itertools.pairwise(records):
            if following - start > 1:
                self._check_quotes(source[start - 1 : following - 1], start)
            if len(cells) != self.width:
                if self.width > 1 and len(cells) < 2 and not "".join(cells).strip():
                    continue
                cells = self._fit(cells, self.line + start - 1)
            rows.append(cells)
            lines.append(self.line + start - 1)
            if following - start > 1 or len(source[start - 1]) > limits.MAX_CELL:
                self._check_lengths(cells, lines[-1])
        self.line += done
        frame = pl.DataFrame(rows, self.schema, orient="row")
        return frame, np.array(lines, np.int64), "".join(source[done:])

    def _fit(self, cells: list[str], line: int) -> list[str]:
        if "".join(cells[self.width :]).strip():
            raise InputError(
                f"{self.origin}, line {line}: {len(cells):,} cells, but the table has "
                f"{count(self.width, 'column')}. Put quotes around cells that hold "
                f"{self.separator!r}, or name the --separator or the --header line."
            )
        if 0 < len(cells) < self.width:
            self.short_rows += 1
            self.first_short = self.first_short or line
        return cells[: self.width] + [""] * (self.width - len(cells))

    def _check_lengths(self, cells: list[str], line: int) -> None:
        if max(map(len, cells)) > limits.MAX_CELL:
            raise limits.cell_too_long(f"{self.origin}, line {line}")

    def _check_quotes(self, lines: list[str], start: int) -> None:
        """A stray quote that opens a cell would swallow the rows up to the next quote."""
        try:
            list(_reader([re.sub(r'" +', '"', line) for line in lines], self.separator, True))
        except csv.Error as error:
            if self.separator.strip(" "):
                raise self._open_quote(start) from error

    def _open_quote(self, start: int) -> InputError:
        return InputError(
            f"{self.origin}, line {self.line + start - 1}: a quote opens a cell and is not closed. "
            'Close or remove it; inside a quoted cell, write a quote as "".'
        )

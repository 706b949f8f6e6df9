"""Parses delimited text, piece by piece.

Polars parses each piece whose quotes and widths are regular. It misreads or rejects the others
(a space before a quote, a short row), so those go through the slower `csv` module.
"""

import csv
import io
import itertools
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
_QUOTE, _NEWLINE, _ZERO, _PLUS = b'"\n0+'

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW))


class Piece(NamedTuple):
    frame: pl.DataFrame
    lines: np.ndarray  # on which each row starts
    rest: str  # an unfinished record


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    if separator == ALIGNED:
        lines = [re.sub(r"[ \t]{2,}", "\t", line.strip()) + "\n" for line in lines]
    elif separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    delimiter = "\t" if separator == ALIGNED else separator
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def records_of(lines: list[str], separator: str) -> Iterator[Record]:
    reader, start = _reader(lines, separator), 1
    for cells in reader:
        yield start, cells
        start = reader.line_num + 1


@dataclass
class Parser:
    origin: str
    separator: str
    width: int
    line: int  # on which the next text starts
    # Columns that are parsed straight to numbers, which is far faster, until that first fails.
    decimals: dict[int, str]  # position: its word for a gap
    integers: list[int]
    short_rows: int = 0
    first_short: int = 0

    def parse(self, text: str, is_last: bool) -> Piece:
        """`text` ends with a line."""
        piece = self._parse_regular(text, is_last) or self._parse_any(text, is_last)
        if len(piece.rest) > limits.MAX_ROW:
            raise limits.cell_too_long(f"{self.origin}, line {self.line}")
        return piece

    def _schema(self, typed: bool) -> dict[str, Any]:
        types = dict.fromkeys(self.decimals, pl.Float64) | dict.fromkeys(self.integers, pl.Int64)
        return {f"c{i}": types.get(i, pl.String) if typed else pl.String for i in range(self.width)}

    def _parse_regular(self, text: str, is_last: bool) -> Piece | None:
        if self.separator == ALIGNED or self.width == 1 or not text:
            return None
        if self.separator == " " and any(odd in f"\n{text}" for odd in ("  ", "\n ", " \n", "\t")):
            return None
        data = text.encode()
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes == _QUOTE) if _QUOTE in data else np.zeros(0, int)
        strays = []
        if not self._at_edges(codes, quotes):
            # Stray quotes pass Polars as zero bytes, which no text here holds.
            strays, codes = self._stray_quotes(codes, quotes), codes.copy()
            codes[quotes[strays]] = 0
            may_open = (codes[quotes[strays] - 1] == ord(" ")).any()  # a padded cell
            data, quotes = codes.tobytes(), np.delete(quotes, strays)
            if may_open or not self._at_edges(codes, quotes):
                return None
        if is_last and len(quotes) % 2:
            return None
        size = len(data)
        while (before := np.searchsorted(quotes, size)) % 2:  # back to the last whole record
            size = data.rfind(b"\n", 0, quotes[before - 1]) + 1
        if self.integers and self._has_padded_numbers(codes):
            self.integers = []
        n_lines = int(np.count_nonzero(codes[:size] == _NEWLINE))
        is_sparse = n_lines * self.width > 2 * size  # Polars would pad short and empty lines
        if not size or is_sparse or (frame := self._read(data[:size])) is None:
            return None
        starts = np.arange(n_lines)
        half = limits.MAX_CELL // 2
        has_long_line = any(data.find(b"\n", i, i + half) < 0 for i in range(0, size, half))
        if frame.height != n_lines or frame[:, -1].has_nulls() or has_long_line:
            if (located := self._locate(frame, codes[:size], quotes)) is None:
                return None
            frame, starts = located
        if strays:
            frame = frame.with_columns(pl.col(pl.String).str.replace_all("\0", '"', literal=True))
        self.line += n_lines
        return Piece(frame, starts + (self.line - n_lines), data[size:].decode().replace("\0", '"'))

    def _at_edges(self, codes: np.ndarray, quotes: np.ndarray) -> bool:
        """Whether each quote opens a cell, closes one, or is doubled."""
        beside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
        return bool(np.isin(beside, (ord(self.separator), _NEWLINE, _QUOTE), kind="sort").all())

    def _stray_quotes(self, codes: np.ndarray, quotes: np.ndarray) -> list[int]:
        """Which of the quotes stand inside unquoted cells, as in `5" disk`."""
        edges, strays, is_open = (ord(self.separator), _NEWLINE), list[int](), False
        for i, before in enumerate(codes[quotes - 1].tolist()):
            if is_open or before in edges or (before == _QUOTE and strays[-1:] != [i - 1]):
                is_open = not is_open
            else:
                strays.append(i)
        return strays

    def _locate(
        self, frame: pl.DataFrame, codes: np.ndarray, quotes: np.ndarray
    ) -> tuple[pl.DataFrame, np.ndarray] | None:
        """The rows without blank lines, and where each starts; None if one is short or huge."""
        line_ends = np.flatnonzero(codes == _NEWLINE)
        closing = np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0)  # they end a record
        lengths = np.diff(line_ends[closing], prepend=-1) - 1
        filled = lengths > 0
        separators = np.flatnonzero(codes == ord(self.separator))
        quoted = np.diff(np.searchsorted(separators, quotes))[::2].sum()
        is_full = len(separators) - quoted == filled.sum() * (self.width - 1)  # Polars pads rows
        if not is_full or frame.height != len(closing) or lengths.max() > limits.MAX_CELL:
            return None
        starts = np.concatenate([[0], closing[:-1] + 1])
        return frame if filled.all() else frame.filter(filled), starts[filled]

    def _has_padded_numbers(self, codes: np.ndarray) -> bool:
        """Whether a cell starts like 007 or +1, whose spelling an integer would lose."""
        for start in range(0, len(codes), 2**17):  # in parts that stay in the cache
            part = codes[max(start - 2, 0) : start + 2**17]
            digit = part - _ZERO
            padded = ((digit[:-1] == 0) | (part[:-1] == _PLUS)) & (digit[1:] < 10)
            # Line ends, spaces and quotes all come before "#" in ASCII.
            opens = (part[:-2] < ord("#")) | (part[:-2] == ord(self.separator))
            if (padded[1:] & opens).any() or (start == 0 and padded[:1].any()):
                return True
        return False

    def _read(self, data: bytes) -> pl.DataFrame | None:
        gaps = {f"c{i}": word for i, word in self.decimals.items() if word}
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                schema=self._schema(typed=True),
                null_values=gaps or None,
            )
        except pl.exceptions.PolarsError:  # a long row, or a cell that is no such number
            if not (self.integers or self.decimals):
                return None
            self.decimals, self.integers = self.decimals if self.integers else {}, []
            return self._read(data)

    def _parse_any(self, text: str, is_last: bool) -> Piece:
        source = io.StringIO(text).readlines()
        rows, lines, done = list[list[str]](), list[int](), 0
        for (start, cells), (following, _) in itertools.pairwise(self._records(source)):
            line, done = self.line + start - 1, following - 1
            if following - start > 1:
                self._check_quotes(source[start - 1 : following - 1], start)
            may_be_long = following - start > 1 or len(source[start - 1]) > limits.MAX_CELL
            if may_be_long and max(map(len, cells), default=0) > limits.MAX_CELL:
                raise limits.cell_too_long(f"{self.origin}, line {line}")
            if len(cells) != self.width:
                if self.width > 1 and len(cells) < 2 and not "".join(cells).strip():
                    continue
                cells = self._fit(cells, line)
                limits.check_padding(self.origin, line, len(rows) * self.width - len(text))
            rows.append(cells)
            lines.append(line)
        if is_last and done < len(source):
            raise self._open_quote(done + 1)
        self.line += done
        frame = pl.DataFrame(rows, self._schema(typed=False), orient="row")
        return Piece(frame, np.array(lines, np.int64), "".join(source[done:]))

    def _records(self, source: list[str]) -> Iterator[Record]:
        """The last is an added empty line, or an unfinished record that swallowed it."""
        try:
            yield from records_of([*source, "\n"], self.separator)
        except csv.Error as error:
            raise limits.cell_too_long(f"{self.origin}, after line {self.line}") from error

    def _fit(self, cells: list[str], line: int) -> list[str]:
        if "".join(cells[self.width :]).strip():
            raise InputError(
                f"{self.origin}, line {line}: {len(cells):,} cells, but the table has "
                f"{count(self.width, 'column')}. Put quotes around cells that hold "
                f"{self.separator!r}, give each column a name, or name the --separator or the "
                "--header line."
            )
        if 0 < len(cells) < self.width:
            self.short_rows += 1
            self.first_short = self.first_short or line
        return cells[: self.width] + [""] * (self.width - len(cells))

    def _check_quotes(self, lines: list[str], start: int) -> None:
        """A stray quote that opens a cell would swallow the rows up to the next quote."""
        if self.separator.strip(" "):
            lines = [re.sub(r'" +', '"', line) for line in lines]  # padding is no fault
        try:
            list(_reader(lines, self.separator, strict=True))
        except csv.Error as error:
            raise self._open_quote(start) from error

    def _open_quote(self, start: int) -> InputError:
        return InputError(
            f"{self.origin}, line {self.line + start - 1}: a quote opens a cell and is not closed. "
            'Close or remove it; inside a quoted cell, write a quote as "".'
        )

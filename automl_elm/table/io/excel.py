"""One sheet of a workbook, as a block."""

import fnmatch
import string
import zipfile
from collections.abc import Collection
from typing import IO
from xml.etree import ElementTree

import numpy as np
import polars as pl
from fastexcel import DType, ExcelReader, FastExcelError, read_excel

from automl_elm.errors import InputError, Notify, suggest
from automl_elm.table import limits
from automl_elm.table.io.block import Block
from automl_elm.table.io.layout import HEAD_ROWS, find_layout
from automl_elm.table.io.streams import DAMAGE, damaged
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import match_names

_LIKE_THOUSANDS = r"^(-?\d+\.\d{3})$"
_LARGEST_XLS = 500_000_000  # bytes; of an unknown file, no more are worth holding


def open_workbook(
    stream: IO[bytes], archive: zipfile.ZipFile | None, origin: str
) -> ExcelReader | None:
    """None if it is no workbook. `archive` is the stream as a zip archive, if it is one."""
    if archive and len(archive.namelist()) < 3:  # a packed table, which may be very large
        return None
    # fastexcel holds every cell up to the farthest one, and aborts if memory runs out.
    try:
        if archive:
            for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
                limits.check_sheet(origin, *_extent(archive.open(name)))
        stream.seek(0)
        return read_excel(stream.read(-1 if archive else _LARGEST_XLS))
    except (*DAMAGE, ElementTree.ParseError) as error:
        raise damaged(origin, error) from error
    except FastExcelError:
        return None


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """The last row and column. A sheet may declare them, but counts cells with only a format."""
    n_rows = n_columns = 0
    for _, element in ElementTree.iterparse(sheet):
        tag = element.tag.rpartition("}")[2]
        if tag == "dimension":
            row, column = _position(element.get("ref", "").rpartition(":")[2])
            if 1 < row * column <= limits.MAX_SHEET_CELLS:
                return row, column
        elif tag == "c" and len(element):
            row, column = _position(element.get("r", ""))
            n_rows, n_columns = max(n_rows, row), max(n_columns, column)
        elif tag == "row":
            element.clear()
    return n_rows, n_columns


def _position(cell: str) -> tuple[int, int]:
    """The row and the column of a cell such as AB12."""
    letters = cell.rstrip(string.digits)[:9]
    column = sum((ord(letter) - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))
    return int(cell[len(cell.rstrip(string.digits)) :][:18] or 0), column


def read_sheet(
    workbook: ExcelReader,
    origin: str,
    options: TableOptions,
    expected: Collection[str],
    notify: Notify,
    with_originals: bool,
) -> Block:
    try:
        # fastexcel gives a column one type, so text and exact numbers take a load each.
        name, texts = _choose_sheet(workbook, origin, options.sheet, notify)
        numbers = _load(workbook, name, "float")
        # Text such as 1.234 passes as a float too, but only a true number passes as a boolean.
        is_unclear = all(
            any(cells.str.contains(pattern).any() for cells in texts)
            for pattern in (r"\d,\d", _LIKE_THOUSANDS)
        )
        proofs = _load(workbook, name, "boolean") if is_unclear else numbers
    except FastExcelError as error:
        raise damaged(origin, error) from error
    head = texts.head(HEAD_ROWS + (options.header or 0)).fill_null("").rows()
    records = [(line, list(cells)) for line, cells in enumerate(head, 1)]
    layout = find_layout(records, origin, "row", options.header, expected, notify)
    start = layout.first_line - 1
    exact = tuple(map(_exact, texts[start:], numbers[start:], strict=False))
    named = dict(zip(layout.names, map(_marked, exact, proofs[start:], strict=False), strict=True))
    lines, originals = np.arange(start, texts.height) + 1, exact if with_originals else ()
    block = Block(
        origin, named, lines, "row", layout.has_header, is_sheet=True, originals=originals
    )
    # Blank rows inside the table stay, so that predictions are in step with the sheet.
    return block.keep(np.logical_or.accumulate(~block.blank_rows()[::-1])[::-1].copy())


def _load(workbook: ExcelReader, name: str, dtype: DType) -> pl.DataFrame:
    return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _choose_sheet(
    workbook: ExcelReader, origin: str, wanted: str | None, notify: Notify
) -> tuple[str, pl.DataFrame]:
    """The wanted sheet, or else the first that has cells; and those cells as text."""
    names = workbook.sheet_names
    if wanted is not None and wanted not in (found := match_names([wanted], names)):
        raise InputError(f"{origin} has no sheet {wanted!r}. {suggest(wanted, names)}")
    for name in names if wanted is None else [found[wanted]]:
        others = ", ".join(repr(other) for other in names if other != name)
        choice = f"--sheet names another: {others}." if others else ""
        if not (texts := _load(workbook, name, "string")).is_empty():
            if wanted is None and others:
                which = "first sheet" if name == names[0] else "first sheet that has cells"
                notify(f"{origin}: read the {which}, {name!r}. {choice}")
            return name, texts
    if wanted is None or not choice:
        raise InputError(f"{origin} is empty. Pass a table with a header and rows.")
    raise InputError(f"{origin}: the sheet {name!r} is empty. {choice}")


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds numbers to nine places when it gives them as text."""
    shown = texts.cast(pl.Float64, strict=False)
    rounded = ((shown != numbers) & shown.is_finite()).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts).alias("cells")


def _marked(cells: pl.Series, proofs: pl.Series) -> pl.Series:
    """A number cell such as 1.234 must not be taken for a grouped 1234."""
    return cells.str.replace(_LIKE_THOUSANDS, "${1}0").zip_with(proofs.is_not_null(), cells)

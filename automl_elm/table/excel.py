"""One sheet of a workbook, as a block."""

import zipfile
from collections.abc import Collection

import numpy as np
import polars as pl

from automl_elm.errors import InputError, Notify, suggest
from automl_elm.table.block import Block
from automl_elm.table.layout import HEAD_ROWS, find_layout
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import match_names
from automl_elm.table.streams import damaged


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.isdisjoint(archive.namelist())


def read_sheet(
    content: bytes, origin: str, options: TableOptions, expected: Collection[str], notify: Notify
) -> Block:
    import fastexcel

    try:
        workbook = fastexcel.read_excel(content)
        name = _choose_sheet(workbook.sheet_names, origin, options.sheet, notify)
        texts, numbers = (
            workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
            for dtype in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise damaged(origin, error) from error
    head = texts.head(HEAD_ROWS + (options.header or 0)).fill_null("").rows()
    records = [(line, list(cells)) for line, cells in enumerate(head, 1)]
    layout = find_layout(records, origin, "row", options.header, expected, notify)
    start = layout.first_line - 1
    columns = map(_exact, texts[start:].get_columns(), numbers[start:].get_columns())
    named = dict(zip(layout.names, columns, strict=True))
    block = Block(origin, named, np.arange(start, texts.height) + 1, "row", layout.has_header)
    return block.keep(~block.blank_rows())


def _choose_sheet(names: list[str], origin: str, wanted: str | None, notify: Notify) -> str:
    if wanted is None:
        if len(names) > 1:
            notify(f"{origin}: read the first sheet, {names[0]!r}. --sheet names another.")
        return names[0]
    if wanted not in (found := match_names([wanted], names)):
        raise InputError(f"{origin} has no sheet {wanted!r}. {suggest(wanted, names)}")
    return found[wanted]


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds numbers to nine places when it gives them as text."""
    shown = texts.cast(pl.Float64, strict=False)
    rounded = ((shown != numbers) & shown.is_finite()).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(rounded, texts)
    # A number cell such as 1.234 must not be taken for a grouped 1234.
    return exact.str.replace(r"^(-?\d+\.\d{3})$", "${1}0").alias("cells")

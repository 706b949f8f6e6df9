"""Blocks of results as CSV or Parquet."""

import gzip
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl

from automl_elm.errors import InputError, Notify
from automl_elm.files import atomic_write
from automl_elm.table.series import is_usable

# A spreadsheet runs text that starts like a formula, unless it is a number or only signs.
_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^\s*([-+]?[$€£]?[\d.,]+([eE][-+]?\d+)?\s*%?|[-+]+|[=@]|[-+]\d+[kKM]|-inf)\s*$"
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".onnx", ".zip", ".bz2", ".xz", ".zst")


def write_file(frames: Iterator[pl.DataFrame], path: Path, notify: Notify) -> None:
    """The format follows the name: .parquet, .tsv or else CSV; text may also end in .gz."""
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]] or [""]
    if suffixes[-1] in _NOT_WRITTEN:
        raise InputError(f"Cannot write {path}: give --out a name that ends in .csv or .parquet.")
    separator = "\t" if ".tsv" in suffixes else ","
    with atomic_write(path) as stream:
        if suffixes[-1] in (".parquet", ".pq"):
            _write_parquet(frames, stream)
        elif suffixes[-1] == ".gz":
            with gzip.GzipFile("", "wb", 1, stream) as packed:
                write_csv(frames, cast(IO[bytes], packed), notify, separator)
        else:
            write_csv(frames, stream, notify, separator)


def write_csv(
    frames: Iterator[pl.DataFrame], stream: IO[bytes], notify: Notify, separator: str = ","
) -> None:
    changed: list[str] = []
    for i, frame in enumerate(frames):
        columns = [_as_plain_text(cells, changed) for cells in frame.get_columns()]
        names = _as_plain_text(pl.Series(frame.columns), changed)
        table = pl.DataFrame(dict(zip(names, columns, strict=True)))
        stream.write(table.write_csv(include_header=i == 0, separator=separator).encode())
    if changed:
        notify(
            f"Text such as {changed[0][:40]!r} got a leading ' so that a spreadsheet does not run "
            "it as a formula. For the text unchanged, give --out a .parquet name."
        )


def _as_plain_text(cells: pl.Series, changed: list[str]) -> pl.Series:
    """Adds an example to `changed` if any cell is."""
    if not is_usable(cells):
        raise InputError(f"{cells.name!r} holds lists or bytes. Give --out a .parquet name.")
    if cells.dtype != pl.String:
        return cells
    cells = cells.alias("cells")
    runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)
    if not runs.any():
        return cells
    changed.append(cells.filter(runs)[0])
    return ("'" + cells).zip_with(runs, cells)


def _write_parquet(frames: Iterator[pl.DataFrame], stream: IO[bytes]) -> None:
    import pyarrow.parquet

    tables = (frame.to_arrow() for frame in frames)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)

"""Any source of rows, as blocks: a path, "-" for standard input, or a table in memory."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
import psutil

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits, streams
from automl_elm.table.block import Block, join_blocks
from automl_elm.table.delimited import read_delimited
from automl_elm.table.excel import check_extent, is_workbook, read_sheet
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import distinct_names
from automl_elm.table.words import as_text

_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_BLOCK_CELLS = 1_000_000
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_pandas(source: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(source).__mro__)


def name_of(source: Any) -> str:
    if not is_path(source) or source == "-":
        return "data"
    path = Path(source)
    return Path(path.stem).stem if path.suffix.lower() in _PACKED else path.stem


def read_blocks(
    source: Any,
    options: TableOptions,
    notify: Notify,
    expected: Collection[str] = (),
    verbatim: Collection[str] | None = None,
) -> Iterator[Block]:
    """At least one block.

    `expected` holds names that help to find the header. The columns in `verbatim`, or all if it
    is None, stay as a text file spells them; others may come as numbers.
    """
    if not is_path(source):
        yield _typed_block("The table", _columns_of(source), 1)
        return
    path = os.fspath(source)
    origin = "Standard input" if path == "-" else path
    with streams.open_bytes(path, origin) as stream:
        magic = stream.peek(4)[:4]
        packed: IO[bytes] = stream
        if magic == b"PAR1":
            yield from _read_parquet(streams.rewindable(stream), origin)
            return
        if magic in (b"PK\x03\x04", _OLD_EXCEL):
            packed = streams.rewindable(stream)
            archive = None if magic == _OLD_EXCEL else streams.open_archive(packed, origin)
            if archive is None or is_workbook(archive):
                if archive:
                    check_extent(archive, origin)
                packed.seek(0)
                yield read_sheet(packed.read(), origin, options, expected, notify)
                return
            unpacked = streams.only_member(archive, origin)
        else:
            unpacked = streams.unpack(stream)
        pieces = streams.text_pieces(unpacked, packed, origin, options.encoding)
        yield from read_delimited(pieces, origin, options, expected, verbatim, notify)


def gather(source: Iterable[Block]) -> Block:
    """All the blocks as one, unless they would not fit in memory."""
    blocks, room = [], psutil.virtual_memory().total // 2
    for block in source:
        blocks.append(block)
        room -= 24 * len(block) * len(block.columns)  # as text, then typed
        if room < 0 and len(blocks) > 1:
            raise InputError(
                f"{block.place(-1)}: the rows so far fill half of this machine's memory. "
                "Pass a sample of the rows, or use a larger machine."
            )
    return join_blocks(blocks)


def _read_parquet(stream: IO[bytes], origin: str) -> Iterator[Block]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=2**16)
        width, first = len(file.schema_arrow), 1
        limits.check_columns(origin, width)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        limits.check_expansion(origin, stream.seek(0, os.SEEK_END), unpacked)
        for batch in file.iter_batches(max(1_000, _BLOCK_CELLS // max(width, 10))):
            yield _typed_block(origin, _columns_of(batch), first)
            first += len(batch)
        if first == 1:
            yield _typed_block(origin, _columns_of(file.schema_arrow.empty_table()), first)
    except (pyarrow.ArrowException, OSError) as error:
        raise streams.damaged(origin, error) from error


def _columns_of(table: Any) -> list[tuple[Any, pl.Series]]:
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        return list(zip(table.columns, table.get_columns(), strict=True))
    if is_pandas(table) and table.ndim == 2:
        return [(name, _from_pandas(cells)) for name, cells in table.items()]
    if hasattr(table, "column_names"):  # Arrow, which allows a name to repeat
        return [(name, pl.Series(table.column(i))) for i, name in enumerate(table.column_names)]
    if isinstance(table, Mapping) and len({len(cells) for cells in table.values()}) == 1:
        return [(name, pl.Series(cells, strict=False)) for name, cells in table.items()]
    raise InputError(
        f"Cannot read a {type(table).__name__} as a table. "
        "Pass a path, or a pandas, Polars or Arrow table."
    )


def _from_pandas(cells: Any) -> pl.Series:
    if cells.dtype == object or cells.dtype == "category":
        cells = cells.astype(object).infer_objects()
    if cells.dtype.kind in "iufMm" or cells.dtype == "string" or cells.dtype == "str":
        return pl.Series("cells", cells)
    pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    values = [None if is_gap else value for value, is_gap in pairs]
    if {type(value) for value in values} <= {int, float, type(None)}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    return pl.Series([as_text(value) for value in values], dtype=pl.String)


def _typed_block(origin: str, columns: list[tuple[Any, pl.Series]], first: int) -> Block:
    if not columns:
        raise InputError(f"{origin} has no columns. Pass a table with names and rows.")
    limits.check_columns(origin, len(columns))
    names = distinct_names(name for name, _ in columns)
    named = {
        name: _plain(cells.alias("cells")) for name, (_, cells) in zip(names, columns, strict=True)
    }
    block = Block(origin, named, np.arange(first, first + len(columns[0][1])), "row")
    for cells in named.values():
        if cells.dtype == pl.String and (long := cells.str.len_chars() > limits.MAX_CELL).any():
            raise limits.cell_too_long(block.place(long.arg_true()[0]))
    return block


def _plain(cells: pl.Series) -> pl.Series:
    """Text, numbers, booleans or dates. Lists and bytes stay as they are, and are not used."""
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Null):
        return cells.cast(pl.String)
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    return cells.cast(pl.Float64) if cells.dtype == pl.Decimal else cells

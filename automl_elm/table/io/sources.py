"""Any source of rows, as blocks: a path, "-" for standard input, or a table in memory."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import psutil

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits
from automl_elm.table.io import streams
from automl_elm.table.io.block import Block, join_blocks
from automl_elm.table.io.delimited import read_delimited
from automl_elm.table.io.excel import check_extent, is_workbook, read_sheet
from automl_elm.table.io.in_memory import block_of
from automl_elm.table.options import TableOptions

_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_BLOCK_CELLS = 1_000_000


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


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
    with_originals: bool = False,
) -> Iterator[Block]:
    """At least one block. `expected` holds names that help to find the header."""
    if not is_path(source):
        yield block_of(source, "The table", 1, with_originals)
        return
    path = os.fspath(source)
    origin = "Standard input" if path == "-" else path
    with streams.open_bytes(path, origin) as opened:
        form = streams.format_of(opened)
        stream = streams.rewindable(opened) if form in ("parquet", "xls", "zip") else opened
        archive = streams.open_archive(stream, origin) if form == "zip" else None
        if form == "parquet":
            yield from _read_parquet(stream, origin, with_originals)
        elif form == "xls" or (archive and is_workbook(archive)):
            if archive:
                check_extent(archive, origin)
            stream.seek(0)
            yield read_sheet(stream.read(), origin, options, expected, notify, with_originals)
        else:
            text = streams.only_member(archive, origin) if archive else stream
            text = streams.UNPACKERS[form](text) if form in streams.UNPACKERS else text
            pieces = streams.text_pieces(text, stream, origin, options.encoding)
            yield from read_delimited(pieces, origin, options, expected, notify)


def gather(source: Iterable[Block]) -> Block:
    """All the blocks as one, unless they would not fit in memory."""
    blocks, spare = [], psutil.virtual_memory().total // 2
    for block in source:
        blocks.append(block)
        spare -= 24 * len(block) * len(block.columns)  # as text, then typed
        if spare < 0 and len(blocks) > 1:
            raise InputError(
                f"{block.place(-1)}: the rows so far fill half of this machine's memory. "
                "Pass a sample of the rows, or use a larger machine."
            )
    return join_blocks(blocks)


def _read_parquet(stream: IO[bytes], origin: str, with_originals: bool) -> Iterator[Block]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=2**16)
        width, first = len(file.schema_arrow), 1
        limits.check_columns(origin, width)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        limits.check_expansion(origin, stream.seek(0, os.SEEK_END), unpacked)
        # Parquet has no categories of numbers, but pandas notes which columns were categories.
        noted = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
        declared = {str(c["name"]): "category" for c in noted if c["pandas_type"] == "categorical"}
        for batch in file.iter_batches(max(1_000, _BLOCK_CELLS // max(width, 10))):
            block = block_of(batch, origin, first, with_originals)
            yield replace(block, declared={**declared, **block.declared})
            first += len(batch)
        if first == 1:
            yield block_of(file.schema_arrow.empty_table(), origin, first, with_originals)
    except (pyarrow.ArrowException, OSError) as error:
        raise streams.damaged(origin, error) from error

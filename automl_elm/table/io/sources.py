"""Any source of rows, as blocks: a path, "-" for standard input, or a table in memory."""

import os
from collections.abc import Collection, Iterable, Iterator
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
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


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
    verbatim: Collection[str] | None = None,
    with_originals: bool = False,
) -> Iterator[Block]:
    """At least one block.

    `expected` holds names that help to find the header. The columns in `verbatim`, or all if it
    is None, stay as a text file spells them; others may come as numbers.
    """
    if not is_path(source):
        yield block_of(source, "The table", 1, with_originals)
        return
    path = os.fspath(source)
    origin = "Standard input" if path == "-" else path
    with streams.open_bytes(path, origin) as stream:
        magic = stream.peek(4)[:4]
        packed: IO[bytes] = stream
        if magic == b"PAR1":
            yield from _read_parquet(streams.rewindable(stream), origin, with_originals)
            return
        if magic in (b"PK\x03\x04", _OLD_EXCEL):
            packed = streams.rewindable(stream)
            archive = None if magic == _OLD_EXCEL else streams.open_archive(packed, origin)
            if archive is None or is_workbook(archive):
                if archive:
                    check_extent(archive, origin)
                packed.seek(0)
                yield read_sheet(packed.read(), origin, options, expected, notify, with_originals)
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
        for batch in file.iter_batches(max(1_000, _BLOCK_CELLS // max(width, 10))):
            yield block_of(batch, origin, first, with_originals)
            first += len(batch)
        if first == 1:
            yield block_of(file.schema_arrow.empty_table(), origin, first, with_originals)
    except (pyarrow.ArrowException, OSError) as error:
        raise streams.damaged(origin, error) from error

"""Any source of rows, as blocks: a path, "-" for standard input, or a table in memory."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import psutil

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits
from automl_elm.table.io import streams
from automl_elm.table.io.block import Block, join_blocks
from automl_elm.table.io.delimited import read_delimited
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
    # The content decides the format, as a name may be wrong and standard input has none.
    with ExitStack() as stack:
        opened = streams.open_bytes(path, origin, stack)
        unpack = streams.find_unpacker(head := opened.peek())
        is_binary = unpack or b"\0" in head  # or UTF-16, which no library below accepts
        content = file = streams.seekable(opened, stack) if is_binary else opened
        if unpack:
            content = unpack(file)
        elif is_binary:
            if parquet := _open_parquet(file, origin):
                yield from _read_parquet(parquet, origin, with_originals)
                return
            from automl_elm.table.io.excel import open_workbook, read_sheet

            archive = streams.open_archive(file, origin)
            if workbook := open_workbook(file, archive, origin):
                yield read_sheet(workbook, origin, options, expected, notify, with_originals)
                return
            file.seek(0)
            content = streams.only_member(archive, origin) if archive else file
        text = streams.open_text(content, options.encoding, stack)
        pieces = streams.text_pieces(text, origin, file if unpack else None)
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


def _open_parquet(stream: IO[bytes], origin: str) -> Any:
    """None if it is no Parquet file."""
    import pyarrow.parquet

    with suppress(pyarrow.ArrowException, OSError):
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=2**16)
        limits.check_columns(origin, len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        limits.check_expansion(origin, stream.seek(0, os.SEEK_END), unpacked)
        return file
    return None


def _read_parquet(file: Any, origin: str, with_originals: bool) -> Iterator[Block]:
    import pyarrow

    width, first = len(file.schema_arrow), 1
    try:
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

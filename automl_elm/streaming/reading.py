"""Reads a training table whole if it fits in memory, and otherwise as a sample and a spool."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from automl_elm.encode.encoder import FLAG_BUDGET
from automl_elm.errors import InputError, Notify
from automl_elm.streaming.reservoir import Reservoir
from automl_elm.streaming.spool import Spool
from automl_elm.table.dataset import Dataset, group_words, make_dataset
from automl_elm.table.io.block import Block, join_blocks
from automl_elm.table.io.sources import name_of, read_blocks
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import Column
from automl_elm.table.typed_table import TypedTable, type_table, with_exact_names

BLOCK_CELLS = 1_100_000  # a little more than the readers' own blocks, which then stay whole
_SAMPLE_CELLS = 10_000_000  # more would only slow the search down
_LARGE_SAMPLE = 50_000  # rows, however wide they are
_SMALLEST_SAMPLE = 200
_HEAD = 256  # rows that show what a column will take once it is encoded


@dataclass(frozen=True)
class LargeTable:
    """The table that a dataset is a sample of."""

    spool: Spool
    n_rows: int  # with a target
    sample_size: int  # the rows that were drawn
    options: TableOptions  # with names as in the header
    groups: np.ndarray | None  # of the sample's rows, as words
    order: Column | None


def read_table(
    source: Any,
    options: TableOptions,
    most_bytes: float,
    n_copies: int,
    folder: Path,
    seed: int,
    stack: ExitStack,
    notify: Notify,
) -> tuple[Dataset, LargeTable | None]:
    """`most_bytes` is for the cells and `n_copies` of their encoding. `stack` closes the spool."""
    blocks = _bounded(read_blocks(source, options, notify))
    head, n_rows, capacity = list[Block](), 0, math.inf
    for block in blocks:
        head.append(block)
        n_rows += len(block)
        most_per_row = (300 * len(block.columns) + 4 * FLAG_BUDGET) * n_copies
        if capacity == math.inf and n_rows * most_per_row > most_bytes:
            capacity = most_bytes // _bytes_per_row(block, n_copies)
        if n_rows > capacity:
            break
    else:
        table = type_table(join_blocks(head), options, notify)
        return make_dataset(table, name_of(source), notify), None

    size = int(min(capacity, max(_LARGE_SAMPLE, _SAMPLE_CELLS // len(block.columns))))
    if size < _SMALLEST_SAMPLE:
        raise InputError(
            f"{block.origin}: only {size} of its rows fit in memory at once. "
            "Raise --max-memory, lower --jobs, or keep fewer columns."
        )
    options = with_exact_names(join_blocks(head), options)
    reservoir = Reservoir(size, str(options.target), seed)
    spool = stack.enter_context(closing(Spool(folder)))
    for block in itertools.chain((head.pop(0) for _ in range(len(head))), blocks):
        spool.append(block)
        reservoir.add(block)
    table, dataset = _typed_sample(reservoir, options, name_of(source), notify)
    assert dataset.lines is not None
    options, cells = table.options, table.block.keep(np.isin(table.block.lines, dataset.lines))
    groups = group_names(cells, options.group) if options.group else None
    order = table.columns[options.order_by].column if options.order_by else None
    return dataset, LargeTable(spool, reservoir.n_labelled, size, options, groups, order)


def group_names(block: Block, column: str) -> np.ndarray:
    words = group_words(block, column)
    return words.levels[words.codes]


def _bounded(blocks: Iterable[Block]) -> Iterator[Block]:
    """A table in memory, or a workbook, comes as one block of any size."""
    for block in blocks:
        yield from sliced(block, max(1000, BLOCK_CELLS // len(block.columns)))


def sliced(block: Block, size: int) -> Iterator[Block]:
    """At least one block, of at most `size` rows."""
    if len(block) <= size:
        yield block
        return
    for start in range(0, len(block), size):
        columns = {name: cells.slice(start, size) for name, cells in block.columns.items()}
        yield replace(block, columns=columns, lines=block.lines[start : start + size])


def _bytes_per_row(block: Block, n_copies: int) -> float:
    """As read, as typed, and as encoded: a number has three float32 views, a word its flags."""
    cells_bytes, n_numbers, n_flags = 0.0, 0, 0
    for cells in block.columns.values():
        head = cells.head(_HEAD)
        cells_bytes += 24 + cells.estimated_size() / len(cells) * (cells.dtype == pl.String)
        if head.dtype.is_temporal():
            n_numbers += 20
        elif head.dtype != pl.String or head.cast(float, strict=False).count() > head.count() / 2:
            n_numbers += 1
        else:  # a category or text, or else a date
            n_distinct = head.n_unique()
            n_flags += n_distinct + 1
            n_numbers += 20 * (n_distinct > 20 and bool(head.str.contains(r"\d.\d").any()))
    return cells_bytes + n_copies * (12 * n_numbers + 4 * min(n_flags, FLAG_BUDGET) + 60)


def _typed_sample(
    reservoir: Reservoir, options: TableOptions, name: str, notify: Notify
) -> tuple[TypedTable, Dataset]:
    sample, is_drawn = reservoir.sample()
    table = type_table(sample, options, notify)
    dataset = make_dataset(table, name, notify)
    if not dataset.classes and not is_drawn.all():
        # Rows that were kept for their rare label would tilt a target that is a number.
        options = replace(options, task="regression")
        table = type_table(sample.keep(is_drawn), options, lambda _: None)
        dataset = make_dataset(table, name, lambda _: None)
    return table, dataset

"""A worker's part of a pass: from a chunk of cells to the sums of every output layer."""

import math
import pickle
import time
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add

import numpy as np
import polars as pl

from automl_elm.elm.heads.targets import Units, Warp
from automl_elm.elm.job import Rows
from automl_elm.encode.encoder import Encoder
from automl_elm.errors import Notify
from automl_elm.search.problem import Problem
from automl_elm.streaming.newton import Derivatives, OutputLayer, derivatives_of
from automl_elm.streaming.reading import LargeTable, group_words, sliced
from automl_elm.table.columns import percent
from automl_elm.table.columns.convert import to_dates, to_numbers
from automl_elm.table.conform import labelled_rows
from automl_elm.table.dataset import Dataset
from automl_elm.table.io.block import Block, join_blocks
from automl_elm.table.io.stray_rows import without_stray_rows
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows
from automl_elm.table.schema import Column

_ENCODED_CELLS = 6_000_000  # in a worker at once


@dataclass(frozen=True)
class HeldOut:
    """The validation rows, and all others that would give their labels away."""

    lines: np.ndarray
    groups: list[str]
    order: Column | None
    earliest: float  # of the validation rows, by `order`

    def among(self, block: Block, options: TableOptions) -> np.ndarray:
        is_held = np.isin(block.lines, self.lines, kind="sort")
        if options.group:
            words = pl.Series(group_words(block, options.group), dtype=pl.String)
            is_held |= words.is_in(self.groups).to_numpy()
        if order := self.order:
            cells = block.columns[order.name]
            if order.is_number:
                parsed = to_numbers(cells, order.decimal, order.unit)
                quote = partial(block.holding, order.name)
                values = percent.scaled(order, parsed.values, parsed.percents, quote)
            else:
                values = to_dates(cells, order.date_order).values
            is_held |= ~(values < self.earliest)
        return is_held


@dataclass(frozen=True)
class ChunkReader:
    """How the sample's cells became inputs and targets. A worker receives it once."""

    encoder: Encoder
    classes: list[str]
    options: TableOptions
    held: HeldOut
    units: Units | None  # of a target that is a number
    lowest: float  # the sample's least target, standardised
    mean_weight: float
    most_rows: int  # to encode at once: a short cell may become hundreds of numbers

    @classmethod
    def of(
        cls,
        table: LargeTable,
        sample: Dataset,
        encoder: Encoder,
        problem: Problem,
        held: np.ndarray,
    ) -> ChunkReader:
        """`held` are the sample's validation rows."""
        groups = set() if table.groups is None else set(table.groups[held]) - {""}
        earliest = math.inf if sample.order is None else float(sample.order[held].min())
        units = None if problem.n_classes else problem.units
        width = problem.n_outputs + sum(block.shape[1] for block in problem.blocks.values())
        return cls(
            encoder,
            sample.classes,
            table.options,
            HeldOut(table.lines[held], sorted(groups), table.order, earliest),
            units,
            float(units.standardise(problem.y).min()) if units else 0.0,
            1.0 if sample.weights is None else float(sample.weights.mean()),
            max(200, _ENCODED_CELLS // width),
        )

    def typed(self, block: Block, notify: Notify) -> LabelledRows:
        # A stray word that the sample happened to miss is a gap, as it would be in the sample.
        schema = self.encoder.schema
        schema = replace(
            schema,
            columns=tuple(replace(column, words_are_gaps=True) for column in schema.columns),
            target=replace(schema.target, words_are_gaps=True),
        )
        return labelled_rows(block, schema, self.classes, self.options, notify)

    def rows(self, x: np.ndarray, typed: LabelledRows, warp: Warp | None) -> Rows:
        weights = typed.weights
        weights = None if weights is None else (weights / self.mean_weight).astype(np.float32)
        if self.units is None or warp is None:
            return Rows.of_classes(x, typed.y, len(self.classes), weights)
        y = self.units.standardise(typed.y)
        y = y if warp.transform == "none" else warp(np.maximum(y, self.lowest))
        return Rows(x, y.astype(np.float32)[:, None], weights)


@dataclass(frozen=True)
class Part:
    """An output layer, with the blocks of the encoder and the target that its model uses."""

    output: OutputLayer
    names: list[str]
    warp: Warp | None


@dataclass
class PassSums:
    free: list[Derivatives]  # for each part, over the rows that are not held out
    held: list[Derivatives]
    seconds: float = 0.0
    notices: list[str] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return int(self.free[0].gram.n_rows + self.held[0].gram.n_rows)

    def add(self, other: PassSums) -> None:
        for ours, theirs in ((self.free, other.free), (self.held, other.held)):
            for at, slopes in enumerate(theirs):
                ours[at] += slopes
        self.notices += other.notices


def sum_chunk(
    reading: ChunkReader, parts: list[Part], pickled: list[bytes], share: float
) -> PassSums:
    started, notices = time.perf_counter(), list[str]()
    block = join_blocks([without_stray_rows(pickle.loads(b), notices.append) for b in pickled])
    is_held = reading.held.among(block, reading.options)
    sides = []
    for wanted in (~is_held, is_held):
        pieces = sliced(block.keep(wanted), reading.most_rows)
        sums = (_sum_block(reading, parts, piece, share, notices.append) for piece in pieces)
        sides.append(reduce(lambda ours, theirs: list(map(add, ours, theirs, strict=False)), sums))
    return PassSums(sides[0], sides[1], time.perf_counter() - started, notices)


def _sum_block(
    reading: ChunkReader, parts: list[Part], block: Block, share: float, notify: Notify
) -> list[Derivatives]:
    if not len(block) or not (typed := reading.typed(block, notify)).n_rows:
        return [Derivatives.empty(part.output) for part in parts]
    encoded = reading.encoder.transform(typed, {n for part in parts for n in part.names}, threads=1)
    shuffled = np.random.default_rng(block.lines[0]).permutation(typed.n_rows)
    slopes = []
    for part in parts:
        rows = reading.rows(np.hstack([encoded[name] for name in part.names]), typed, part.warp)
        slopes.append(
            derivatives_of(part.output, rows.take(shuffled) if share < 1 else rows, share)
        )
    return slopes

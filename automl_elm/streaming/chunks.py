"""A worker's part of a pass: from a chunk of cells to the sums of every output layer."""

import math
import pickle
import time
from dataclasses import dataclass, field
from functools import reduce
from operator import add

import numpy as np
import polars as pl

from automl_elm.elm.heads.targets import TargetScaler, Warp
from automl_elm.elm.job import Rows
from automl_elm.encode.encoder import Encoder
from automl_elm.errors import Notify
from automl_elm.search.problem import Problem
from automl_elm.streaming.level_means import LevelMeans, encode_means
from automl_elm.streaming.newton import Derivatives, OutputLayer, derivatives_of
from automl_elm.streaming.reading import LargeTable, group_names, sliced
from automl_elm.table.conform import column_values, labelled_rows
from automl_elm.table.dataset import Dataset
from automl_elm.table.io.block import Block, join_blocks
from automl_elm.table.io.stray_rows import without_stray_rows
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows
from automl_elm.table.schema import Column, Schema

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
            words = pl.Series(group_names(block, options.group), dtype=pl.String)
            is_held |= words.is_in(self.groups).to_numpy()
        if self.order:
            is_held |= ~(np.asarray(column_values(block, self.order, options)) < self.earliest)
        return is_held


@dataclass(frozen=True)
class ChunkReader:
    """How the sample's cells became inputs and targets. A worker receives it once."""

    encoder: Encoder
    classes: list[str]
    options: TableOptions
    held: HeldOut
    units: TargetScaler | None  # of a target that is a number
    lowest: float  # the sample's least target, standardised
    mean_weight: float
    most_rows: int  # to encode at once: a short cell may become hundreds of numbers
    means: tuple[LevelMeans, ...] = ()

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
        assert sample.lines is not None
        groups = set() if table.groups is None else set(table.groups[held]) - {""}
        earliest = math.inf if sample.order is None else float(sample.order[held].min())
        units = None if problem.n_classes else problem.units
        width = problem.n_outputs + sum(block.shape[1] for block in problem.blocks.values())
        return cls(
            encoder,
            sample.classes,
            table.options,
            HeldOut(sample.lines[held], sorted(groups), table.order, earliest),
            units,
            float(units.standardise(problem.y).min()) if units else 0.0,
            1.0 if sample.weights is None else float(sample.weights.mean()),
            max(200, _ENCODED_CELLS // width),
        )

    def split(self, block: Block, notify: Notify) -> tuple[Block, Block]:
        """The rows that may be learned from, and those that are held out."""
        block = without_stray_rows(block, notify)
        is_held = self.held.among(block, self.options)
        return block.keep(~is_held), block.keep(is_held)

    def typed(self, block: Block, notify: Notify, schema: Schema | None = None) -> LabelledRows:
        """A stray word that the sample happened to miss counts as missing, as it would there."""
        schema = (schema or self.encoder.schema).lenient()
        return labelled_rows(block, schema, self.classes, self.options, notify, without_wild=True)

    def encode(self, rows: LabelledRows, names: set[str]) -> dict[str, np.ndarray]:
        means = {"means": encode_means(self.means, rows)} if self.means else {}
        return self.encoder.transform(rows, names, threads=1) | means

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
            for at, derivatives in enumerate(theirs):
                ours[at] += derivatives
        self.notices += other.notices


def sum_chunk(
    reader: ChunkReader, parts: list[Part], pickled: list[bytes], share: float
) -> PassSums:
    started, notices = time.perf_counter(), list[str]()
    halves = [reader.split(pickle.loads(block), notices.append) for block in pickled]
    sides = []
    for side in zip(*halves, strict=True):
        pieces = sliced(join_blocks(list(side)), reader.most_rows)
        sums = (_sum_block(reader, parts, piece, share, notices.append) for piece in pieces)
        sides.append(reduce(lambda ours, theirs: list(map(add, ours, theirs, strict=False)), sums))
    return PassSums(sides[0], sides[1], time.perf_counter() - started, notices)


def _sum_block(
    reader: ChunkReader, parts: list[Part], block: Block, share: float, notify: Notify
) -> list[Derivatives]:
    if not len(block) or not (typed := reader.typed(block, notify)).n_rows:
        return [Derivatives.empty(part.output) for part in parts]
    encoded = reader.encode(typed, {name for part in parts for name in part.names})
    shuffled = np.random.default_rng(block.lines[0]).permutation(typed.n_rows)
    derivatives = []
    for part in parts:
        rows = reader.rows(np.hstack([encoded[name] for name in part.names]), typed, part.warp)
        derivatives.append(
            derivatives_of(part.output, rows.take(shuffled) if share < 1 else rows, share)
        )
    return derivatives

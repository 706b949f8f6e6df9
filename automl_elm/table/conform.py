"""Reads a later table in the way that training read its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from automl_elm.errors import InputError, Notify
from automl_elm.table.column_type import Typed
from automl_elm.table.columns.number.spellings import to_numbers
from automl_elm.table.dataset import rows_to_learn_from
from automl_elm.table.io.block import Block
from automl_elm.table.io.sources import gather, read_blocks
from automl_elm.table.io.stray_rows import footer_kind, without_stray_rows
from automl_elm.table.options import TableOptions
from automl_elm.table.records import find_inputs
from automl_elm.table.rows import LabelledRows, Rows, Values
from automl_elm.table.schema import Column, Schema, match_names
from automl_elm.table.series import is_usable, to_words
from automl_elm.table.target import class_positions, tame_rows
from automl_elm.table.typed_table import find_column


def read_rows(
    source: Any, schema: Schema, options: TableOptions, notify: Notify, keep: Sequence[str]
) -> Iterator[tuple[Block, Rows]]:
    """Block by block: the cells as they were, and the model's inputs from them."""
    reader, last = _Reader(options, notify), None
    for block in _blocks(source, schema, options, notify, with_originals=bool(keep)):
        last = block if len(block) else last
        if len(block.columns) > 1 and (blank := block.blank_rows()).any():
            place = block.place(int(blank.argmax()))
            reader.once(
                "blank", f"{place} has no values. Such rows are scored, to keep rows in step."
            )
        yield block.as_given(), Rows(schema, reader.inputs(block, schema))
    if last and len(last) > 3 and (what := footer_kind(last, len(last) - 1)):
        notify(f"{last.place(-1)} looks like {what}. It was scored like any other row.")


def read_labelled(
    source: Any,
    schema: Schema,
    classes: Sequence[str],
    options: TableOptions,
    notify: Notify,
    without_wild: bool = False,
) -> LabelledRows:
    """The rows that have a target. They are weighted if training was and the column is there.

    Rows that are to be learned from should be read `without_wild` target values.
    """
    block = without_stray_rows(gather(_blocks(source, schema, options, notify)), notify)
    rows = labelled_rows(block, schema, classes, options, notify, without_wild)
    if not rows.n_rows:
        raise InputError(
            f"{block.origin} has no row with a value in {schema.target.name!r}. Add some."
        )
    return rows


def labelled_rows(
    block: Block,
    schema: Schema,
    classes: Sequence[str],
    options: TableOptions,
    notify: Notify,
    without_wild: bool = False,
) -> LabelledRows:
    find_inputs(schema, block.columns, block.origin)
    reader = _Reader(options, notify)
    labels = replace(schema.target, name=find_column(block, schema.target.name, "the target"))
    weights = []
    if schema.weight and (found := match_names([schema.weight.name], block.columns)):
        weights = [replace(schema.weight, name=found[schema.weight.name])]
    elif schema.weight:
        notify(f"{block.origin} has no column {schema.weight.name!r}, so all rows count alike.")
    # All columns at once, since one may show how the others are spelled.
    target, *typed = reader.convert(block, [labels, *weights, *reader.named_inputs(block, schema)])
    weight = typed.pop(0) if weights else None
    wanted = rows_to_learn_from(block, target, weight, notify)
    if without_wild and not classes and not match_names([labels.name], map(str, options.types)):
        wanted &= tame_rows(block, target, notify)
    block = block.keep(wanted)
    values = {t.column.input: t.keep(wanted, block).values for t in typed}
    y = _positions(block, labels, classes) if classes else np.asarray(target.values)[wanted]
    row_weights = np.asarray(weight.values)[wanted] if weight else None
    return LabelledRows(schema, values, y, row_weights, lines=block.lines)


def column_values(block: Block, column: Column, options: TableOptions) -> Values:
    """One column of a block, in silence. Stray words count as missing."""
    return column.type.read(block, [column], options, lambda *_: None)[0].values


def _positions(block: Block, column: Column, classes: Sequence[str]) -> np.ndarray:
    cells = block.columns[column.name]
    words = to_words(cells)
    y = class_positions(classes, words.levels.tolist(), column.keeps_case)[words.codes]
    if column.is_number and (y < 0).any():  # the same number in another spelling
        known = to_numbers(pl.Series(classes), column.decimal, column.unit).values
        values = to_numbers(cells, column.decimal, column.unit).values
        nearest = np.searchsorted(known, values).clip(max=len(known) - 1)
        y = np.where((y < 0) & (known[nearest] == values), nearest, y)
    if len(unknown := np.flatnonzero(y < 0)):
        advice = " If it is a count or an amount, tune with --task regression." * column.is_number
        raise InputError(
            f"{block.origin}: {column.name!r} holds a new class that the model does not know: "
            f"{block.quote(column.name, unknown)}. Remove those rows, or tune again with them."
            + advice
        )
    return y


def _blocks(
    source: Any, schema: Schema, options: TableOptions, notify: Notify, with_originals: bool = False
) -> Iterator[Block]:
    for block in read_blocks(source, options, notify, schema.input_of, with_originals):
        yield _with_names(block, schema)


def _with_names(block: Block, schema: Schema) -> Block:
    """A file without a header has the columns of the training file, with or without the target."""
    if block.has_header:
        return block
    for names in (schema.header, [name for name in schema.header if name != schema.target.name]):
        if len(names) == len(block.columns):
            return replace(block, columns=dict(zip(names, block.columns.values(), strict=True)))
    raise InputError(
        f"{block.origin} has no header and {len(block.columns)} columns, but the training file had "
        f"{len(schema.header)}. Add a header that names them."
    )


@dataclass
class _Reader:
    """Remembers from block to block how the file spells numbers and dates."""

    options: TableOptions
    notify: Notify
    settled: dict[str, Column] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)

    def named_inputs(self, block: Block, schema: Schema) -> list[Column]:
        names = find_inputs(schema, block.columns, block.origin)
        return [replace(column, name=names[column.name]) for column in schema.columns]

    def inputs(self, block: Block, schema: Schema) -> dict[str, Values]:
        typed = self.convert(block, self.named_inputs(block, schema))
        return {column.column.input: column.values for column in typed}

    def convert(self, block: Block, columns: list[Column]) -> list[Typed]:
        by_type: dict[str, list[Column]] = {}
        for column in columns:
            if not is_usable(block.columns[column.name]):
                raise InputError(
                    f"{block.origin}: column {column.name!r} holds lists, or bytes that are not "
                    f"UTF-8 text, where training had the type {column.kind}. Convert its cells."
                )
            by_type.setdefault(column.kind, []).append(self.settled.get(column.name, column))
        typed = {
            each.column.name: each
            for alike in by_type.values()
            for each in alike[0].type.read(block, alike, self.options, self.once)
        }
        for name, each in typed.items():
            self.settled[name] = each.column
            if len(each.strays):
                self._meet_strays(block, each.column, each.strays)
        return [typed[column.name] for column in columns]

    def _meet_strays(self, block: Block, column: Column, rows: np.ndarray) -> None:
        if not column.allows_strays:  # words are expected in totals, notes and repeated headers
            examples = without_stray_rows(block, lambda _: None).lines
            first, rows = rows[0], rows[np.isin(block.lines[rows], examples)]
            if not len(rows):
                self.once(
                    "stray", f"{block.place(first)} is no example. Its words count as missing."
                )
                return
        found = (
            f"{block.origin}: column {column.name!r} should hold {column.kind}s, "
            f"but holds {block.quote(column.name, rows)}."
        )
        if not column.allows_strays:
            raise InputError(f"{found} Correct such cells, or blank them to score them as missing.")
        self.once(
            f"words in {column.name}", f"{found} As in training, such cells count as missing."
        )

    def once(self, topic: str, notice: str) -> None:
        if topic not in self.said:
            self.said.add(topic)
            self.notify(notice)

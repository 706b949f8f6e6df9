"""Reads a later table in the way that training read its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from automl_elm.errors import InputError, Notify
from automl_elm.table.columns import percent
from automl_elm.table.columns.ambiguity import settle_date_orders, settle_decimals
from automl_elm.table.columns.convert import Parsed, to_dates, to_numbers, to_words, with_truths
from automl_elm.table.columns.kinds import Typed
from automl_elm.table.dataset import rows_to_learn_from
from automl_elm.table.io.block import Block
from automl_elm.table.io.sources import gather, read_blocks
from automl_elm.table.io.stray_rows import footer_kind, without_stray_rows
from automl_elm.table.options import TableOptions
from automl_elm.table.records import find_inputs
from automl_elm.table.rows import LabelledRows, Rows, Words
from automl_elm.table.schema import Column, Schema, match_names
from automl_elm.table.target import class_positions
from automl_elm.table.typed_table import find_column


def read_rows(
    source: Any, schema: Schema, options: TableOptions, notify: Notify, keep: Sequence[str]
) -> Iterator[tuple[Block, Rows]]:
    """Block by block: the cells as they were, and the model's inputs from them."""
    reader, last = _Reader(options, notify), None
    for block in _blocks(source, schema, options, notify, keep, with_originals=bool(keep)):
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
    source: Any, schema: Schema, classes: Sequence[str], options: TableOptions, notify: Notify
) -> LabelledRows:
    """The rows that have a target. They are weighted if training was and the column is there."""
    block = gather(
        _blocks(source, schema, options, notify, [schema.target.name] if classes else [])
    )
    rows = labelled_rows(without_stray_rows(block, notify), schema, classes, options, notify)
    if not rows.n_rows:
        raise InputError(
            f"{block.origin} has no row with a value in {schema.target.name!r}. Add some."
        )
    return rows


def labelled_rows(
    block: Block, schema: Schema, classes: Sequence[str], options: TableOptions, notify: Notify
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
    block = block.keep(wanted)
    values = {t.column.input: t.keep(wanted, block).values for t in typed}
    y = _positions(block, labels, classes) if classes else np.asarray(target.values)[wanted]
    return LabelledRows(schema, values, y, np.asarray(weight.values)[wanted] if weight else None)


def _positions(block: Block, column: Column, classes: Sequence[str]) -> np.ndarray:
    cells = block.columns[column.name]
    words = to_words(cells, "text")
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
    source: Any,
    schema: Schema,
    options: TableOptions,
    notify: Notify,
    keep: Sequence[str],
    with_originals: bool = False,
) -> Iterator[Block]:
    verbatim = [*keep, *(column.name for column in schema.columns if not column.is_number)]
    for block in read_blocks(source, options, notify, schema.input_of, verbatim, with_originals):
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
    marks: dict[str, str] = field(default_factory=dict)
    orders: dict[str, str | None] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)

    def named_inputs(self, block: Block, schema: Schema) -> list[Column]:
        names = find_inputs(schema, block.columns, block.origin)
        return [replace(column, name=names[column.name]) for column in schema.columns]

    def inputs(self, block: Block, schema: Schema) -> dict[str, np.ndarray | Words]:
        typed = self.convert(block, self.named_inputs(block, schema))
        return {column.column.input: column.values for column in typed}

    def convert(self, block: Block, columns: list[Column]) -> list[Typed]:
        options = self.options
        numbers = {
            c.name: to_numbers(block.columns[c.name], options.decimal or ".", c.unit)
            for c in columns
            if c.is_number
        }
        if not options.decimal:
            marks = {c.name: c.decimal for c in columns if c.is_number} | self.marks
            self.marks = settle_decimals(
                block, numbers, marks, lambda text: self.once("marks", text)
            )
            for name, parsed in numbers.items():
                if self.marks[name] == ",":
                    numbers[name] = to_numbers(block.columns[name], ",", parsed.unit)
        if not options.date_order:
            orders = {c.name: c.date_order for c in columns if c.kind == "date"} | self.orders
            self.orders = settle_date_orders(block, list(orders), orders)
        typed = []
        for column in columns:
            cells = block.columns[column.name]
            if column.kind not in ("number", "date"):
                words = to_words(cells, column.kind, column.keeps_case)
                typed.append(Typed(column, words, np.zeros(0, int)))
                continue
            order = options.date_order or self.orders.get(column.name)
            parsed = numbers[column.name] if column.is_number else to_dates(cells, order)
            if len(parsed.strays) and column.is_number and not column.words_are_gaps:
                parsed = with_truths(cells, parsed)
            if len(parsed.strays):
                self._meet_strays(block, column, parsed.strays)
            values = self._on_scale(block, column, parsed) if column.is_number else parsed.values
            typed.append(Typed(column, values, parsed.strays))
        return typed

    def _on_scale(self, block: Block, column: Column, parsed: Parsed) -> np.ndarray:
        values, signed, topic = parsed.values, parsed.percents, f"percent in {column.name}"
        if block.is_sheet and percent.are_percent_cells(column, values, signed):
            self.once(topic, f"{block.origin}: in column {column.name!r}, 0.51 counts as 51%.")
            return values * 100
        quote = partial(block.holding, column.name)
        values = percent.scaled(column, values, signed, quote)
        if notice := percent.doubt(column, values, signed, quote):
            self.once(topic, notice)
        return values

    def _meet_strays(self, block: Block, column: Column, rows: np.ndarray) -> None:
        if not column.words_are_gaps:  # words are expected in totals, notes and repeated headers
            examples = without_stray_rows(block, lambda _: None).lines
            first, rows = rows[0], rows[np.isin(block.lines[rows], examples)]
            if not len(rows):
                self.once("stray", f"{block.place(first)} is no example. Its words count as gaps.")
                return
        found = (
            f"{block.origin}: column {column.name!r} should hold {column.kind}s, "
            f"but holds {block.quote(column.name, rows)}."
        )
        if not column.words_are_gaps:
            raise InputError(f"{found} Correct such cells, or blank them to score them as missing.")
        self.once(f"words in {column.name}", f"{found} As in training, such cells count as gaps.")

    def once(self, topic: str, notice: str) -> None:
        if topic not in self.said:
            self.said.add(topic)
            self.notify(notice)

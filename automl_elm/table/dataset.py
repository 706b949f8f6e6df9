"""A training table: read, typed, screened, with its target and the columns for validation."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits
from automl_elm.table.column_type import Typed
from automl_elm.table.columns.category import fragile_levels
from automl_elm.table.io.block import Block, count
from automl_elm.table.rows import LabelledRows, Words, missing_in
from automl_elm.table.schema import OUTPUT_NAMES, Column, Schema, distinct_names
from automl_elm.table.screening.selection import screen
from automl_elm.table.series import to_words
from automl_elm.table.target import choose_positive, make_target, usable_labels
from automl_elm.table.typed_table import TypedTable
from automl_elm.table.words import fold


@dataclass(frozen=True)
class Dataset(LabelledRows):
    name: str
    classes: list[str]  # as spelled; none for regression
    integer_labels: bool
    positive: int | None
    groups: np.ndarray | None  # (n,) codes
    order: np.ndarray | None  # (n,) numbers to sort by

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def target(self) -> str:
        return self.schema.target.name


def make_dataset(table: TypedTable, table_name: str, notify: Notify) -> Dataset:
    block, options, typed = table.block, table.options, table.columns
    name = str(options.target)
    _check_size(block, "")
    wanted = rows_to_learn_from(block, typed[name], typed.get(options.weight or ""), notify)
    if not wanted.all():
        block = block.keep(wanted)
        _check_size(block, " with a target")
        typed = {key: column.keep(wanted, block) for key, column in typed.items()}
    implied = "regression" if options.expects_number and typed[name].column.is_number else None
    target = make_target(block, typed[name], options.task or implied, notify)

    roles = (options.weight, options.group, name)
    candidates = {key: column for key, column in typed.items() if key not in roles}
    kept, dropped = screen(block, candidates, target.y, options, notify)
    inputs = distinct_names((column.column.name for column in kept), OUTPUT_NAMES)
    columns = tuple(map(_as_input, kept, inputs, strict=True))
    weight = typed[options.weight] if options.weight else None
    return Dataset(
        Schema(
            columns, target.column, weight.column if weight else None, tuple(block.columns), dropped
        ),
        {key: column.values for key, column in zip(inputs, kept, strict=True)},
        target.y,
        None if weight is None else np.asarray(weight.values),
        lines=block.lines,
        name=table_name,
        classes=target.classes,
        integer_labels=target.integer_labels,
        positive=choose_positive(target, options.positive),
        groups=_groups(block, options.group) if options.group else None,
        order=_order(block, typed[options.order_by]) if options.order_by else None,
    )


def _as_input(typed: Typed, name: str) -> Column:
    column, values = typed.column, typed.values
    column = column if name == column.input else replace(column, input=name)
    if isinstance(values, Words) and column.encoding == "category":
        return replace(column, fragile_levels=fragile_levels(values))
    return column


def _check_size(block: Block, which: str) -> None:
    if len(block) < limits.MIN_ROWS:
        raise InputError(
            f"{block.origin} has {count(len(block), 'row')}{which}, too few to learn from. "
            f"Pass at least {limits.MIN_ROWS}."
        )


def rows_to_learn_from(
    block: Block, target: Typed, weight: Typed | None, notify: Notify
) -> np.ndarray:
    wanted = usable_labels(target)
    if not wanted.all():
        notify(
            f"Left out {count(int((~wanted).sum()), 'row')} without a target, "
            f"first on {block.unit} {block.lines[wanted.argmin()]}."
        )
    if weight is None:
        return wanted
    weights = np.asarray(weight.values)
    if len(bad := np.flatnonzero(wanted & ~(np.isfinite(weights) & (weights >= 0)))):
        raise InputError(
            f"{block.origin}: the weights in {weight.column.name!r} must be numbers of 0 or more, "
            f"but hold {block.quote(weight.column.name, bad)}. Correct those cells."
        )
    if weightless := int((wanted & (weights == 0)).sum()):
        notify(f"Left out {count(weightless, 'row')} of weight 0.")
    return wanted & (weights > 0)


def group_words(block: Block, name: str) -> Words:
    return to_words(block.columns[name], partial(fold, keeps_case=True))


def _groups(block: Block, name: str) -> np.ndarray:
    words = group_words(block, name)
    codes, missing = words.codes.astype(np.int64), missing_in(words)
    codes[missing] = len(words.levels) + np.arange(missing.sum())  # each is a group of its own
    distinct, codes = np.unique(codes, return_inverse=True)
    if len(distinct) < 2:
        raise InputError(
            f"{block.origin}: {name!r} has one group. Name another column for --group."
        )
    return codes


def _order(block: Block, typed: Typed) -> np.ndarray:
    name, values = typed.column.name, typed.values
    bad = np.arange(len(values)) if isinstance(values, Words) else np.flatnonzero(np.isnan(values))
    if len(bad):
        raise InputError(
            f"{block.origin}: --order-by needs a number or a date in every row, but {name!r} holds "
            f"{block.quote(name, bad)}. Correct those cells, or name another column."
        )
    return np.asarray(values)

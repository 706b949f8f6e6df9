"""A training table: read, typed, screened, with its target and the columns for validation."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits, screening
from automl_elm.table.column_type import Typed
from automl_elm.table.columns.category import fragile_levels
from automl_elm.table.io.block import Block, count
from automl_elm.table.io.sources import name_of
from automl_elm.table.leaks import leaking_columns
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows, Words, missing_in
from automl_elm.table.schema import OUTPUT_NAMES, Column, Schema, distinct_names
from automl_elm.table.series import is_usable, to_words
from automl_elm.table.target import choose_positive, make_target, usable_labels
from automl_elm.table.typed_table import TypedTable, read_typed
from automl_elm.table.typer import notify_some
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


def load_dataset(
    source: Any, options: TableOptions | None = None, notify: Notify = lambda _: None
) -> Dataset:
    """`source` is a path, "-" for standard input, or a pandas, Polars or Arrow table."""
    table = read_typed(source, options or TableOptions(), notify)
    return make_dataset(table, name_of(source), notify)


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
    kept, dropped = _screen(block, candidates, options, roles, notify)
    _report_infinities(block, kept, notify)
    _report_leaks(kept, target.y, notify)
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
    column, values = replace(typed.column, input=name), typed.values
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


def _screen(
    block: Block,
    candidates: dict[str, Typed],
    options: TableOptions,
    roles: Iterable[str | None],
    notify: Notify,
) -> tuple[list[Typed], dict[str, str]]:
    """The columns to keep, and those to drop, each with the reason."""
    reasons, numbering = {}, {}
    for name, typed in candidates.items():
        why, is_wanted = screening.why_useless(typed), name in options.types
        if not is_wanted and (contacts := screening.contact_details(typed, block.columns[name])):
            reasons[name] = contacts
        elif why and not (why == "identifier" and is_wanted):
            reasons[name] = why
        elif not is_wanted and name != options.order_by:
            is_unnamed_first = block.has_header and name == "column_1"
            if why := screening.why_numbering(typed, block.lines, is_unnamed_first):
                numbering[name] = why
    if candidates.keys() - reasons.keys() - numbering.keys():  # else they are all there is to use
        reasons |= numbering
    identifiers = {name: candidates[name] for name, why in reasons.items() if why == "identifier"}
    texts = _kept_as_text(block, identifiers, notify)
    reasons = {name: why for name, why in reasons.items() if name not in texts}
    for name, cells in block.columns.items():
        if name in options.drop:
            reasons[name] = "--drop"
        elif not is_usable(cells) and name not in roles:
            reasons[name] = "lists or bytes"
    by_reason: dict[str, list[str]] = {}
    for name, why in reasons.items():
        by_reason.setdefault(why, []).append(repr(name))
    listed = "; ".join(
        f"{', '.join(names[:8])}{f' and {len(names) - 8:,} more' * (len(names) > 8)} ({why})"
        for why, names in by_reason.items()
    )
    if not candidates.keys() - reasons.keys():
        raise InputError(
            f"{block.origin} has no column to learn from{f': dropped {listed}' * bool(listed)}. "
            "Add columns, or keep one with --type COLUMN=TYPE."
        )
    if by_reason.keys() - {"--drop"}:
        can_keep = by_reason.keys() & {"identifier", "row number", *screening.CONTACT_DETAILS}
        notify(f"Dropped {listed}." + " --type COLUMN=TYPE keeps a column." * bool(can_keep))
    return [typed for name, typed in (candidates | texts).items() if name not in reasons], reasons


def _kept_as_text(block: Block, identifiers: dict[str, Typed], notify: Notify) -> dict[str, Typed]:
    """Text gives a model its blanks and its common words, and stores no rare word."""
    texts, notices = {}, []
    for name, typed in identifiers.items():
        if what := screening.what_identifier_tells(typed.values):
            words = to_words(block.columns[name])
            texts[name] = Typed(Column(name, name, "text"), words)
            notices.append(
                f"Column {name!r} seldom repeats a value. It is kept as text, for {what}; "
                f"--drop {shlex.quote(name)} leaves it out."
            )
    notify_some(notices, notify)
    return texts


def _report_infinities(block: Block, kept: list[Typed], notify: Notify) -> None:
    notices = []
    for typed in kept:
        if typed.column.is_number and (is_infinite := np.isinf(np.asarray(typed.values))).any():
            name, rows = typed.column.name, np.flatnonzero(is_infinite)
            notices.append(
                f"Column {name!r} is infinite in {count(len(rows), 'row')}, first on {block.unit} "
                f"{block.lines[rows[0]]}. Such cells count as extreme values, which can spoil the "
                "fit. Blank them if they are mistakes."
            )
    notify_some(notices, notify)


def _report_leaks(kept: list[Typed], y: np.ndarray, notify: Notify) -> None:
    notices = [
        f"Column {name!r} alone gives the target away. If it is not known at prediction time, "
        f"leave it out with --drop {shlex.quote(name)}."
        for name in leaking_columns({typed.column.name: typed.values for typed in kept}, y)
    ]
    notify_some(notices, notify)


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

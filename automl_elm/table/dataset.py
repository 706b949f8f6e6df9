"""A training table: read, typed, screened, with its target and the columns for validation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits, screening
from automl_elm.table.columns.convert import is_usable, to_words
from automl_elm.table.columns.kinds import Typed
from automl_elm.table.io.block import Block, count
from automl_elm.table.io.sources import name_of
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows, Words, gaps_in
from automl_elm.table.schema import OUTPUT_NAMES, Column, Schema, distinct_names
from automl_elm.table.target import choose_positive, make_target, usable_labels
from automl_elm.table.typed_table import TypedTable, notify_some, read_typed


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
    columns = tuple(replace(t.column, input=key) for t, key in zip(kept, inputs, strict=True))
    weight = typed[options.weight] if options.weight else None
    return Dataset(
        Schema(
            columns, target.column, weight.column if weight else None, tuple(block.columns), dropped
        ),
        {key: column.values for key, column in zip(inputs, kept, strict=True)},
        target.y,
        None if weight is None else np.asarray(weight.values),
        name=table_name,
        classes=target.classes,
        integer_labels=target.integer_labels,
        positive=choose_positive(target, options.positive),
        groups=_groups(block, options.group) if options.group else None,
        order=_order(block, typed[options.order_by]) if options.order_by else None,
    )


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
        why = screening.why_useless(typed)
        if why and (why != "identifier" or name not in options.types):
            reasons[name] = why
        elif name not in options.types:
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
        can_keep = by_reason.keys() & {"identifier", "row number"}
        notify(f"Dropped {listed}." + " --type COLUMN=TYPE keeps a column." * bool(can_keep))
    return [typed for name, typed in (candidates | texts).items() if name not in reasons], reasons


def _kept_as_text(block: Block, identifiers: dict[str, Typed], notify: Notify) -> dict[str, Typed]:
    """Text gives a model its blanks and its common words, and stores no word of a single row."""
    texts, notices = {}, []
    for name, typed in identifiers.items():
        if what := screening.what_identifier_tells(typed.values):
            words = to_words(block.columns[name], "text")
            texts[name] = replace(typed, column=Column(name, name, "text"), values=words)
            notices.append(
                f"Column {name!r} seldom repeats a value. It is kept as text, for {what}; "
                "--drop leaves it out."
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
    rows = screening.sample_rows(len(y))
    names = [t.column.name for t in kept if screening.gives_away(t.values, y, rows)]
    advice = "If it is not known at prediction time, leave it out with --drop."
    notify_some(
        [f"Column {name!r} alone gives the target away. {advice}" for name in names], notify
    )


def _groups(block: Block, name: str) -> np.ndarray:
    words = to_words(block.columns[name], "category", keeps_case=True)
    codes, gaps = words.codes.astype(np.int64), gaps_in(words)
    codes[gaps] = len(words.levels) + np.arange(gaps.sum())  # a row without a group is its own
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

"""A training table: read, typed, screened, with its target and the columns for validation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify, suggest
from automl_elm.table import limits, screening
from automl_elm.table.block import Block, count, is_blank
from automl_elm.table.convert import is_usable, to_words
from automl_elm.table.kinds import Typed, type_columns
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows, Words, gaps_in
from automl_elm.table.schema import OUTPUT_NAMES, Schema, distinct_names, match_names
from automl_elm.table.sources import name_of, read_whole
from automl_elm.table.stray_rows import without_stray_rows
from automl_elm.table.target import choose_positive, make_target, usable_labels

_TARGET_NAMES = ("target", "label", "class")
_MOST_NOTICES = 10  # of one sort, for one table


@dataclass(frozen=True)
class Fate:
    """What became of one column of the file."""

    name: str
    kind: str | None  # None if it was not read
    gaps: int
    fate: str


@dataclass(frozen=True)
class Dataset(LabelledRows):
    name: str
    classes: list[str]  # as spelled; none for regression
    integer_labels: bool
    positive: int | None
    groups: np.ndarray | None  # (n,) codes
    order: np.ndarray | None  # (n,) numbers to sort by
    fates: tuple[Fate, ...]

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
    options = options or TableOptions()
    block = without_stray_rows(read_whole(source, options, notify), notify)
    _check_size(block, "")
    options = _with_exact_names(block, options)
    name = str(options.target)
    kinds = _kinds_to_read(block, options)
    typed = type_columns(block, kinds, options, notify)
    _report_strays(block, typed, name, notify)
    wanted = rows_to_learn_from(block, typed[name], typed.get(options.weight or ""), notify)
    if not wanted.all():
        block = block.keep(wanted)
        _check_size(block, " with a target")
        typed = {key: _keep(block, column, wanted) for key, column in typed.items()}
    target = make_target(block, typed[name], options.task, notify)

    roles = {options.weight: "weights", options.group: "groups", name: "target"}
    candidates = {key: column for key, column in typed.items() if key not in roles}
    dropped = _screen(block, candidates, options, roles, notify)
    kept = [column for key, column in candidates.items() if key not in dropped]
    _report_leaks(kept, target.y, notify)
    inputs = distinct_names((column.column.name for column in kept), OUTPUT_NAMES)
    columns = tuple(replace(t.column, input=key) for t, key in zip(kept, inputs, strict=True))
    weight = typed[options.weight] if options.weight else None
    fates = {key: f"dropped: {why}" for key, why in dropped.items()} | roles
    return Dataset(
        Schema(columns, target.column, weight and weight.column, tuple(block.columns), dropped),
        {key: column.values for key, column in zip(inputs, kept, strict=True)},
        target.y,
        None if weight is None else np.asarray(weight.values),
        name=name_of(source),
        classes=target.classes,
        integer_labels=target.integer_labels,
        positive=choose_positive(target, options.positive),
        groups=_groups(block, options.group) if options.group else None,
        order=_order(block, typed[options.order_by]) if options.order_by else None,
        fates=tuple(_fate(block, key, typed.get(key), fates.get(key)) for key in block.columns),
    )


def _check_size(block: Block, which: str) -> None:
    if len(block.columns) < 2:
        raise InputError(
            f"{block.origin} has one column, and a target and an input are needed. "
            "If it has more, name the sign between them with --separator."
        )
    if len(block) < limits.MIN_ROWS:
        raise InputError(
            f"{block.origin} has {count(len(block), 'row')}{which}, too few to learn from. "
            f"Pass at least {limits.MIN_ROWS}."
        )


def find_column(block: Block, name: str, option: str) -> str:
    name = str(name)
    if name not in (found := match_names([name], block.columns)):
        raise InputError(
            f"{block.origin} has no column {name!r} for {option}. {suggest(name, block.columns)}"
        )
    return found[name]


def _with_exact_names(block: Block, options: TableOptions) -> TableOptions:
    """The options with columns named as in the header, and with the target chosen."""

    def find(name: str | None, option: str) -> str | None:
        return None if name is None else find_column(block, name, option)

    group, weight = find(options.group, "--group"), find(options.weight, "--weight")
    order_by, target = find(options.order_by, "--order-by"), find(options.target, "--target")
    drop = [find_column(block, name, "--drop") for name in options.drop]
    types = {find_column(block, name, "--type"): kind for name, kind in options.types.items()}
    taken = {group, weight, order_by, *drop}
    if target is None:
        free = [name for name in reversed(block.columns) if name not in taken]
        named = [name for usual in _TARGET_NAMES for name in free if name.lower() == usual]
        target = next((name for name in named + free if _is_filled(block, name)), None)
    if target is None or target in taken:
        raise InputError(
            f"{block.origin}: the target cannot also be dropped, or give groups, order or weights. "
            "Name another column with --target."
        )
    named_options = {"group": group, "weight": weight, "order_by": order_by, "target": target}
    return replace(options, drop=drop, types=types, **named_options)  # type: ignore[arg-type]


def _is_filled(block: Block, name: str) -> bool:
    cells = block.columns[name]
    return not (is_blank(cells.head(100)).all() and is_blank(cells).all())


def _kinds_to_read(block: Block, options: TableOptions) -> dict[str, str | None]:
    unread = {*options.drop, options.group} - {options.order_by, options.weight}
    kinds = {
        name: options.types.get(name)
        for name, cells in block.columns.items()
        if name not in unread and is_usable(cells)
    }
    for name in filter(None, (options.target, options.order_by, options.weight)):
        if name not in kinds:
            raise InputError(f"{block.origin}: {name!r} holds lists or bytes. Name another column.")
    if options.weight:
        kinds[options.weight] = "number"
    if options.task == "regression":
        kinds[str(options.target)] = "number"
    return kinds


def _report_strays(block: Block, typed: dict[str, Typed], target: str, notify: Notify) -> None:
    notices = []
    for name, column in typed.items():
        if not len(column.strays):
            continue
        cells, kind = block.quote(name, column.strays), column.column.kind
        if isinstance(column.values, Words):
            outcome = f"It counts as categories; --type {name}=number makes those cells gaps."
            kind = "number"
        else:
            fate = "Those rows are left out" if name == target else "Those cells count as gaps"
            outcome = f"{fate}; --type {name}=category keeps them."
        notices.append(f"Column {name!r} holds {kind}s, but also {cells}. {outcome}")
    _notify_some(notices, notify)


def _notify_some(notices: list[str], notify: Notify) -> None:
    for notice in notices[:_MOST_NOTICES]:
        notify(notice)
    if len(notices) > _MOST_NOTICES:
        notify(f"The same goes for {count(len(notices) - _MOST_NOTICES, 'more column')}.")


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


def _keep(block: Block, typed: Typed, wanted: np.ndarray) -> Typed:
    column = typed.column
    if isinstance(typed.values, Words):  # levels of the other rows must go too
        values = to_words(block.columns[column.name], column.kind, column.keeps_case)
        return replace(typed, values=values)
    return replace(typed, values=typed.values[wanted])


def _screen(
    block: Block,
    candidates: dict[str, Typed],
    options: TableOptions,
    roles: Iterable[str | None],
    notify: Notify,
) -> dict[str, str]:
    """The columns to drop, each with the reason."""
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
    return reasons


def _report_leaks(kept: list[Typed], y: np.ndarray, notify: Notify) -> None:
    rows = screening.sample_rows(len(y))
    names = [t.column.name for t in kept if screening.gives_away(t.values, y, rows)]
    advice = "If it is not known at prediction time, leave it out with --drop."
    _notify_some([f"Column {name!r} alone gives the target away. {advice}" for name in names], notify)


def _groups(block: Block, name: str) -> np.ndarray:
    words = to_words(block.columns[name], "category", keeps_case=True)
    codes, gaps = words.codes.astype(np.int64), gaps_in(words)
    codes[gaps] = len(words.levels) + np.arange(gaps.sum())  # a row without a group is its own
    distinct, codes = np.unique(codes, return_inverse=True)
    if len(distinct) < 2:
        raise InputError(f"{block.origin}: {name!r} has one group. Name another column for --group.")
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


def _fate(block: Block, name: str, typed: Typed | None, fate: str | None) -> Fate:
    gaps = is_blank(block.columns[name]) if typed is None else gaps_in(typed.values)
    return Fate(name, typed and typed.column.kind, int(np.count_nonzero(gaps)), fate or "input")

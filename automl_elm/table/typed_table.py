"""The first half of reading a training table: its columns are named by role, and typed."""

from dataclasses import dataclass, replace
from typing import Any

from automl_elm.errors import InputError, Notify, suggest
from automl_elm.table.column_type import Candidate, Typed
from automl_elm.table.columns import type_named, type_names
from automl_elm.table.columns.number.spellings import plain_numbers
from automl_elm.table.io.block import Block, count, is_blank
from automl_elm.table.io.sources import gather, read_blocks
from automl_elm.table.io.stray_rows import without_stray_rows
from automl_elm.table.options import TableOptions, type_option
from automl_elm.table.schema import match_names
from automl_elm.table.series import is_usable
from automl_elm.table.target import may_hold_wild_values, tame_rows

_TARGET_NAMES = ("target", "label", "class")
_MOST_NOTICES = 10  # of one sort, for one table


@dataclass(frozen=True)
class TypedTable:
    block: Block
    options: TableOptions  # with the target chosen, and with names as in the header
    columns: dict[str, Typed]  # all but the groups and those of --drop


def read_typed(source: Any, options: TableOptions, notify: Notify) -> TypedTable:
    return type_table(gather(read_blocks(source, options, notify)), options, notify)


def type_table(block: Block, options: TableOptions, notify: Notify) -> TypedTable:
    block = without_stray_rows(block, notify)
    if not len(block):
        raise InputError(f"{block.origin} has a header but no rows. Pass a table with rows.")
    if len(block.columns) < 2:
        raise InputError(
            f"{block.origin} has one column, and a target and an input are needed. "
            "If it has more, name the --separator between them, or the --sheet that holds them."
        )
    options = with_exact_names(block, options)
    typed = _type_columns(block, options, notify)
    if may_hold_wild_values(target := typed[str(options.target)], options):
        wanted = tame_rows(block, target, notify)
        block = block.keep(wanted)
        typed = {name: column.keep(wanted, block) for name, column in typed.items()}
    return TypedTable(block, options, typed)


def find_column(block: Block, name: object, option: str) -> str:
    name = str(name)
    if name not in (found := match_names([name], block.columns)):
        raise InputError(
            f"{block.origin} has no column {name!r} for {option}. {suggest(name, block.columns)}"
        )
    return found[name]


def with_exact_names(block: Block, options: TableOptions) -> TableOptions:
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


def _type_columns(block: Block, options: TableOptions, notify: Notify) -> dict[str, Typed]:
    """Each column gets the first type that takes it."""
    kinds = _kinds_to_read(block, options)
    plain = plain_numbers({name: block.columns[name] for name in kinds})
    left = [Candidate(block, n, options, bool(kind), plain.get(n)) for n, kind in kinds.items()]
    typed, doubts = dict[str, Typed](), list[str]()
    for kind in sorted(type_names(), key=lambda kind: type_named(kind).rank):
        if offered := [each for each in left if kinds[each.name] in (None, kind)]:
            typed |= {t.column.name: t for t in type_named(kind).learn(offered, doubts.append)}
            left = [each for each in left if each.name not in typed]
    strays = [
        f"Column {name!r} holds {each.column.kind}s, but also {block.quote(name, each.strays)}. "
        f"Those {'rows are left out' if name == options.target else 'cells count as missing'}; "
        f"{type_option(name, 'category')} keeps them."
        for name, each in typed.items()
        if len(each.strays)
    ]
    notify_some(strays, notify)
    notify_some(doubts, notify)
    return {name: typed[name] for name in kinds}


def notify_some(notices: list[str], notify: Notify) -> None:
    for notice in notices[:_MOST_NOTICES]:
        notify(notice)
    if len(notices) > _MOST_NOTICES:
        notify(f"The same goes for {count(len(notices) - _MOST_NOTICES, 'more column')}.")


def _kinds_to_read(block: Block, options: TableOptions) -> dict[str, str | None]:
    """The columns to convert, each with its type, or None to work that out."""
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

"""Gives each column of a training table the first type that takes it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import polars as pl

from automl_elm.errors import Notify
from automl_elm.table.column_type import Candidate, ColumnType, Typed
from automl_elm.table.columns import type_named, type_names
from automl_elm.table.io.block import Block, count
from automl_elm.table.options import TableOptions, type_option

_MOST_NOTICES = 10  # of one sort, for one table
_LONG = 5_000  # rows; with fewer, threads only wait for each other


class _Guess(NamedTuple):
    type: ColumnType[Any]
    draft: Any
    notices: list[str]


def type_columns(
    block: Block, kinds: Mapping[str, str | None], options: TableOptions, notify: Notify
) -> dict[str, Typed]:
    """`kinds` names the columns to convert, each with its type, or None to work that out."""
    types = sorted(map(type_named, type_names()), key=lambda each: each.rank)

    def guess(name: str) -> _Guess:
        kind = kinds[name]
        candidate = Candidate(block, name, options, is_forced=bool(kind))
        return _first_taker(candidate, [type_named(kind)] if kind else types)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        results = pool.map(guess, kinds) if len(block) > _LONG else map(guess, kinds)
        guesses = dict(zip(kinds, results, strict=True))
    typed: dict[str, Typed] = {}
    for each in types:
        drafts = {name: guess.draft for name, guess in guesses.items() if guess.type is each}
        typed |= dict(zip(drafts, each.learn(block, drafts, options, notify), strict=True))
    typed = {name: typed[name] for name in kinds}
    strays = [_stray_notice(block, t, options) for t in typed.values() if len(t.strays)]
    notify_some(strays, notify)
    doubts = (text for name in kinds for text in (*guesses[name].notices, typed[name].doubt))
    notify_some(list(filter(None, doubts)), notify)
    return typed


def _first_taker(candidate: Candidate, types: Sequence[ColumnType[Any]]) -> _Guess:
    notices: list[str] = []
    guesses = (_Guess(each, each.guess(candidate, notices.append), notices) for each in types)
    return next(guess for guess in guesses if guess.draft is not None)


def _stray_notice(block: Block, typed: Typed, options: TableOptions) -> str:
    name = typed.column.name
    fate = "Those rows are left out" if name == options.target else "Those cells count as missing"
    return (
        f"Column {name!r} holds {typed.column.kind}s, but also {block.quote(name, typed.strays)}. "
        f"{fate}; {type_option(name, 'category')} keeps them."
    )


def notify_some(notices: list[str], notify: Notify) -> None:
    for notice in notices[:_MOST_NOTICES]:
        notify(notice)
    if len(notices) > _MOST_NOTICES:
        notify(f"The same goes for {count(len(notices) - _MOST_NOTICES, 'more column')}.")

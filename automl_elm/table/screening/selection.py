"""Chooses a model's inputs among the typed columns, and says what was left out and why."""

import shlex

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table.column_type import Typed
from automl_elm.table.io.block import Block, count
from automl_elm.table.options import TableOptions
from automl_elm.table.schema import Column
from automl_elm.table.screening.contacts import CONTACT_DETAILS, contact_details
from automl_elm.table.screening.leaks import leaking_columns
from automl_elm.table.screening.useless import what_identifier_tells, why_numbering, why_useless
from automl_elm.table.series import is_usable, to_words
from automl_elm.table.typed_table import notify_some


def screen(
    block: Block, candidates: dict[str, Typed], y: np.ndarray, options: TableOptions, notify: Notify
) -> tuple[list[Typed], dict[str, str]]:
    """The columns to keep, and those to drop, each with the reason."""
    reasons, numbering = {}, {}
    for name, typed in candidates.items():
        why, is_wanted = why_useless(typed), name in options.types
        if not is_wanted and (contacts := contact_details(typed, block.columns[name])):
            reasons[name] = contacts
        elif why and not (why == "identifier" and is_wanted):
            reasons[name] = why
        elif not is_wanted and name != options.order_by:
            is_unnamed_first = block.has_header and name == "column_1"
            if why := why_numbering(typed, block.lines, is_unnamed_first):
                numbering[name] = why
    if candidates.keys() - reasons.keys() - numbering.keys():  # else they are all there is to use
        reasons |= numbering
    identifiers = {name: candidates[name] for name, why in reasons.items() if why == "identifier"}
    texts = _kept_as_text(block, identifiers, notify)
    reasons = {name: why for name, why in reasons.items() if name not in texts}
    for name, cells in block.columns.items():
        if name in options.drop:
            reasons[name] = "--drop"
        elif not is_usable(cells) and name != options.group:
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
        can_keep = by_reason.keys() & {"identifier", "row number", *CONTACT_DETAILS}
        notify(f"Dropped {listed}." + " --type COLUMN=TYPE keeps a column." * bool(can_keep))
    kept = [typed for name, typed in (candidates | texts).items() if name not in reasons]
    _report_infinities(block, kept, notify)
    _report_leaks(kept, y, notify)
    return kept, reasons


def _kept_as_text(block: Block, identifiers: dict[str, Typed], notify: Notify) -> dict[str, Typed]:
    """Text gives a model its blanks and its common words, and stores no rare word."""
    texts, notices = {}, []
    for name, typed in identifiers.items():
        if what := what_identifier_tells(typed.values):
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

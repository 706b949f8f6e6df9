"""Settles 1,234 and 1.234: by the column, by the rest of the file, or by training."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table.columns.number.spellings import SHOWS, ambiguous, to_numbers
from automl_elm.table.io.block import Block
from automl_elm.table.series import SAMPLE, Parsed, has_fractions, is_text

if TYPE_CHECKING:
    import polars as pl


def settle_decimals(
    block: Block,
    drafts: Mapping[str, Parsed],
    trained: Mapping[str, str],
    given: str | None,
    notify: Notify,
) -> Iterator[tuple[str, str, Parsed]]:
    """Each column's name, decimal mark and numbers. The drafts were read with a point."""
    marks = dict.fromkeys(drafts, given) if given else _marks(block, drafts, trained, notify)
    for name, draft in drafts.items():
        mark = marks[name]
        yield name, mark, draft if mark == "." else to_numbers(block.columns[name], ",", draft.unit)


def _marks(
    block: Block, drafts: Mapping[str, Parsed], trained: Mapping[str, str], notify: Notify
) -> dict[str, str]:
    def numbers_in(name: str) -> pl.Series:
        unread = np.flatnonzero(np.isnan(drafts[name].values))
        return block.columns[name].clone().scatter(unread, None)

    texts = [name for name in drafts if is_text(block.columns[name])]
    odd = {name for name in texts if drafts[name].has_unusual(r",|\..*\.")}
    fractional = (name for name in texts if has_fractions(drafts[name].values[:SAMPLE]))
    # Most files show a decimal point at once or hold whole numbers, and are spared a search.
    if not odd and any(_shows(".", numbers_in(name)) for name in fractional):
        return dict.fromkeys(drafts, ".")
    if all(_is_whole(block.columns[name], drafts[name]) for name in texts):
        return dict.fromkeys(drafts, ".") | dict(trained)
    marked = {
        name: numbers_in(name)
        for name in texts
        if name in odd or block.columns[name].str.contains(".", literal=True).any()
    }
    shown = {name: [mark for mark in ".," if _shows(mark, cells)] for name, cells in marked.items()}
    in_file = set[str]().union(*shown.values())
    marks = {name: min(in_file) if len(in_file) == 1 else trained.get(name, ".") for name in drafts}
    for name, cells in marked.items():
        if len(shown[name]) == 1:
            marks[name] = shown[name][0]
        elif len(in_file) == 1:
            grouping, word = (",", "point") if marks[name] == "." else (".", "comma")
            if cell := _first_ambiguous(block, name, cells, grouping):
                notify(
                    f"Read {cell} as thousands, since other columns have a decimal {word}. "
                    f"If that is wrong, pass --decimal {grouping}"
                )
        elif marks[name] == ".":
            is_new = name not in trained
            if not shown[name]:
                marks[name] = _settle_points(block, name, cells, is_new and not in_file, notify)
            if (
                is_new
                and marks[name] == "."
                and (cell := _first_ambiguous(block, name, cells, ","))
            ):
                raise InputError(
                    f"{block.origin}: the comma of {cell} may mark thousands or decimals. "
                    "Pass --decimal . for thousands or --decimal , for decimals."
                )
    return marks


def _is_whole(cells: pl.Series, draft: Parsed) -> bool:
    is_plain = draft.unusual is None and not has_fractions(draft.values)
    return is_plain and not cells.str.ends_with(".000").any()


def _shows(mark: str, cells: pl.Series) -> bool:
    return any(part.str.contains(SHOWS[mark]).any() for part in (cells.head(SAMPLE), cells))


def _first_ambiguous(block: Block, name: str, cells: pl.Series, mark: str) -> str | None:
    rows = cells.str.contains(ambiguous(mark)).arg_true().to_numpy()
    return f"{block.quote(name, rows[:1])} in column {name!r}" if len(rows) else None


def _settle_points(
    block: Block, name: str, cells: pl.Series, may_change: bool, notify: Notify
) -> str:
    """The decimal mark, where nothing in the file shows what the point of 1.897 is."""
    if not (cell := _first_ambiguous(block, name, cells, ".")):
        return "."
    has_hundreds = cells.str.contains(r"^[^\d.,]*[1-9]\d\d[^\d.,]*$").any()  # 991 suggests 1897
    if has_hundreds and may_change and block.separator == ";":
        notify(
            f"Read {cell} as thousands, as --decimal , would, since the column also has whole "
            "hundreds. If that is wrong, pass --decimal ."
        )
        return ","
    if has_hundreds or block.separator not in (",", None):
        notify(f"Read {cell} with a decimal point. If it marks thousands, pass --decimal ,")
    return "."

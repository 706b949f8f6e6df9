"""Whether a column holds numbers, despite stray words, or codes that look like them."""

from typing import TYPE_CHECKING

import numpy as np

from automl_elm.errors import Notify
from automl_elm.table.column_type import Candidate
from automl_elm.table.columns.number.spellings import PADDED, is_number, shared_unit, to_numbers
from automl_elm.table.options import type_option
from automl_elm.table.series import HEAD, SAMPLE, Parsed, has_fractions, is_text
from automl_elm.table.words import is_missing

if TYPE_CHECKING:
    import polars as pl

FEW_VALUES = 15  # a column with no more distinct numbers than this may hold codes
_FEW_WORDS = 5  # that stand in for numbers, such as `<LOD` or `on request`
_BEYOND_A_LIMIT = r"(?i)^\s*([<>≤≥]|(b?lo[dq]|bdl|n\.?d\.?)\s*$)"


def as_numbers(candidate: Candidate, notify: Notify) -> Parsed | None:
    """The cells as read with a decimal point, or None if they are no numbers."""
    parsed = candidate.plain or _spelled_numbers(candidate, notify)
    return None if parsed is None or _are_declared_codes(candidate, parsed.values) else parsed


def _spelled_numbers(candidate: Candidate, notify: Notify) -> Parsed | None:
    cells, sample = candidate.cells, candidate.sample
    unit = shared_unit(sample)
    if candidate.is_forced or (unit and len(set(sample)) > FEW_VALUES):
        return to_numbers(cells, ".", unit)
    has_some = sum(map(is_number, sample)) >= 0.3 * len(sample)
    if not is_text(cells) or not (has_some or _has_many_numbers(cells)):
        return None
    parsed, padded = to_numbers(cells), cells.str.contains(PADDED).arg_true().to_numpy()
    if len(padded) and not has_fractions(parsed.values[:SAMPLE]):
        if _holds_classes(candidate) or _has_few_values(parsed.values):
            return None
        are_numbers = _are_padded_numbers(cells, parsed.values, padded)
        notify(_padding_notice(candidate, padded, are_numbers))
        if not are_numbers:
            return None
    return parsed if not len(parsed.strays) or _are_strays(candidate, parsed, notify) else None


def _holds_classes(candidate: Candidate) -> bool:
    return candidate.is_target and candidate.options.task == "classification"


def _has_few_values(values: np.ndarray) -> bool:
    return all(len(np.unique(part)) <= FEW_VALUES for part in (values[:SAMPLE], values))


def _has_many_numbers(cells: pl.Series) -> bool:
    """Among the distinct cells, where one word such as `<LOD` may fill most rows."""
    texts = cells.head(HEAD).unique(maintain_order=True).head(SAMPLE).to_list()
    n_numbers = sum(is_number(text) and not is_missing(text) for text in filter(None, texts))
    return len(texts) > _FEW_WORDS and n_numbers >= max(_FEW_WORDS, len(texts) / 2)


def _are_declared_codes(candidate: Candidate, values: np.ndarray) -> bool:
    """An input that is a data frame's category of whole numbers."""
    if candidate.block.declared.get(candidate.name) != "category" or candidate.is_forced:
        return False
    is_input = candidate.name not in (candidate.options.target, candidate.options.order_by)
    return is_input and not has_fractions(values)


def _are_strays(candidate: Candidate, parsed: Parsed, notify: Notify) -> bool:
    """Whether the words among the numbers stand for missing values, and are no levels."""
    n_strays, numbers = len(parsed.strays), parsed.values[~np.isnan(parsed.values)]
    words = candidate.cells.gather(parsed.strays).unique()
    if n_strays > len(numbers):
        n_distinct = len(np.unique(numbers))
        if _holds_classes(candidate) or n_distinct < max(_FEW_WORDS, len(words)):
            return False  # the numbers are the exception, and need no mention
        are_limits = not candidate.is_target and words.str.contains(_BEYOND_A_LIMIT).all()
        if n_distinct > FEW_VALUES and are_limits:
            return True
    else:  # among a few values, a word that recurs is one more of them: 1, 2, 3, "4+"
        is_common = n_strays > max(2, 0.01 * len(numbers))
        recur = n_strays >= 3 * len(words) or n_strays > 0.2 * len(numbers)
        if not (is_common and recur and _has_few_values(numbers)):
            return True
    name = candidate.name
    outcome = f"categories; {type_option(name, 'number')} makes those cells missing values"
    if candidate.is_target:
        outcome = "classes; --task regression leaves those rows out"
    cells = candidate.block.quote(name, parsed.strays)
    notify(f"Column {name!r} holds numbers, but also {cells}. It counts as {outcome}.")
    return False


def _are_padded_numbers(cells: pl.Series, values: np.ndarray, padded: np.ndarray) -> bool:
    """Codes share a width. A rare 05 may be an age."""
    widths = cells.gather(padded[:SAMPLE]).str.strip_chars().str.len_chars().to_numpy()
    if len(padded) > max(2, 0.02 * len(cells)):
        return False
    n_shorter = (cells.filter(~np.isnan(values)).str.len_chars() < widths.min()).sum()
    return bool(widths.min() == 2 or n_shorter > 0.1 * len(cells))


def _padding_notice(candidate: Candidate, padded: np.ndarray, are_numbers: bool) -> str:
    name, is_target = candidate.name, candidate.is_target
    cell = candidate.block.quote(name, padded[:1])
    if are_numbers:
        option = "--task classification" if is_target else type_option(name, "category")
        return f"Column {name!r} counts as numbers, despite {cell}. For codes, pass {option}."
    option = "--task regression" if is_target else type_option(name, "number")
    return (
        f"Column {name!r} counts as categories, since {cell} looks like a code. "
        f"For numbers, pass {option}."
    )

"""Finds the columns that alone give the target away, as those recorded after the event do."""

from collections.abc import Mapping

import numpy as np

from automl_elm.table.rows import Values, Words
from automl_elm.table.screening.useless import sample_rows

_SAMPLE = 5_000  # enough for a class of 1% to show
_ORDERED = 1_000
_LEAST_ROWS = 15  # on each side of a split; fewer may agree by chance


def leaking_columns(columns: Mapping[str, Values], y: np.ndarray) -> list[str]:
    rows = sample_rows(len(y), _SAMPLE)
    y = y[rows]
    outcomes = [y == value for value in _common_values(y, 20)]
    leaking = []
    for name, values in columns.items():
        is_words = isinstance(values, Words)
        keys = values.codes[rows] if isinstance(values, Words) else values[rows]
        if _marks_an_outcome(keys, outcomes, is_words) or _orders_the_target(
            keys[:_ORDERED], y[:_ORDERED], is_words
        ):
            leaking.append(name)
    return leaking


def _common_values(values: np.ndarray, most: int) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    order = np.argsort(-counts)[:most]
    return distinct[order[counts[order] >= _LEAST_ROWS]]


def _marks_an_outcome(keys: np.ndarray, outcomes: list[np.ndarray], is_words: bool) -> bool:
    """Whether one value, such as 0 or a blank, stands just where the target has one value.

    The rule may fail in one direction only: nobody spends without a card, yet a few holders
    spend nothing.
    """
    for value in _common_values(keys, 3) if outcomes else ():
        has_value = keys == value if is_words or not np.isnan(value) else np.isnan(keys)
        for outcome in outcomes:
            n_both, n_value, n_outcome = (has_value & outcome).sum(), has_value.sum(), outcome.sum()
            smaller = min(n_outcome, len(keys) - n_outcome)
            agreeing = n_value - n_both, n_outcome - n_both
            opposed = n_both, len(keys) - n_value - n_outcome + n_both
            for errors in (agreeing, opposed) if smaller >= _LEAST_ROWS else ():
                if min(errors) <= 0.01 * smaller and max(errors) <= 0.2 * smaller:
                    return True
    return False


def _orders_the_target(keys: np.ndarray, y: np.ndarray, is_words: bool) -> bool:
    """Whether rows that are neighbours by this column nearly always share their target."""
    order = np.argsort(keys, kind="stable")
    keys, ordered = keys[order], y[order]
    pairs = keys[1:] == keys[:-1] if is_words else np.ones(len(y) - 1, bool)
    if pairs.sum() < max(20, len(y) / 2):
        return False
    if y.dtype.kind == "i":
        needed = 0 if is_words else np.count_nonzero(np.bincount(y)) - 1
        changes = (ordered[1:] != ordered[:-1])[pairs].sum() - needed
        by_chance = (y[1:] != y[:-1]).sum()
        return bool(by_chance >= 10 + needed and changes <= 0.01 * by_chance)
    ranks = np.searchsorted(np.sort(y), ordered)
    return bool(np.abs(np.diff(ranks))[pairs].mean() <= 1 + 0.003 * len(y) < ranks.std())

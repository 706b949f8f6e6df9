"""Finds the columns that alone give the target away, as those recorded after the event do."""

from collections.abc import Iterator, Mapping
from itertools import batched, compress

import numpy as np

from automl_elm.table.rows import Values, Words
from automl_elm.table.screening.useless import sample_rows

_SAMPLE = 5_000  # enough for a class of 1% to show
_ORDERED = 1_000
_LEAST_ROWS = 15  # on each side of a split; fewer may agree by chance
_BATCH_CELLS = 500_000


def leaking_columns(columns: Mapping[str, Values], y: np.ndarray) -> Iterator[str]:
    rows = sample_rows(len(y), _SAMPLE)
    y = y[rows]
    for names in batched(columns, _BATCH_CELLS // len(y), strict=False):
        batch = [columns[name] for name in names]
        are_words = np.array([isinstance(values, Words) for values in batch])
        keys = np.array([(v.codes if isinstance(v, Words) else v)[rows] for v in batch], float)
        keys[np.isnan(keys)] = np.inf  # so that missing values equal each other
        in_order = _order_the_target(keys[:, :_ORDERED], y[:_ORDERED], are_words)
        yield from compress(names, in_order | _mark_an_outcome(keys, y))


def _mark_an_outcome(keys: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether one value, such as 0 or a blank, stands just where the target has one value.

    Or just where it has not. The rule may fail in one direction only: nobody spends without a
    card, yet a few holders spend nothing.
    """
    found = np.zeros(len(keys), bool)
    outcomes, counts = np.unique(y, return_counts=True)
    for at in np.argsort(-counts)[:20]:
        smaller, has_outcome = min(counts[at], len(y) - counts[at]), y == outcomes[at]
        for side in (has_outcome, ~has_outcome) if smaller >= _LEAST_ROWS else ():
            # Such a value fills most rows of its side, so it is the median of a few of them.
            some = np.sort(keys[:, np.flatnonzero(side)[:51]])
            value = some[:, [some.shape[1] // 2]]
            likely = np.flatnonzero((some == value).mean(axis=1) > 0.5)
            has_value = keys[likely] == value[likely]
            errors = np.sort([(has_value > side).sum(axis=1), (has_value < side).sum(axis=1)], 0)
            found[likely] |= (errors[0] <= 0.01 * smaller) & (errors[1] <= 0.2 * smaller)
    return found


def _order_the_target(keys: np.ndarray, y: np.ndarray, are_words: np.ndarray) -> np.ndarray:
    """Whether rows that are neighbours by each column nearly always share their target."""
    order = np.argsort(keys, kind="stable")
    keys = np.take_along_axis(keys, order, axis=1)
    pairs = (keys[:, 1:] == keys[:, :-1]) | ~are_words[:, None]
    n_pairs: np.ndarray = pairs.sum(axis=1)
    ranks = np.searchsorted(np.sort(y), y)
    steps: np.ndarray = np.abs(np.diff(ranks[order])) * pairs
    if y.dtype.kind == "i":
        needed: np.ndarray = ~are_words * (len(np.unique(y)) - 1)
        changes, by_chance = np.count_nonzero(steps, axis=1) - needed, (y[1:] != y[:-1]).sum()
        found: np.ndarray = (by_chance >= 10 + needed) & (changes <= 0.01 * by_chance)
    else:
        small = 1 + 0.003 * len(y)
        found = (steps.sum(axis=1) <= small * n_pairs) & (small < ranks.std())
    return np.where(n_pairs >= max(20, len(y) / 2), found, False)

"""A profile of the training columns, and how far later rows have moved from it.

The measure is the population stability index (PSI). The profile gives no row back: a bin spans
several rows, and only levels that recur are kept, as checksums.
"""

import math
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np

from automl_elm.table.limits import MIN_LEVEL_ROWS
from automl_elm.table.rows import Rows, Values, Words
from automl_elm.table.words import number_aliases

_BINS = 10
_OTHER, _MISSING = _BINS, _BINS + 1  # two more bins
_FEWEST_IN_BIN = 5
_SAMPLE = 20_000
_BLOCK_CELLS = 200_000  # columns are summarized together, since a table may have 20,000
_PADDED = re.compile(r"-?0\d+")
_VERDICTS = ((0.25, "large"), (0.1, "moderate"), (-np.inf, "none"))


@dataclass(frozen=True)
class Drift:
    """How one column of later rows differs from training.

    Attributes
    ----------
    column : str
        The column's name.
    psi : float
        The population stability index, over the training deciles or the ten commonest levels.
    verdict : {"none", "moderate", "large"}
        "moderate" above 0.1 and "large" above 0.25, unless chance explains it at this sample size.
    gaps_in_training, gaps : float
        The share of missing values in training, and in these rows.
    unseen : float or None
        The share of rows whose level the model does not know. None unless the column has levels.
    unseen_examples : list of str
        The five commonest such levels.
    """

    column: str
    psi: float
    verdict: str
    gaps_in_training: float
    gaps: float
    unseen: float | None
    unseen_examples: list[str]


@dataclass(frozen=True)
class Profile:
    """One column in training. Its fields are an entry of `reference` in the metadata."""

    counts: list[int]  # of rows in each bin
    edges: list[float] | None = None  # between the bins of numbers, dates or lengths of text
    levels: list[int] | None = None  # checksums, the commonest first
    n_rare: int | None = None  # rows whose level no other row has; older files do not say
    widths: Sequence[int] = range(19)  # of the levels that are numbers with leading zeros

    @property
    def missing_rate(self) -> float:
        """The chance that a new row is missing here. It is never 0."""
        return (self.counts[_MISSING] + 1) / (sum(self.counts) + 1)

    @property
    def unseen_rate(self) -> float:
        """New levels are about as frequent as those that training saw once (Good and Turing)."""
        return (self.counts[_OTHER] if self.n_rare is None else self.n_rare) / sum(self.counts)

    def rank(self, level: str) -> int:
        """By frequency in training, or -1 for an unseen level."""
        if (exact := self._ranks.get(checksum(level))) is not None:
            return exact
        if level not in (aliases := number_aliases(level)):
            return -1
        # 7 and 7.0 are read as the 007 of training.
        padded = (checksum(aliases[0].zfill(width)) for width in (0, *self.widths))
        return next((self._ranks[each] for each in padded if each in self._ranks), -1)

    def ranks(self, levels: Collection[str]) -> np.ndarray:
        return np.fromiter(map(self.rank, levels), np.int64, len(levels))

    def count(self, values: Values) -> np.ndarray:
        """The rows in each bin."""
        if isinstance(values, Words) and self.levels is not None:
            ranks = self.ranks(values.levels)
            bins = np.where(ranks < 0, _OTHER, ranks.clip(max=_OTHER))
            bins = np.where(values.levels == "", _MISSING, bins)[values.codes]
            return np.bincount(bins, minlength=_MISSING + 1)
        return _count_numbers(_as_numbers(values)[None], np.array([self.edges or []]))[0]

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return {level: rank for rank, level in enumerate(self.levels or [])}


def checksum(level: str) -> int:
    return zlib.crc32(level.encode(errors="replace"))


def summarize(
    rows: Rows, level_counts: Mapping[str, Mapping[str, int]]
) -> dict[str, dict[str, Any]]:
    """The fields of each column's profile, by its name.

    If the rows are a sample, `level_counts` has the whole table's for each input name.
    """
    reference: dict[str, dict[str, Any]] = {column.name: {} for column in rows.schema.columns}
    numeric = {}
    for column in rows.schema.columns:
        values = rows.values[column.input]
        if isinstance(values, Words) and column.encoding == "category":
            reference[column.name] = _summarize_levels(values, level_counts.get(column.input))
        else:
            numeric[column.name] = values
    for names in batched(numeric, max(1, _BLOCK_CELLS // rows.n_rows), strict=False):
        matrix = np.array([_as_numbers(numeric[name]) for name in names])
        edges = _edges(_thinned(matrix, _SAMPLE))
        counts = _count_numbers(matrix, edges)
        for name, own, n in zip(names, edges.tolist(), counts.tolist(), strict=True):
            reference[name] = {"edges": [edge for edge in own if edge < math.inf], "counts": n}
    return reference


def _summarize_levels(words: Words, whole: Mapping[str, int] | None) -> dict[str, Any]:
    own = dict(zip(words.levels.tolist(), words.counts.tolist(), strict=True))
    counts = own if whole is None else whole
    levels = [level for level, n in counts.items() if level and n >= MIN_LEVEL_ROWS]
    levels.sort(key=counts.__getitem__, reverse=True)
    summary: dict[str, Any] = {
        "levels": list(map(checksum, levels)),
        "n_rare": sum(own[level] for level in own.keys() - {"", *levels}),
        "widths": sorted({len(level) for level in levels if _PADDED.fullmatch(level)}),
    }
    return summary | {"counts": Profile([], **summary).count(words).tolist()}


def measure_drift(profiles: Mapping[str, Profile], rows: Rows) -> list[Drift]:
    return [_drift(c.name, profiles[c.name], rows.values[c.input]) for c in rows.schema.columns]


def _drift(name: str, profile: Profile, values: Values) -> Drift:
    before, now = np.array(profile.counts), profile.count(values)
    used = before + now > 0
    p, q = ((counts[used] + 0.5) / (counts[used] + 0.5).sum() for counts in (before, now))
    psi = float((p - q) @ np.log(p / q))
    # Without drift, PSI / (1/n + 1/m) is about chi-squared. Allow its mean and three deviations.
    freedom = used.sum() - 1
    by_chance = (freedom + 3 * np.sqrt(2 * freedom)) * (1 / before.sum() + 1 / now.sum())
    verdict = next(word for bound, word in _VERDICTS if psi * (psi > by_chance) > bound)
    unseen, examples = None, []
    if isinstance(values, Words) and profile.levels is not None:
        is_new = (profile.ranks(values.levels) < 0) & (values.levels != "")
        unseen = float(values.counts[is_new].sum() / len(values))
        spelled = values.as_spelled()
        frequent = np.flatnonzero(is_new)[np.argsort(-values.counts[is_new], kind="stable")]
        examples = [spelled[position] for position in frequent[:5]]
    missing = float(before[_MISSING] / before.sum()), float(now[_MISSING] / now.sum())
    return Drift(name, psi, verdict, *missing, unseen, examples)


def _as_numbers(values: Values) -> np.ndarray:
    """Free text is measured by its length."""
    if isinstance(values, Words):
        values = np.array([len(text.strip()) or np.nan for text in values.levels])[values.codes]
    return _thinned(values, 5 * _SAMPLE)


def _thinned(numbers: np.ndarray, most: int) -> np.ndarray:
    return numbers[..., :: -(-numbers.shape[-1] // most)]


def _count_numbers(matrix: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(columns, bins), from (columns, rows) and (columns, edges)."""
    n_missing = np.isnan(matrix).sum(axis=1)
    beyond = np.zeros((len(matrix), _MISSING + 1), int)  # the numbers in each bin or a later one
    beyond[:, 0] = matrix.shape[1] - n_missing
    beyond[:, 1 : 1 + edges.shape[1]] = (matrix[:, None] > edges[..., None]).sum(axis=2)
    return np.column_stack([-np.diff(beyond), n_missing])


@np.errstate(over="ignore")
def _edges(matrix: np.ndarray) -> np.ndarray:
    """Between the neighbours at each decile, or at fewer quantiles of few rows.

    (columns, 9) from (columns, rows). Infinity fills up a column's distinct edges.
    """
    ordered = np.sort(np.where(np.isfinite(matrix), matrix, np.nan))
    n = np.isfinite(ordered).sum(axis=1, keepdims=True)
    n_bins, cuts = (n // _FEWEST_IN_BIN).clip(1, _BINS), np.arange(1, _BINS)
    below = np.take_along_axis(ordered, np.minimum(cuts * n // n_bins, n - 1), axis=1)
    n_up_to = (ordered[:, None] <= below[..., None]).sum(axis=2)
    above = np.take_along_axis(ordered, np.minimum(n_up_to, n - 1), axis=1)
    middle, half = below / 2 + above / 2, above / 2 - below / 2
    # Rounded, since the exact middle gives one neighbour away to whoever knows the other.
    step = np.ldexp(0.5, np.frexp(half)[1])
    edges = np.where(half > 0, np.round(middle / step) * step, below)
    is_repeat = np.diff(edges, prepend=np.nan) == 0
    return np.sort(np.where(is_repeat | (cuts >= n_bins), np.inf, edges))

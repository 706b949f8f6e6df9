"""How far each column has moved from training, by the population stability index (PSI)."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from automl_elm.table.columns.words import number_aliases
from automl_elm.table.rows import Rows, Values, Words, gaps_in
from automl_elm.table.schema import Column

_BINS = 10
_SAMPLE = 20_000
_VERDICTS = ((0.25, "large"), (0.1, "moderate"), (-np.inf, "none"))


@dataclass(frozen=True)
class Drift:
    column: str
    psi: float
    verdict: str  # "none", "moderate" or "large", beyond what chance gives samples of this size
    gaps_in_training: float  # shares of the rows
    gaps: float
    unseen: float | None  # None unless the column holds categories
    unseen_examples: list[str]


def summarize(rows: Rows) -> dict[str, dict[str, Any]]:
    """Shares of bins. Categories appear only as checksums, so no cell is stored."""
    reference = {}
    for column in rows.schema.columns:
        values = rows.values[column.input]
        summary: dict[str, Any] = {}
        if isinstance(values, Words) and column.kind != "text":
            levels = values.levels[np.argsort(-values.counts, kind="stable")]
            summary["levels"] = [_checksum(level) for level in levels if level]
        else:
            summary["edges"] = _edges(_measure(values))
        counts = np.bincount(_bins(values, summary), minlength=_BINS + 2)
        reference[column.name] = summary | {"counts": counts.tolist()}
    return reference


def measure_drift(reference: dict[str, dict[str, Any]], rows: Rows) -> list[Drift]:
    return [_drift(c, reference[c.name], rows.values[c.input]) for c in rows.schema.columns]


def _drift(column: Column, summary: dict[str, Any], values: Values) -> Drift:
    before = np.array(summary["counts"])
    now = np.bincount(_bins(values, summary), minlength=len(before))
    used = before + now > 0
    p, q = ((counts[used] + 0.5) / (counts[used] + 0.5).sum() for counts in (before, now))
    psi = float((p - q) @ np.log(p / q))
    # Without drift, PSI / (1/n + 1/m) is about chi-squared. Allow its mean and three deviations.
    freedom = used.sum() - 1
    by_chance = (freedom + 3 * np.sqrt(2 * freedom)) * (1 / before.sum() + 1 / now.sum())
    verdict = next(word for bound, word in _VERDICTS if psi * (psi > by_chance) > bound)
    unseen, examples = None, []
    if isinstance(values, Words) and "levels" in summary:
        is_new = (_ranks(values, summary) < 0) & (values.levels != "")
        unseen = float(values.counts[is_new].sum() / len(values))
        spelled = values.as_spelled()
        frequent = np.flatnonzero(is_new)[np.argsort(-values.counts[is_new], kind="stable")]
        examples = [spelled[position] for position in frequent[:5]]
    gaps = float(before[-1] / before.sum()), float(now[-1] / now.sum())
    return Drift(column.name, psi, verdict, *gaps, unseen, examples)


def _checksum(level: str) -> int:
    return zlib.crc32(level.encode(errors="replace"))


def _ranks(words: Words, summary: dict[str, Any]) -> np.ndarray:
    """Each level's rank by frequency in training, or -1."""
    known = {checksum: rank for rank, checksum in enumerate(summary["levels"])}

    def rank(level: str) -> int:
        if (exact := known.get(_checksum(level))) is not None:
            return exact
        bare = number_aliases(level)[:1]  # 7 is read as the 007 of training
        padded = (_checksum(number.zfill(width)) for number in bare for width in range(19))
        return next((known[checksum] for checksum in padded if checksum in known), -1)

    return np.array([rank(level) for level in words.levels], np.int64)


def _measure(values: Values) -> np.ndarray:
    """Free text is measured by its length."""
    if isinstance(values, Words):
        return np.array([len(text.strip()) or np.nan for text in values.levels])[values.codes]
    return values


def _edges(numbers: np.ndarray) -> list[float]:
    """Halfway between the neighbours at each decile."""
    sample = numbers[:: -(-len(numbers) // _SAMPLE)]
    ordered = np.sort(sample[np.isfinite(sample)])
    if not len(ordered):
        return []
    deciles = ordered[np.arange(1, _BINS) * len(ordered) // _BINS]
    following = ordered[ordered.searchsorted(deciles, "right").clip(max=len(ordered) - 1)]
    return np.unique(deciles / 2 + following / 2).tolist()


def _bins(values: Values, summary: dict[str, Any]) -> np.ndarray:
    """Up to ten bins, one for all other categories, and one for gaps."""
    if isinstance(values, Words) and "levels" in summary:
        ranks = _ranks(values, summary)
        return np.where(
            gaps_in(values),
            _BINS + 1,
            np.where(ranks < 0, _BINS, ranks.clip(max=_BINS))[values.codes],
        )
    numbers = _measure(values)
    numbers = numbers[:: -(-len(numbers) // (5 * _SAMPLE))]
    return np.where(np.isnan(numbers), _BINS + 1, np.searchsorted(summary["edges"], numbers))

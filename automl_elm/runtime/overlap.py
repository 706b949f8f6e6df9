"""Tells whether a table repeats training rows, in any order or part, without keeping a row.

A sample of the rows, chosen by their hash, sets one bit each in a kilobyte. One in ten other rows
hits a set bit too, so no row can be read back; but many hits are no accident.

A hit would still favour one guess at a cell over another. So the hash leaves out what somebody
who knows the rest of a row might ask for: its class, a level of its own, and the words of a text.
"""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from automl_elm.errors import Notify
from automl_elm.runtime.drift import Profile, checksum
from automl_elm.table.rows import LabelledRows, Words, bits_of
from automl_elm.table.words import fold

_BITS = 8_192
_SAMPLE = 900
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_filter(rows: LabelledRows, profiles: Mapping[str, Profile]) -> dict[str, Any]:
    columns = list(_masked(rows, profiles))
    hashes, counts = np.unique(_hashes(columns), return_counts=True)
    rate = min(1.0, _SAMPLE / len(hashes))
    sampled = _sampled_bits(hashes, rate)
    bits = np.zeros(_BITS, bool)
    bits[sampled] = True
    # Few rows would leave few false hits. Only who has all the rows can tell the added bits.
    random = np.random.default_rng(int(hashes.sum()))
    bits[random.integers(_BITS, size=max(0, _SAMPLE - len(sampled)))] = True
    return {
        "rate": rate,
        "bits": base64.b64encode(np.packbits(bits).tobytes()).decode(),
        "repeats": round(_repeats(columns, counts), 4),
    }


def trained_share(
    filters: Sequence[dict[str, Any]], rows: LabelledRows, profiles: Mapping[str, Profile]
) -> float:
    """About what share of the distinct rows was trained on; 0 if chance explains the hits."""
    masked = np.unique(_hashes(_masked(rows, profiles)))
    total = 0.0
    for known in filters:
        hashes = masked if "repeats" in known else np.unique(_hashes(_unmasked(rows)))
        bits = np.unpackbits(np.frombuffer(base64.b64decode(known["bits"]), np.uint8))
        hits = bits[_sampled_bits(hashes, known["rate"])]
        chance = 1 - (1 - float(bits.mean())) * (1 - known.get("repeats", 0))
        expected = len(hits) * chance
        if int(hits.sum()) > expected + 4 * (expected * (1 - chance)) ** 0.5 + 2:
            total += (float(hits.mean()) - chance) / (1 - chance)
    return min(total, 1.0)


def warn_of_overlap(
    share: float, notify: Notify, who: str = "The model", which: str = "these rows"
) -> None:
    """`share` is that of the scored rows that were trained on."""
    if share:
        part = "" if share > 0.99 else f"about {share:.0%} of "
        notify(f"{who} was trained on {part}{which}, which makes its score too good.")


def _repeats(columns: list[np.ndarray], counts: np.ndarray) -> float:
    """About the chance that a new row equals one of these, as in a table of few distinct cells.

    That is the share of them that equal another, unless they are copies: then far fewer would
    still do so with each column shuffled.
    """
    if counts.max() == 1:
        return 0.0
    shuffled = map(np.random.default_rng(0).permutation, columns)
    by_chance = np.unique(_hashes(shuffled), return_counts=True)[1]
    return float(min(counts[counts > 1].sum(), 3 * by_chance[by_chance > 1].sum()) / counts.sum())


def _sampled_bits(hashes: np.ndarray, rate: float) -> np.ndarray:
    return hashes[(hashes >> np.uint64(32)) < rate * 2**32] % np.uint64(_BITS)


def _masked(rows: LabelledRows, profiles: Mapping[str, Profile]) -> Iterator[np.ndarray]:
    for column in rows.schema.columns:
        values, profile = rows.values[column.input], profiles[column.name]
        if not isinstance(values, Words):
            yield bits_of(values)
        elif profile.levels is None:
            yield _coded(values, lambda text: str(list(map(len, text.split()))))
        else:
            yield profile.ranks(values.levels).view(np.uint64)[values.codes]
    if rows.y.dtype.kind == "f":
        yield bits_of(rows.y)


def _unmasked(rows: LabelledRows) -> Iterator[np.ndarray]:
    """Filters without `repeats`, in older files, hash every cell."""
    for values in (*rows.values.values(), rows.y):
        yield _coded(values, fold) if isinstance(values, Words) else bits_of(values)


def _coded(words: Words, key: Callable[[str], str]) -> np.ndarray:
    return np.array([checksum(key(level)) for level in words.levels], np.uint64)[words.codes]


def _hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    hashes = np.zeros(1, np.uint64)
    for bits in columns:
        hashes = _folded(hashes ^ bits) * _MIXER
    return _folded(_folded(hashes) * _MIXER)


def _folded(hashes: np.ndarray) -> np.ndarray:
    return hashes ^ (hashes >> np.uint64(32))

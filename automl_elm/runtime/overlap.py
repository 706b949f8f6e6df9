"""Tells whether a table repeats training rows, in any order or part, without keeping a row.

A row's hash picks one bit of a filter, and votes for its value. Each bit follows its votes, and
then some are flipped at random (randomised response). About 85% of training rows agree with their
bit, and half of all other rows. That says little about one row, and much about a hundred.

Agreement still favours one guess at a cell a little. So the hash leaves out what somebody who
knows the rest of a row might ask for most: its class, a level of its own, and the words of a text.
"""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from automl_elm.errors import Notify
from automl_elm.runtime.drift import Profile, checksum
from automl_elm.table.rows import LabelledRows, Words, bits_of
from automl_elm.table.words import fold

_MOST_BYTES = 4_096
_FLIPPED = 0.13
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_filter(rows: LabelledRows, profiles: Mapping[str, Profile]) -> dict[str, Any]:
    columns = list(_masked(rows, profiles))
    hashes, first, counts = np.unique(_hashes(columns), return_index=True, return_counts=True)
    n_bits = 8 * min(len(hashes), _MOST_BYTES)
    places, votes = _votes(hashes, n_bits)
    random = np.random.default_rng(int(hashes.sum()))  # repeatable only by who has all the rows
    ties = random.uniform(-0.5, 0.5, n_bits)
    bits = np.bincount(places, 2 * votes - 1, n_bits) + ties > 0
    bits ^= random.random(n_bits) < _FLIPPED
    return {
        "bits": base64.b64encode(np.packbits(bits).tobytes()).decode(),
        "recall": round(float(np.mean(bits[places] == votes)), 3),
        "repeats": round(_repeats(columns, first, counts), 4),
        "rate": 0,  # the format requires it: no row is in a sample of the earlier kind
    }


def trained_share(
    filters: Sequence[dict[str, Any]], rows: LabelledRows, profiles: Mapping[str, Profile]
) -> float:
    """About what share of the distinct rows was trained on; 0 if chance explains the hits."""
    masked = np.unique(_hashes(_masked(rows, profiles)))
    total = 0.0
    for known in filters:
        bits = np.unpackbits(np.frombuffer(base64.b64decode(known["bits"]), np.uint8))
        if "recall" in known:
            places, votes = _votes(masked, len(bits))
            hits, chance, slack = bits[places] == votes, 0.5, 0
        else:  # in older files, a sample of the rows set one bit each
            hashes = masked if "repeats" in known else np.unique(_hashes(_unmasked(rows)))
            sample = hashes[(hashes >> np.uint64(32)) < known["rate"] * 2**32]
            hits, chance, slack = bits[sample % np.uint64(len(bits))], float(bits.mean()), 2
        recall = known.get("recall", 1.0)
        chance += known.get("repeats", 0) * max(0, recall - chance)
        expected = len(hits) * chance
        if int(hits.sum()) > expected + 4 * (expected * (1 - chance)) ** 0.5 + slack:
            total += (hits.mean() - chance) / (max(recall, hits.mean()) - chance)
    return min(float(total), 1.0)


def warn_of_overlap(
    share: float, notify: Notify, who: str = "The model", which: str = "these rows"
) -> None:
    """`share` is that of the scored rows that were trained on."""
    if share:
        part = "" if share > 0.99 else f"about {share:.0%} of "
        notify(f"{who} was trained on {part}{which}, which makes its score too good.")


def _repeats(columns: list[np.ndarray], first: np.ndarray, counts: np.ndarray) -> float:
    """About the chance that a new row equals one of these, as in a table of few distinct cells.

    That is the share of them that equal another, unless they are copies: then far fewer would
    still do so with each column shuffled. `first` and `counts` are of the distinct rows.
    """
    if counts.max() == 1:
        return 0.0
    n_copies = np.gcd.reduce(counts) if len(columns) > 1 else 1  # of the table as a whole
    rows, random = np.repeat(first, counts // n_copies), np.random.default_rng(0)
    shuffled = _hashes(random.permutation(cells[rows]) for cells in columns)
    by_chance = np.unique(shuffled, return_counts=True)[1]
    as_given, expected = (float(n[n > 1].sum() / n.sum()) for n in (counts, by_chance))
    return min(as_given, 3 * expected)


def _votes(hashes: np.ndarray, n_bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The position of each row's bit, and the value that it votes for."""
    return (hashes % np.uint64(n_bits)).astype(int), (hashes >> np.uint64(63)).astype(int)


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

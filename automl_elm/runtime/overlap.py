"""Tells whether a table repeats training rows, in any order or part, without keeping a row.

A sample of the rows, chosen by their hash, sets one bit each in a kilobyte. One in ten strangers
hits a set bit too, so no row can be read back; but many hits are no accident.
"""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from automl_elm.errors import Notify
from automl_elm.table.columns.words import fold
from automl_elm.table.rows import LabelledRows, Words, bits_of

_BITS = 8_192
_SAMPLE = 900
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_filter(rows: LabelledRows) -> dict[str, Any]:
    rate = min(1.0, _SAMPLE / rows.n_rows)
    bits = np.zeros(_BITS, bool)
    bits[_sampled_bits(_hashes(rows), rate)] = True
    return {"rate": rate, "bits": base64.b64encode(np.packbits(bits).tobytes()).decode()}


def trained_share(filters: Sequence[dict[str, Any]], rows: LabelledRows) -> float:
    """About what share of the distinct rows was trained on; 0 if chance explains the hits."""
    hashes, total = np.unique(_hashes(rows)), 0.0
    for known in filters:
        bits = np.unpackbits(np.frombuffer(base64.b64decode(known["bits"]), np.uint8))
        hits, chance = bits[_sampled_bits(hashes, known["rate"])], float(bits.mean())
        expected = len(hits) * chance
        if int(hits.sum()) > expected + 4 * expected**0.5 + 2:
            total += (float(hits.mean()) - chance) / (1 - chance)
    return min(total, 1.0)


def warn_of_overlap(
    share: float, notify: Notify, who: str = "The model", which: str = "these rows"
) -> None:
    """`share` is that of the scored rows that were trained on."""
    if share:
        part = "" if share > 0.99 else f"about {share:.0%} of "
        notify(f"{who} was trained on {part}{which}, which flatters its score.")


def _sampled_bits(hashes: np.ndarray, rate: float) -> np.ndarray:
    return hashes[(hashes >> np.uint64(32)) < rate * 2**32] % np.uint64(_BITS)


def _hashes(rows: LabelledRows) -> np.ndarray:
    hashes = np.zeros(rows.n_rows, np.uint64)
    for values in (*rows.values.values(), rows.y):
        if isinstance(values, Words):
            codes = [zlib.crc32(fold(level).encode(errors="replace")) for level in values.levels]
            hashes ^= np.array(codes, np.uint64)[values.codes]
        else:
            hashes ^= bits_of(values)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
    hashes ^= hashes >> np.uint64(32)
    hashes *= _MIXER
    return hashes ^ (hashes >> np.uint64(32))

"""Limits on the exported file's size and on its latency for one row."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from automl_elm.errors import InputError

_BYTES = {"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_SECONDS = {"": 1e-3, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}


def parse_bytes(given: str | float | None, option: str) -> float:
    return _quantity(given, _BYTES, f"{option} {given!r} is no size. Write it like 500KB or 2GB.")


def parse_seconds(given: str | float | None, option: str) -> float:
    return _quantity(given, _SECONDS, f"{option} {given!r} is no time. Write it like 50us or 2ms.")


def _quantity(given: str | float | None, units: dict[str, float], complaint: str) -> float:
    if given is None:
        return math.inf
    found = re.fullmatch(r"(\d*\.?\d+(?:e[+-]?\d+)?)\s*(\D*)", str(given).strip().lower())
    if not found or found[2] not in units or not float(found[1]):
        raise InputError(complaint)
    return float(found[1]) * units[found[2]]


@dataclass(frozen=True)
class Footprint:
    bytes: float = math.inf
    seconds: float = math.inf

    @property
    def is_limited(self) -> bool:
        return self != Footprint()

    def excess(self, limit: Footprint) -> float:
        """The worse of the two as a multiple of its limit. Up to 1 fits."""
        return max(self.bytes / limit.bytes, self.seconds / limit.seconds)

    def __str__(self) -> str:
        size = f"{self.bytes / 1e3:,.1f} KB" if self.bytes < math.inf else ""
        latency = f"{self.seconds * 1e6:,.0f} µs a row" if self.seconds < math.inf else ""
        return " and ".join(filter(None, [size, latency]))


def combined(members: Sequence[Footprint], measured: Sequence[Footprint]) -> Footprint:
    """A guess at a blend's. Members share the encoder, which is most of the smallest model."""
    shared = 0.7 * (len(members) - 1)
    return Footprint(
        sum(member.bytes for member in members) - shared * min(m.bytes for m in measured),
        sum(member.seconds for member in members) - shared * min(m.seconds for m in measured),
    )

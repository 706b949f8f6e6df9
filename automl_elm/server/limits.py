"""How much callers may ask of the server."""

import os
from dataclasses import dataclass, field


def _most_connections() -> int:
    """Below the limit on open files, so that there is always one left to accept with."""
    files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1  # Windows has no limit
    return min(1_000, files * 3 // 4) if files > 0 else 1_000


@dataclass(frozen=True)
class Limits:
    body_bytes: int
    rows: int
    connections: int = field(default_factory=_most_connections)
    head_seconds: float = 10  # for the headers of a connection's first request
    idle_seconds: int = 75  # load balancers reuse a connection for up to 60 s
    body_seconds: float = 60
    upload_bytes: int = 128_000_000  # of all bodies together; there is always room for two

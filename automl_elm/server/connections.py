"""Bounds on what callers can hold without sending a request.

Uvicorn times a connection only between a reply and the next byte, and counts no bytes.
"""

import asyncio
import math
import time
from dataclasses import dataclass, field
from typing import Any, cast

from starlette.types import Scope
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from automl_elm.server.limits import Limits

_HEAD_BYTES = 128_000  # uvicorn also reads 64 KiB of a body before the application starts
_REPLY_SECONDS = 300  # for a caller that stops reading


@dataclass
class _Connection:
    transport: asyncio.Transport
    deadline: float
    heard_at: float = field(default_factory=time.monotonic)
    n_bytes: int = 0  # since the last reply
    most_bytes: float = _HEAD_BYTES


class Connections:
    """Closes those that are silent for too long and, when there are too many, the most silent."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._open: dict[tuple[Any, ...], _Connection] = {}  # by the caller's host and port

    def protocol(self) -> type[asyncio.Protocol]:
        """For uvicorn's setting `http`."""
        connections = self

        class Protocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                self.caller = tuple(transport.get_extra_info("peername") or ())[:2]
                self.watched = connections._add(self.caller, cast(asyncio.Transport, transport))

            def data_received(self, data: bytes) -> None:
                if self.watched.n_bytes > self.watched.most_bytes:
                    self.watched.transport.abort()
                    return
                self.watched.n_bytes += len(data)
                self.watched.heard_at = time.monotonic()
                super().data_received(data)

            def connection_lost(self, exc: Exception | None) -> None:
                connections._open.pop(self.caller, None)
                super().connection_lost(exc)

        return Protocol

    def begin_request(self, scope: Scope) -> None:
        if connection := self._open.get(scope["client"]):
            connection.deadline = time.monotonic() + _REPLY_SECONDS
            connection.most_bytes = math.inf

    def end_request(self, scope: Scope, unread_bytes: int) -> None:
        """The rest of a refused body is let through, since callers read the reply only after it."""
        if connection := self._open.get(scope["client"]):
            connection.deadline = time.monotonic() + self._limits.idle_seconds
            connection.n_bytes, connection.most_bytes = 0, _HEAD_BYTES + unread_bytes

    def _add(self, caller: tuple[Any, ...], transport: asyncio.Transport) -> _Connection:
        if len(self._open) >= self._limits.connections:
            most_silent = min(self._open, key=lambda other: self._open[other].heard_at)
            self._open.pop(most_silent).transport.abort()
        self._open[caller] = _Connection(transport, time.monotonic() + self._limits.head_seconds)
        return self._open[caller]

    async def close_overdue(self) -> None:
        while True:
            await asyncio.sleep(self._limits.head_seconds / 10)
            now = time.monotonic()
            for connection in [each for each in self._open.values() if each.deadline < now]:
                connection.transport.abort()

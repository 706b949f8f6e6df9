"""Bounds on what callers can hold without sending a request.

Uvicorn times a connection only between a reply and the next byte, and counts no bytes.
"""

import asyncio
import math
from typing import Any

from uvicorn.protocols.http.auto import AutoHTTPProtocol

from automl_elm.server.limits import Limits

_HEAD_BYTES = 128_000  # uvicorn also reads 64 KiB of a body before the application starts
_REPLY_SECONDS = 300  # for a caller that stops reading


class Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """It ends when it is silent for too long, or is the most silent of too many.

    `pool` holds all of a server's, the most silent first. A request finds its own in its state.
    """

    def __init__(self, limits: Limits, pool: dict[Connection, None], **settings: Any) -> None:
        super().__init__(**settings | {"app_state": {"connection": self}})
        self._limits, self._pool, self._bytes_left = limits, pool, float(_HEAD_BYTES)

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        if len(self._pool) >= self._limits.connections:
            next(iter(self._pool))._abort()
        self._pool[self], self._socket = None, transport
        self._timer = asyncio.get_running_loop().call_later(self._limits.head_seconds, self._abort)

    def data_received(self, data: bytes) -> None:
        if self._bytes_left < 0:
            return self._abort()
        self._bytes_left -= len(data)
        self._pool[self] = self._pool.pop(self, None)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._pool.pop(self, None)
        self._timer.cancel()
        super().connection_lost(exc)

    def begin_request(self) -> None:
        self._allow(_REPLY_SECONDS, math.inf)

    def end_request(self, unread_bytes: int) -> None:
        """The rest of a refused body is let through, since callers read the reply only after it."""
        self._allow(self._limits.idle_seconds, _HEAD_BYTES + unread_bytes)

    def _allow(self, seconds: float, n_bytes: float) -> None:
        if self in self._pool:
            self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_later(seconds, self._abort)
            self._bytes_left = n_bytes

    def _abort(self) -> None:
        self._pool.pop(self, None)
        self._socket.abort()

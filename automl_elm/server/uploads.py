"""Reads the bodies of requests. When memory runs short, the upload that stalled first gives way."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request

from automl_elm.server.limits import Limits


class Uploads:
    """Holds bodies from their first byte to their reply, within one budget of bytes."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._room = limits, max(limits.upload_bytes, 2 * limits.body_bytes)
        self._unfinished: dict[asyncio.Timeout, bytearray] = {}  # the longest silent first

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytearray]:
        self._check_size(int(request.headers.get("content-length", 0)))
        timeout = asyncio.timeout(self._limits.body_seconds)
        self._unfinished[timeout] = body = bytearray()
        try:
            async with timeout:
                async for chunk in request.stream():
                    self._append(timeout, chunk)
            self._unfinished.pop(timeout)
            yield body
        except TimeoutError as error:
            if timeout not in self._unfinished:
                raise _busy() from error
            message = f"The body did not arrive within {self._limits.body_seconds:g} seconds."
            raise HTTPException(408, message, {"Connection": "close"}) from error
        finally:
            self._unfinished.pop(timeout, None)
            self._room += len(body)

    def _append(self, upload: asyncio.Timeout, chunk: bytes) -> None:
        if (body := self._unfinished.pop(upload, None)) is None:
            raise _busy()
        self._check_size(len(body) + len(chunk))
        while self._room < len(chunk):
            if not self._unfinished:
                raise _busy()
            stalled = next(iter(self._unfinished))
            self._room += len(self._unfinished[stalled])
            self._unfinished.pop(stalled).clear()
            if not stalled.expired():
                stalled.reschedule(0)
        body += chunk
        self._room -= len(chunk)
        self._unfinished[upload] = body

    def _check_size(self, n_bytes: int) -> None:
        if n_bytes > self._limits.body_bytes:
            raise HTTPException(
                413,
                f"The body is larger than {self._limits.body_bytes:,} bytes. "
                "Send fewer rows at a time, or start the server with a higher --max-body-mb.",
            )


def _busy() -> HTTPException:
    message = "The server holds too many large bodies. Send this one again, or fewer at a time."
    return HTTPException(503, message, {"Retry-After": "1", "Connection": "close"})

"""Reads the bodies of requests. When memory runs short, the upload that stalled first gives way."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.requests import Request

from automl_elm.server.limits import Limits


@dataclass(eq=False)
class Upload:
    timeout: asyncio.Timeout
    body: bytearray = field(default_factory=bytearray)
    is_dropped: bool = False


class Uploads:
    """Holds bodies from their first byte to their reply, within one budget of bytes."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._n_bytes = limits, 0
        self._unfinished: dict[Upload, None] = {}  # the longest silent first

    @contextmanager
    def new(self) -> Iterator[Upload]:
        upload = Upload(asyncio.timeout(self._limits.body_seconds))
        try:
            yield upload
        finally:
            self._free(upload)

    async def read(self, upload: Upload, request: Request) -> bytearray:
        self._check_size(int(request.headers.get("content-length", 0)))
        try:
            async with upload.timeout:
                async for chunk in request.stream():
                    self._append(upload, chunk)
        except TimeoutError as error:
            if upload.is_dropped:
                raise _busy() from error
            message = f"The body did not arrive within {self._limits.body_seconds:g} seconds."
            raise HTTPException(408, message, {"Connection": "close"}) from error
        self._unfinished.pop(upload, None)
        return upload.body

    def _append(self, upload: Upload, chunk: bytes) -> None:
        self._check_size(len(upload.body) + len(chunk))
        self._unfinished.pop(upload, None)
        budget = max(self._limits.upload_bytes, 2 * self._limits.body_bytes)
        while self._n_bytes + len(chunk) > budget and self._unfinished:
            stalled = next(iter(self._unfinished))
            self._free(stalled)
            stalled.is_dropped = True
            if not stalled.timeout.expired():
                stalled.timeout.reschedule(0)
        if upload.is_dropped or self._n_bytes + len(chunk) > budget:
            raise _busy()
        upload.body += chunk
        self._n_bytes += len(chunk)
        self._unfinished[upload] = None

    def _free(self, upload: Upload) -> None:
        self._unfinished.pop(upload, None)
        self._n_bytes -= len(upload.body)
        upload.body = bytearray()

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

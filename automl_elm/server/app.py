"""The routes, and the checks that every request passes."""

import asyncio
import json
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import orjson
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4 as _METRICS
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from automl_elm.errors import InputError, Notify
from automl_elm.runtime.unusable import find_streaks, streak_notices
from automl_elm.server.access import Access
from automl_elm.server.description import OPEN_PATHS, describe_api, describe_model
from automl_elm.server.formats import BodyReader
from automl_elm.server.limits import Limits
from automl_elm.server.live import Live, Served
from automl_elm.server.monitoring import Monitor
from automl_elm.server.uploads import Uploads

_INLINE_BYTES = 8_192  # below this, handing a request to a thread costs more than scoring it
_BATCH_THREADS = 2  # also bounds how many large bodies are unpacked at once
_ERROR_CODES = {  # MLflow's names
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "ENDPOINT_NOT_FOUND",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}


class App:
    """An ASGI application, for a server whose protocol is `Connection`."""

    def __init__(self, live: Live, access: Access, limits: Limits, notify: Notify) -> None:
        self._live, self._access, self.limits, self._notify = live, access, limits, notify
        self._monitor, self._uploads = Monitor(live, notify), Uploads(limits)
        self._batches = ThreadPoolExecutor(_BATCH_THREADS, "batch")
        has_key = access.key is not None
        self._pages: dict[str, Callable[[Served], Response]] = {
            **dict.fromkeys(OPEN_PATHS, self._health),
            "/schema": lambda served: _reply(served, describe_model(served.model.info)),
            "/openapi.json": lambda served: _json(describe_api(served, limits.rows, has_key)),
            "/metrics": lambda served: Response(self._monitor.page(served), media_type=_METRICS),
        }
        self._methods = {"/invocations": ["POST"]} | {p: ["GET", "HEAD"] for p in self._pages}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, connection = Request(scope, receive), scope["state"]["connection"]
        path = scope["path"] if scope["path"] in self._methods else "other"
        connection.begin_request()
        unread_bytes = 0
        try:
            response = await self._answer(request, path)
        except ClientDisconnect:
            return
        except Exception as error:
            response = self._refusal(error)
            unread_bytes = int(request.headers.get("content-length", 10 * self.limits.body_bytes))
        self._monitor.requests.labels(path, response.status_code).inc()
        await response(scope, receive, send)
        connection.end_request(unread_bytes)

    async def _answer(self, request: Request, path: str) -> Response:
        if path not in OPEN_PATHS:
            self._access.check(request.headers)
        if path not in self._methods:
            raise HTTPException(404, f"No such path. There are {', '.join(self._methods)}.")
        if request.method not in self._methods[path]:
            raise HTTPException(405, headers={"Allow": ", ".join(self._methods[path])})
        if path in self._pages:
            return self._pages[path](self._live.current)
        started = time.perf_counter()
        async with self._uploads.body(request) as body:
            job = self._live.current, request.headers.get("content-type", ""), body
            if len(body) <= _INLINE_BYTES:
                reply = self._score(*job)
            else:
                reply = await asyncio.wrap_future(self._batches.submit(self._score, *job))
        self._monitor.seconds.observe(time.perf_counter() - started)
        return reply

    def _refusal(self, error: Exception) -> Response:
        if isinstance(error, InputError):
            error = HTTPException(400, str(error))
        elif not isinstance(error, HTTPException):
            # Without the error's own words, which may quote a row.
            where = "".join(traceback.format_tb(error.__traceback__))
            self._notify(f"A request failed with {type(error).__name__}:\n{where}")
            error = HTTPException(500, "The server failed. Its log says where.")
        code = _ERROR_CODES.get(error.status_code, "BAD_REQUEST")
        body = json.dumps({"error_code": code, "message": error.detail})
        return Response(body, error.status_code, error.headers, "application/json")

    def _score(self, served: Served, content_type: str, body: bytearray) -> Response:
        model = served.model
        feeds = BodyReader(model.info.schema, self.limits.rows).read(body, content_type)
        columns = model.columns(model.run(feeds))
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        predictions = [dict(zip(columns, row, strict=True)) for row in rows]
        content: dict[str, object] = {"predictions": predictions}
        streaks = find_streaks(model.info, feeds)
        if warnings := streak_notices(model.info, streaks):
            content["warnings"] = list(warnings.values())
        self._monitor.count_rows(served, len(predictions), streaks, warnings)
        return _reply(served, content)

    def _health(self, _: Served) -> Response:
        return _json({"status": "ok", "stale": self._live.problem is not None})


def _reply(served: Served, content: dict[str, object]) -> Response:
    origin = {"model_name": served.name, "model_version": served.version}
    return _json(content | origin, {"X-Model-Version": served.version})


def _json(content: object, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(content), 200, headers, "application/json")

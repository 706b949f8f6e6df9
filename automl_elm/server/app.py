"""The routes, and the checks that every request passes."""

import asyncio
import json
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import orjson
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from automl_elm.errors import InputError, Notify
from automl_elm.runtime.unusable import find_streaks, streak_notices
from automl_elm.server.access import Access
from automl_elm.server.connections import Connections
from automl_elm.server.description import OPEN_PATHS, describe_api, describe_model
from automl_elm.server.formats import Body, BodyReader
from automl_elm.server.limits import Limits
from automl_elm.server.live import Live, Served
from automl_elm.server.monitoring import Monitor
from automl_elm.server.uploads import Uploads
from automl_elm.table.rows import Feeds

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
    """An ASGI application."""

    def __init__(self, live: Live, access: Access, limits: Limits, notify: Notify) -> None:
        self._live, self._access, self.limits, self._notify = live, access, limits, notify
        self._monitor = Monitor(live, notify)
        self.connections, self._uploads = Connections(limits), Uploads(limits)
        self._batches = ThreadPoolExecutor(_BATCH_THREADS, "batch")
        routes = [
            Route("/invocations", self._invocations, methods=["POST"]),
            *(Route(path, self._health) for path in OPEN_PATHS),
            Route("/schema", self._schema),
            Route("/openapi.json", self._openapi),
            Route("/metrics", self._metrics),
        ]
        self._paths = [route.path for route in routes]
        self._router = Router(routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self  # the router then raises its refusals, and we word them
        path = scope["path"] if scope["path"] in self._paths else "other"

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._monitor.requests.labels(path, message["status"]).inc()
            await send(message)

        self.connections.begin_request(scope)
        unread_bytes = 0
        try:
            if path not in OPEN_PATHS:
                self._access.check(Headers(scope=scope))
            if path == "other":
                raise HTTPException(404, f"No such path. There are {', '.join(self._paths)}.")
            await self._router(scope, receive, counting)
        except ClientDisconnect:
            pass
        except Exception as error:
            await self._refusal(error)(scope, receive, counting)
            declared = Headers(scope=scope).get("content-length")
            unread_bytes = int(declared) if declared else 10 * self.limits.body_bytes
        finally:
            self.connections.end_request(scope, unread_bytes)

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

    async def _invocations(self, request: Request) -> Response:
        started = time.perf_counter()
        with self._uploads.new() as upload:
            body = await self._uploads.read(upload, request)
            served = self._live.current
            reader = BodyReader(served.model.info.schema, self.limits.rows)
            job = served, reader.for_type(request.headers.get("content-type", "")), body
            if len(body) <= _INLINE_BYTES:
                reply = self._score(*job)
            else:
                reply = await asyncio.wrap_future(self._batches.submit(self._score, *job))
        self._monitor.seconds.observe(time.perf_counter() - started)
        return reply

    def _score(self, served: Served, read: Callable[[Body], Feeds], body: Body) -> Response:
        model, feeds = served.model, read(body)
        columns = model.columns(model.run(feeds))
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        predictions = [dict(zip(columns, row, strict=True)) for row in rows]
        content: dict[str, object] = {"predictions": predictions}
        streaks = find_streaks(model.info, feeds)
        if warnings := streak_notices(model.info, streaks):
            content["warnings"] = list(warnings.values())
        self._monitor.count_rows(served, len(predictions), streaks, warnings)
        return _reply(served, content)

    async def _health(self, _: Request) -> Response:
        return _json({"status": "ok", "stale": self._live.problem is not None})

    async def _schema(self, _: Request) -> Response:
        served = self._live.current
        return _reply(served, describe_model(served.model.info))

    async def _openapi(self, _: Request) -> Response:
        needs_key = self._access.key is not None
        return _json(describe_api(self._live.current, self.limits.rows, needs_key))

    async def _metrics(self, _: Request) -> Response:
        text = generate_latest(self._monitor.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _reply(served: Served, content: dict[str, object]) -> Response:
    origin = {"model_name": served.name, "model_version": served.version}
    return _json(content | origin, {"X-Model-Version": served.version})


def _json(content: object, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(content), 200, headers, "application/json")

"""Runs the application on a socket until a signal ends it."""

import gc
import signal
import socket
from collections.abc import Callable
from functools import partial

import uvicorn

from automl_elm.server.app import App
from automl_elm.server.connections import Connection


def make_server(app: App) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        http=partial(Connection, app.limits, {}),  # type: ignore[arg-type]
        ws="none",
        lifespan="off",
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=app.limits.idle_seconds,
        timeout_lame_duck=1,  # time to tell open connections to close, so none breaks mid-request
        timeout_graceful_shutdown=25,  # Kubernetes waits for 30 s
    )
    return uvicorn.Server(config)


def serve(app: App, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """`announce` receives the address once requests are taken."""
    server = make_server(app)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)  # uvicorn raises it again when it has finished
    server.config.load()
    gc.freeze()  # a full collection would otherwise walk every module, during some request
    host, port = listener.getsockname()[:2]
    announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    server.run([listener])

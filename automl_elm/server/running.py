"""Runs the application on a socket until a signal ends it."""

import asyncio
import gc
import signal
import socket
import threading
from collections.abc import Callable
from typing import cast

import uvicorn

from automl_elm.server.app import App
from automl_elm.server.live import Live


class _Server(uvicorn.Server):
    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        closing = asyncio.create_task(cast(App, self.config.app).connections.close_overdue())
        try:
            await super().serve(sockets)
        finally:
            closing.cancel()


def make_server(app: App) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        http=app.connections.protocol(),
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
    return _Server(config)


def serve(app: App, live: Live, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """`announce` receives the address once requests are taken."""
    server, stop = make_server(app), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)  # uvicorn raises it again when it has finished
    server.config.load()
    gc.freeze()  # a full collection would otherwise walk every module, during some request
    threading.Thread(target=live.follow, args=[stop], name="registry", daemon=True).start()
    host, port = listener.getsockname()[:2]
    announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    try:
        server.run([listener])
    finally:
        stop.set()

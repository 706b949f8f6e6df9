"""Callers that connect and say nothing, or start a body and do not finish it."""

import json
import select
import socket
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from tests.server.servers import LIMITS, PENGUIN, live_model, running, wait_until

HEAD = b"POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(
            socket.create_connection(("127.0.0.1", server.port), timeout=20)
        )


def rest(connection):
    """What the server sends until it closes the connection."""
    with suppress(ConnectionError):
        return connection.makefile("rb").read()
    return b""


def ended(connections):
    return select.select(connections, [], [], 0)[0]


@pytest.mark.parametrize("said", [b"", HEAD, b"GET /ping HTTP/1.1\r\nHost: localhost\r\n\r\nGET /"])
def test_a_silent_connection_is_closed(content, connect, said):
    limits = replace(LIMITS, head_seconds=0.3, idle_seconds=0.3)
    with running(live_model(content), limits=limits) as server:
        connection = connect(server)
        connection.sendall(said)
        assert b"predictions" not in rest(connection)


def test_silent_connections_make_way_for_new_callers(content, connect):
    with running(live_model(content), limits=replace(LIMITS, connections=5)) as server:
        silent = [connect(server) for _ in range(12)]
        assert server.get("/health").status_code == 200
        wait_until(lambda: ended(silent) == silent[:8])


def test_headers_without_end_are_cut_off(server, connect):
    connection = connect(server)
    with pytest.raises(ConnectionError):
        connection.sendall(HEAD + b"Cookie: " + b"a" * 30_000_000)


def test_a_caller_who_sends_all_of_a_huge_body_still_reads_the_refusal(server):
    assert server.post(b" " * 30_000_000).status_code == 413


def test_stalled_uploads_make_way_for_one_that_finishes(content, connect):
    with running(live_model(content), limits=replace(LIMITS, upload_bytes=500_000)) as server:
        stalled = [connect(server) for _ in range(8)]
        for connection in stalled:
            connection.sendall(HEAD + b"Content-Length: 200000\r\n\r\n" + b" " * 150_000)
        wait_until(lambda: len(ended(stalled)) >= 5)
        assert rest(ended(stalled)[0]).startswith(b"HTTP/1.1 503")
        for _ in range(4):  # more than the budget, so each gives its bytes back
            assert server.post(json.dumps({"inputs": PENGUIN}).ljust(190_000)).status_code == 200
        for connection in stalled:
            connection.close()


def test_a_slow_body_is_refused(content, connect):
    with running(live_model(content), limits=replace(LIMITS, body_seconds=0.1)) as server:
        connection = connect(server)
        connection.sendall(HEAD + b"Content-Length: 10\r\n\r\n{")
        assert rest(connection).startswith(b"HTTP/1.1 408")

"""Promotions, failures of the registry, and the end of the process."""

import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import mlflow
import numpy as np
import onnx
import pandas as pd
import pytest

from automl_elm.registry.loading import Version, resolve
from automl_elm.registry.registration import register
from automl_elm.runtime.model import Model
from automl_elm.server.live import Follower
from automl_elm.tracking.location import Store
from tests.server.servers import PENGUIN, command, running, wait_until
from tests.support import small_model

CHAMPION = "models:/penguins@champion"
# What serving/requirements.txt leaves out of the container.
AS_IN_THE_CONTAINER = """import sys
sys.modules.update(dict.fromkeys(
    "onnx scipy sklearn optuna pandas polars pyarrow psutil rich pydantic jinja2".split()
))"""


@pytest.fixture
def versions(content, penguins):
    files = {"1": content, "2": small_model(penguins, ridge=300.0)}
    for file in files.values():
        register(file, "penguins")
    return files


def point_champion_at(version):
    client = mlflow.MlflowClient(Store.current().uri)
    client.set_registered_model_alias("penguins", "champion", version)


def test_the_command_follows_the_alias_and_drops_no_request(versions):
    expected = {
        version: Model(file).predict(pd.DataFrame([PENGUIN])).to_dict("records")
        for version, file in versions.items()
    }
    assert expected["1"] != expected["2"]
    stop, seen = threading.Event(), []

    def call(server):
        while not stop.is_set():
            reply = server.score(PENGUIN)
            assert reply["predictions"] == expected[reply["model_version"]]
            seen.append(reply["model_version"])

    with (
        command(CHAMPION, "--poll", "0.05", prelude=AS_IN_THE_CONTAINER) as (child, server),
        ThreadPoolExecutor(2) as pool,
    ):
        callers = [pool.submit(call, server) for _ in range(2)]
        try:
            for version in "121":
                point_champion_at(version)
                wait_until(lambda version=version: seen[-5:] == [version] * 5)
        finally:
            stop.set()
            for caller in callers:
                caller.result()
        child.kill()
        assert child.stderr.read().splitlines() == [
            "Now serving penguins version 2.",
            "Now serving penguins version 1.",
        ]


def test_an_unreachable_registry_leaves_the_model_in_place(versions):
    notices = []
    follower = Follower(partial(resolve, CHAMPION), notices.append)
    point_champion_at("2")
    with running(follower) as server:
        Path("mlflow.db").rename("away.db")
        follower.poll()
        follower.poll()
        assert server.score(PENGUIN)["model_version"] == "1"
        assert server.get("/health").json()["stale"]
        assert "automl_elm_poll_failures_total 2.0" in server.get("/metrics").text
        assert len(notices) == 1
        Path("away.db").rename("mlflow.db")
        follower.poll()
        assert server.score(PENGUIN)["model_version"] == "2"
        assert not server.get("/health").json()["stale"]


def test_a_model_that_is_deleted_and_created_again_is_followed(versions):
    follower = Follower(partial(resolve, CHAMPION), [].append)
    mlflow.MlflowClient(Store.current().uri).delete_registered_model("penguins")
    follower.poll()
    assert follower.problem and follower.current.model.content == versions["1"]
    register(versions["2"], "penguins")
    point_champion_at("1")
    follower.poll()
    assert (follower.current.version, follower.problem) == ("1", None)
    assert follower.current.model.content == versions["2"]


def test_without_mlflow_the_registry_gets_a_message():
    program = "import sys; sys.modules['mlflow'] = None\nfrom automl_elm.cli import main; main()"
    line = [sys.executable, "-c", program, "serve", CHAMPION, "--port", "0"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "pip install mlflow-skinny" in done.stderr


def with_nan_weights(content):
    model = onnx.load_from_string(content)
    product = [node for node in model.graph.node if node.op_type == "MatMul"][-1]
    (weights,) = (tensor for tensor in model.graph.initializer if tensor.name == product.input[1])
    weights.raw_data = np.full(weights.dims, np.nan).tobytes()
    return model.SerializeToString()


@pytest.mark.parametrize("damage", [lambda content: content[:500], with_nan_weights])
def test_a_version_that_fails_leaves_the_model_in_place(content, damage, monkeypatch):
    files, alias, fetched, notices = {1: content, 2: damage(content)}, [1], [], []

    class Stored(Version):
        def content(self):
            fetched.append(self.version)
            return files[self.version]

    follower = Follower(lambda: Stored("penguins", alias[0], 0), notices.append)
    alias[0] = 2
    follower.poll()
    follower.poll()
    assert (follower.current.version, fetched) == ("1", [1, 2])
    assert len(notices) == 1
    assert "Version 2 of penguins does not load" in notices[0]

    files[2] = content
    monkeypatch.setattr("automl_elm.server.live._RETRY_SECONDS", 0)
    follower.poll()
    assert (follower.current.version, follower.problem) == ("2", None)


def test_sigterm_lets_a_request_finish_and_nothing_is_logged(content):
    Path("model.onnx").write_bytes(content)
    body = json.dumps({"inputs": PENGUIN}).encode()
    head = (
        "POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    ).encode()
    with command("model.onnx") as (child, server):
        address = ("127.0.0.1", server.port)

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(address) != 0

        assert server.score(PENGUIN)["model_version"].startswith("sha256:")
        assert server.post({"inputs": PENGUIN | {"year": "private"}}).status_code == 400
        with socket.create_connection(address) as impatient:
            impatient.sendall(head + body[:10])
        with socket.create_connection(address, timeout=20) as slow:
            slow.sendall(head + body[:10])
            child.terminate()
            wait_until(is_closed)
            slow.sendall(body[10:])
            reply = slow.makefile("rb").read()
        assert reply.startswith(b"HTTP/1.1 200")
        assert b"Gentoo" in reply
        assert child.communicate(timeout=20) == ("", "")
        assert child.returncode == 0

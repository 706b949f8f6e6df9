from pathlib import Path

import pytest
from click.testing import CliRunner

from automl_elm.cli import main
from automl_elm.server.access import KEY_VARIABLE, Access
from tests.server.servers import PENGUIN, live_model, running

KEY = "a-key-for-these-tests"


def test_a_key_guards_everything_but_health(content):
    with running(live_model(content), Access(KEY)) as server:
        for wrong in ("", KEY, f"Basic {KEY}", f"Bearer {KEY}x", "Bearer é"):
            reply = server.post({"inputs": PENGUIN}, Authorization=wrong)
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
        for path in ("/schema", "/openapi.json", "/metrics"):
            assert server.get(path).status_code == 401
        assert server.get("/health").json() == {"status": "ok", "stale": False}
        right = {"Authorization": f"Bearer {KEY}", "Host": "models.example"}
        assert server.post({"inputs": PENGUIN}, **right).status_code == 200
        assert server.get("/openapi.json", headers=right).json()["security"]


def test_without_a_key_only_local_names_are_answered(server, content):
    for host, status in [("localhost:80", 200), ("[::1]", 200), ("127.0.0.1.example", 403)]:
        assert server.post({"inputs": PENGUIN}, Host=host).status_code == status
    with running(live_model(content), Access(is_open=True)) as behind_a_proxy:
        assert behind_a_proxy.post({"inputs": PENGUIN}, Host="models.example").status_code == 200


@pytest.mark.parametrize(
    ("arguments", "key", "words"),
    [
        (["absent.onnx", "--host", "0.0.0.0"], None, "--no-auth"),
        (["absent.onnx", "--host", "::"], None, "--no-auth"),
        (["absent.onnx"], "", "16 or more"),
        (["absent.onnx", "--no-auth"], KEY, "contradicts"),
        (["absent.onnx", "--poll", "nan"], None, "--poll"),
        (["absent.onnx"], None, "Cannot read absent.onnx"),
        (["m@champion"], None, "write models:/m@champion"),
        (["damaged.onnx"], None, "damaged.onnx is damaged"),
        (["models:/absent@champion"], None, "no MLflow store"),
    ],
)
def test_the_command_refuses_to_start(arguments, key, words):
    Path("damaged.onnx").write_text("no model")
    result = CliRunner().invoke(main, ["serve", "--port", "0", *arguments], env={KEY_VARIABLE: key})
    assert result.exit_code == 2
    assert words in result.stderr


def test_a_taken_port_is_named(server):
    result = CliRunner().invoke(main, ["serve", "m.onnx", "--port", str(server.port)])
    assert result.exit_code == 2
    assert f"port {server.port}" in result.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("automl_elm.cli.serve._EXTRA", ("not_installed",))
    result = CliRunner().invoke(main, ["serve", "m.onnx"])
    assert result.exit_code == 2
    assert 'pip install ".[serve]"' in result.stderr

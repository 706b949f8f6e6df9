"""MLflow's own settings choose the store and the experiment, and stay as the caller left them."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import mlflow
import pytest

import automl_elm
from automl_elm.errors import InputError
from automl_elm.registry.registration import register
from automl_elm.tracking.location import Store
from tests.tracking.models import penguin_model
from tests.tracking.stores import client, empty_database, models, recording

CALLER = """
import mlflow
from automl_elm.tracking.recording import Recording

def search():
    plan = {"identity": {}, "plan_seconds": 1, "params": {}, "resume": False, "track": True}
    with Recording(name="m", experiment=None, notify=print, **plan) as search:
        return mlflow.get_run(search.run_id)

mlflow.set_tracking_uri("sqlite:///chosen.db")
other, chosen = mlflow.set_experiment("other"), mlflow.set_experiment("chosen")
assert search().info.experiment_id == chosen.experiment_id
with mlflow.start_run(experiment_id=other.experiment_id) as active:
    run = search()
    assert run.info.experiment_id == other.experiment_id
    assert run.data.tags["mlflow.parentRunId"] == active.info.run_id
    assert mlflow.get_run(mlflow.active_run().info.run_id).info.status == "RUNNING"
"""


def experiment_of(run_id):
    return client().get_experiment(client().get_run(run_id).info.experiment_id).name


def test_the_variable_names_the_experiment_unless_the_option_does(monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "pricing")
    before = dict(os.environ)
    with recording("m", experiment=None) as first, recording("m", experiment="named") as second:
        pass
    register(penguin_model(), "m")
    automl_elm.load("models:/m/1")
    run_ids = first.run_id, second.run_id, client().get_model_version("m", "1").run_id
    assert [experiment_of(run_id) for run_id in run_ids] == ["pricing", "named", "pricing"]
    assert os.environ == before


def test_a_search_follows_set_experiment_and_nests_in_an_active_run():
    Path("chosen.db").write_bytes(empty_database())
    subprocess.run([sys.executable, "-c", CALLER], check=True)


@pytest.mark.parametrize("registry", ["database", "server"])
def test_a_separate_registry_gets_the_version(registry, name, request, monkeypatch):
    uri = request.getfixturevalue("server") if registry == "server" else "sqlite:///registry.db"
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", uri)
    for _ in range(2):
        with recording(name, resume=True) as search:
            assert search.register(penguin_model(), {}, {}, True) == 1
    assert json.loads(models("show", name, "--json").stdout)["run_id"] == search.run_id
    assert not mlflow.MlflowClient(*[Store.current().uri] * 2).search_registered_models()
    Path("mlflow.db").unlink()
    assert automl_elm.load(f"models:/{name}@champion").content == penguin_model()
    assert not Path("mlflow.db").exists()


@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"])
@pytest.mark.parametrize(
    ("revision", "fix"), [("bf29a5ff90ea", "mlflow db upgrade"), ("future", "install -U mlflow")]
)
def test_the_database_of_another_mlflow_is_never_migrated(variable, revision, fix, monkeypatch):
    Path("other.db").write_bytes(empty_database())
    with closing(sqlite3.connect("other.db", autocommit=True)) as database:
        database.execute("UPDATE alembic_version SET version_num = ?", [revision])
        database.execute("DROP TABLE logged_model_tags")  # a missing table is what sets it off
    before = Path("other.db").read_bytes()
    monkeypatch.setenv(variable, "sqlite:///other.db")
    assert fix in models("list").stderr
    with pytest.raises(InputError, match=fix):
        register(penguin_model(), "m")
    assert Path("other.db").read_bytes() == before


def test_a_token_is_kept_across_a_redirect(monkeypatch):
    seen = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path.split("/")[1], self.headers["Authorization"]))
            self.send_response(200 if self.path.startswith("/inner") else 307)
            self.send_header("Location", f"/inner{self.path}")
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "made-up")
        assert models("list", "--json").stdout.strip() == "[]"
        proxy.shutdown()
    assert seen[-2:] == [("api", "Bearer made-up"), ("inner", "Bearer made-up")]


@pytest.mark.parametrize(
    ("store", "is_refused"),
    [
        (Store("databricks"), True),
        (Store("databricks://profile"), True),
        (Store("sqlite:///mlflow.db", "databricks-uc"), True),
        (Store("databricks", "databricks"), False),
        (Store("sqlite:///mlflow.db"), False),
    ],
)
def test_unity_catalog_needs_a_name_of_three_parts(store, is_refused):
    store.check_name("main.sales.churn")
    with pytest.raises(InputError, match=r"SCHEMA\.a_b") if is_refused else nullcontext():
        store.check_name("a-b")

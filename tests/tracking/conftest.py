import contextlib
import uuid

import pytest

from automl_elm.tracking import database
from automl_elm.tracking.location import Store
from automl_elm.tracking.ui import running_ui
from tests.tracking.stores import Cable


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty project folder with the default store."""
    project = tmp_path / "project"
    project.mkdir()
    monkeypatch.chdir(project)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return project


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """The address of a real tracking server, which also keeps the artifacts."""
    home = tmp_path_factory.mktemp("server")
    store = Store.at(home / "server.db")
    database.prepare(store)
    with contextlib.ExitStack() as stack:
        with contextlib.chdir(home):
            address, _ = stack.enter_context(running_ui(store, 0))
        yield address


@pytest.fixture
def cable(server, monkeypatch):
    with contextlib.closing(Cable(int(server.rpartition(":")[2]))) as relay:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", relay.uri)
        yield relay


@pytest.fixture(params=["embedded", "server"])
def either_store(request, monkeypatch):
    if request.param == "server":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", request.getfixturevalue("server"))


@pytest.fixture
def name():
    """For an experiment or a model: tests share the server."""
    return f"m{uuid.uuid4().hex[:8]}"

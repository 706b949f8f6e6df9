import contextlib
import shutil
import uuid

import pytest

from automl_elm.tracking.location import Store
from automl_elm.tracking.ui import running_ui
from tests.tracking.stores import Cable, empty_database


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, monkeypatch):
    """A project folder whose default store has no records.

    Every test has the same path, because MLflow's client is slow to open one that is new to it.
    """
    project = tmp_path_factory.getbasetemp() / "projects" / "my project"
    shutil.rmtree(project.parent, ignore_errors=True)
    project.mkdir(parents=True)
    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")  # the file is replaced
    monkeypatch.chdir(project)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    (project / "mlflow.db").write_bytes(empty_database())
    return project


@pytest.fixture
def no_store(folder):
    (folder / "mlflow.db").unlink()


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """The address of a real tracking server, which also keeps the artifacts."""
    home = tmp_path_factory.mktemp("server")
    store = Store.at(home / "server.db")
    store.database.write_bytes(empty_database())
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

import pytest

from automl_elm.table.options import TableOptions
from tests.server.servers import live_model, running
from tests.support import PENGUINS, load_dataset, small_model


@pytest.fixture(scope="package")
def penguins():
    return load_dataset(PENGUINS, TableOptions(target="species"))


@pytest.fixture(scope="package")
def content(penguins):
    return small_model(penguins)


@pytest.fixture(scope="package")
def server(content):
    with running(live_model(content)) as caller:
        yield caller


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("AUTOML_ELM_API_KEY", raising=False)

import pytest

from tests.support import load_dataset, small_model
from tests.table.samples import orders, save


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty project folder with the default store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return tmp_path


@pytest.fixture
def trained(folder):
    """orders.csv, and model.onnx from it."""
    content = small_model(load_dataset(save(folder, orders(), "orders.csv")))
    return save(folder, content, "model.onnx")

import pytest

from tests.tracking.stores import empty_database


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """With a store, which MLflow would take a second to create."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mlflow.db").write_bytes(empty_database())
    return tmp_path

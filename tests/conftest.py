import os

import pytest

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", ORT_DISABLE_TELEMETRY="1")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # tests run side by side, and spinning pools would fight


@pytest.fixture(autouse=True, scope="session")
def _no_outside_store():
    """A developer's own tracking server must never receive the tests' runs."""
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        os.environ.pop(name, None)

from tests.tracking.conftest import cable, either_store, folder, name, server  # noqa: F401

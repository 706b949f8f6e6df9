from tests.tuning.conftest import folder  # noqa: F401

from tests.tracking.conftest import (  # noqa: F401
    cable,
    either_store,
    folder,
    name,
    no_store,
    server,
)

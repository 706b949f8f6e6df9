"""The embedded SQLite store: what MLflow cannot do for it safely, quickly or at all."""

import functools
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from automl_elm.errors import InputError
from automl_elm.files import atomic_write
from automl_elm.tracking.location import Store

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def connect(database: Path, mode: str = "rw") -> sqlite3.Connection:
    """To an existing file."""
    return sqlite3.connect(f"{database.as_uri()}?mode={mode}", uri=True, timeout=20)


@contextmanager
def connected(database: Path, mode: str = "rw") -> Iterator[sqlite3.Connection]:
    """One transaction."""
    with closing(connect(database, mode)) as connection, connection:
        yield connection


def prepare(store: Store) -> None:
    """Create an embedded store, or repair its paths if its folder has moved."""
    if store.database:
        store.own_folder.mkdir(parents=True, exist_ok=True)
        if not store.database.exists():
            _create(store.database)
        follow_move(store.database)


@functools.cache
def empty_database() -> bytes:
    """A database fresh from MLflow's migrations. They take two seconds, so it is kept on disk."""
    from importlib.metadata import version

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser())
    cached = cache / "automl-elm" / f"empty-mlflow-{version('mlflow')}.db"
    with suppress(OSError):
        return cached.read_bytes()
    from mlflow import MlflowClient

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        database = Path(folder, "mlflow.db")
        MlflowClient(Store.at(database).uri)
        content = database.read_bytes()
    with suppress(OSError, InputError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(cached) as stream:
            stream.write(content)
    return content


def _create(database: Path) -> None:
    """Make the file appear whole. MLflow's own creation survives neither a race nor a kill."""
    store = Store.at(database)
    folder = Path(tempfile.mkdtemp(dir=database.parent, prefix=".automl-elm-"))
    try:
        draft = folder / database.name
        draft.write_bytes(empty_database())
        with connected(draft) as connection:
            connection.execute(
                "UPDATE experiments SET artifact_location = ?1, creation_time = ?2, "
                "last_update_time = ?2",
                ((store.artifacts / "0").as_uri(), int(time.time() * 1000)),
            )
        try:
            database.hardlink_to(draft)  # unlike a rename, this never replaces a rival's file
        except OSError:
            if not database.exists():  # a file system without links
                draft.rename(database)
    finally:
        shutil.rmtree(folder)


def former_artifacts(database: Path) -> str:
    """The URI that mlruns/ had when the stored paths, which are absolute, were last right."""
    try:
        return _marker(database).read_text()
    except FileNotFoundError:
        return Store.at(database).artifacts.as_uri()


def follow_move(database: Path) -> None:
    """Point the stored paths at the mlruns/ that lies beside the database now."""
    marker = _marker(database)
    before, now = former_artifacts(database), Store.at(database).artifacts.as_uri()
    if before != now:
        with connected(database) as connection:
            for table, column in _PATH_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = ?2 || substr({column}, length(?1) + 1) "
                    f"WHERE substr({column}, 1, length(?1)) = ?1",
                    (f"{before}/", f"{now}/"),
                )
    if before != now or (marker.parent.exists() and not marker.exists()):
        with atomic_write(marker) as stream:
            stream.write(now.encode())


def _marker(database: Path) -> Path:
    return Store.at(database).own_folder / f"{database.name}.location"

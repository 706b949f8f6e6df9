"""The embedded SQLite store: what MLflow cannot do for it safely, quickly or at all."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Iterator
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


@contextmanager
def connected(database: Path, mode: str = "rw") -> Iterator[sqlite3.Connection]:
    """One transaction on an existing file."""
    address = f"{database.as_uri()}?mode={mode}"
    with closing(sqlite3.connect(address, uri=True, timeout=20)) as connection, connection:
        yield connection


def empty_database() -> bytes:
    """A database fresh from MLflow's migrations. They take half a second, so it is cached."""
    import mlflow

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser())
    cached = cache / "automl-elm" / f"empty-mlflow-{mlflow.__version__}.db"
    with suppress(OSError):
        return cached.read_bytes()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        database = Path(folder, "mlflow.db")
        mlflow.MlflowClient(Store.at(database).uri)
        content = database.read_bytes()
    with suppress(OSError, InputError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(cached) as stream:
            stream.write(content)
    return content


def create(database: Path) -> None:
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


def add_history(database: Path, run_id: str, points: Iterable[tuple[str, float, int, int]]) -> bool:
    """Insert earlier steps (key, value, timestamp, step) of metrics; False if that failed.

    MLflow spends 0.16 ms on each point, which for a sweep's grid is more than the sweep took.
    """
    try:
        with connected(database) as connection:
            connection.executemany(
                "INSERT INTO metrics (key, value, timestamp, step, run_uuid, is_nan) "
                "VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING",
                [(*point, run_id) for point in points],
            )
    except sqlite3.Error:
        return False
    return True


def _marker(database: Path) -> Path:
    return Store.at(database).own_folder / f"{database.name}.location"

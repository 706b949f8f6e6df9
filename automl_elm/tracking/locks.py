"""Locks between processes and threads. SQLite's work on every system, and end with their holder."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path


@contextmanager
def lock(folder: Path, key: str, wait_seconds: float = 0) -> Iterator[bool]:
    """Whether the lock was free. If so, it is held until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{digest(key)}.lock"
    try:
        connection = sqlite3.connect(path, timeout=wait_seconds, autocommit=True)
    except sqlite3.Error as error:
        raise PermissionError(0, str(error), str(path)) from error
    with closing(connection):
        is_free = True
        try:
            connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:  # some network file systems have no locks
            is_free = error.sqlite_errorcode != sqlite3.SQLITE_BUSY
        yield is_free
    if is_free and not wait_seconds:  # one who waits would go on to lock the deleted file
        with suppress(OSError):
            path.unlink()


def digest(text: str) -> str:
    """Stands for any text in a file's name."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]

"""Output that is either whole or absent, and that cannot steer a terminal."""

import itertools
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from automl_elm.errors import InputError

_DATABASE_NAME = re.compile(r"\.(db|sqlite3?)(-journal|-wal|-shm)?$", re.IGNORECASE)
_DATABASE_START = b"SQLite format 3\0"
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d{1,9})")
_MOST_LINKS = 40
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def check_output(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, an output that cannot be written, an input or a database."""
    files = [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
    with _explained(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give --out a file name.")
        if path.is_file() and any(file.exists() and path.samefile(file) for file in files):
            raise InputError(f"{path} is an input and would be lost. Give --out another name.")
        if _is_database(path):
            raise InputError(
                f"{path} names a database, such as MLflow's store, whose records would be lost. "
                "Give --out another name."
            )
        if is_stream(path):
            path.stat()  # opening a pipe to try it would end its reader's input
            return
        draft = _draft_beside(path)
        draft.touch(exist_ok=False)
        draft.unlink()


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor such as /dev/stdout. None of them may be replaced."""
    return bool(_descriptor(path)) or (path.exists() and not path.is_file())


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """`path` gets the bytes only when the block ends without an error."""
    with _explained(path):
        if is_stream(path):
            with _open_stream(path) as stream, held_back(stream) as held:
                yield held
        else:
            with replacing(path) as stream:
                yield stream


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside a file, and move into its place at the end. Raises OSError."""
    target = Path(os.path.realpath(path))
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as stream:
            if target.exists():  # a private file stays private
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def held_back(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Keeps a result until it is whole, since a stream cannot take back a part."""
    with tempfile.SpooledTemporaryFile(32_000_000) as held:
        yield held
        held.seek(0)
        if stream.isatty():
            lines = (line.decode(errors="backslashreplace") for line in held)
            stream.writelines(printable(line).encode() for line in lines)
        else:
            shutil.copyfileobj(held, stream)
        stream.flush()  # at exit, a failure could no longer be explained


def printable(text: str) -> str:
    """Users' text with the characters that would steer a terminal spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def write_bytes(path: Path, content: bytes) -> Path:
    with atomic_write(path) as stream:
        stream.write(content)
    return path


def write_beside_others(path: Path, content: bytes) -> Path:
    """Replaces no file. A resumed search may find that it has written this very one before."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return path
    return write_bytes(unused_path(path), content)


def unused_path(path: Path) -> Path:
    """The path itself or, if it is taken, the first free one of `name-2.ext`, `name-3.ext`, ..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(free for free in itertools.chain([path], numbered) if not os.path.lexists(free))


def _is_database(path: Path) -> bool:
    """By its name too, since the command may be about to create it."""
    if _DATABASE_NAME.search(os.path.realpath(path)):
        return True
    if path.is_file():
        with suppress(PermissionError), path.open("rb") as stream:
            return stream.read(len(_DATABASE_START)) == _DATABASE_START
    return False


def _descriptor(path: Path) -> re.Match[str] | None:
    """Links are followed one by one: the last leads on to the file behind the descriptor."""
    for _ in range(_MOST_LINKS):
        found = _DESCRIPTOR.fullmatch(str(Path(os.path.realpath(path.parent), path.name)))
        if found or not path.is_symlink():
            return found
        path = path.parent / path.readlink()
    return None


def _open_stream(path: Path) -> IO[bytes]:
    found = _descriptor(path)
    if found and found["process"] in (None, str(os.getpid())):
        # Opened anew, it would lose its place among what else the shell writes there.
        return open(int(found["number"]), "wb", closefd=False)
    return path.open("ab")


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".automl-elm-{secrets.token_hex(6)}.part")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose another place with --out."
        ) from error

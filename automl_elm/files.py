"""Output files that are either whole or absent."""

import itertools
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from automl_elm.errors import InputError


def check_output(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is an input."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out a file name.")
    for source in inputs:
        is_file = isinstance(source, str | os.PathLike) and Path(source).exists()
        if is_file and path.exists() and path.samefile(str(source)):
            raise InputError(f"{path} is an input and would be lost. Give --out another name.")
    draft = _draft_beside(path)
    with _explained(path):
        draft.touch(exist_ok=False)
        draft.unlink()


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and move into place only when the block ends without an error."""
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with _explained(path), path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    draft = _draft_beside(target)
    with _explained(path):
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


def unused_path(path: Path) -> Path:
    """The path itself or, if it is taken, the first free one of `name-2.ext`, `name-3.ext`, ..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(free for free in itertools.chain([path], numbered) if not os.path.lexists(free))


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

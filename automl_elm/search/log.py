"""The trial log: append-only, and the truth that Optuna and MLflow follow.

A file is a run of frames: length, CRC-32, then JSON and raw float32 arrays. A frame that a crash
tore is cut off when the log is opened again. Reading runs no code from the file.
"""

import errno
import json
import os
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from automl_elm.errors import InputError
from automl_elm.search.record import TrialRecord

FORMAT_VERSION = 1
_PREFIX = struct.Struct("<QI")


@dataclass(frozen=True)
class Logged:
    fields: dict[str, Any]
    arrays: bytes

    @property
    def index(self) -> int | None:
        return self.fields["index"]

    @property
    def record(self) -> TrialRecord:
        o = self.fields["outcome"]
        metrics = {**o["metrics"], "fit_seconds": o["seconds"]}
        return TrialRecord(
            self.fields["number"],
            o["spec"]["name"],
            o["state"],
            self.fields["started_at"],
            o["spec"]["params"],
            metrics,
            o["path"],
            o["note"],
        )


class TrialLog:
    def __init__(self, stream: BinaryIO, header: dict[str, Any], trials: list[Logged]) -> None:
        self._stream, self.header, self.trials = stream, header, trials
        self.failure: OSError | None = None

    @classmethod
    def unsaved(cls, header: dict[str, Any]) -> TrialLog:
        return cls(Path(os.devnull).open("wb", buffering=0), header, [])

    @classmethod
    def create(cls, path: Path, header: dict[str, Any]) -> TrialLog:
        """Replaces an earlier log. A search that still writes to that one keeps its own file."""
        draft = path.with_name(f"{header['search_id']}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            log = cls(_claimed(draft, "xb"), header, [])
            log._write({"format_version": FORMAT_VERSION, **header})
            if log.failure:
                log.close()
                raise log.failure
            draft.replace(path)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise _unwritable(path, error) from error
        return log

    @classmethod
    def reopen(cls, path: Path) -> TrialLog | None:
        """None if there is no log."""
        if not path.exists():
            return None
        try:
            stream = _claimed(path, "ab")
        except OSError as error:
            raise _unwritable(path, error) from error
        try:
            header, trials, end = _read(path)
        except BaseException:
            stream.close()
            raise
        stream.truncate(end)
        return cls(stream, header, trials)

    def append(self, logged: Logged) -> None:
        self.trials.append(logged)
        self._write(logged.fields, np.frombuffer(logged.arrays, "<f4"))

    def _write(self, fields: dict[str, Any], arrays: np.ndarray | None = None) -> None:
        """A full disk ends the writing, not the search."""
        text = json.dumps(fields, default=lambda array: array.tolist()).encode()
        body = text + b"\n" + (b"" if arrays is None else arrays.astype("<f4").tobytes())
        frame = _PREFIX.pack(len(body), zlib.crc32(body)) + body
        try:
            if self.failure is None and self._stream.write(frame) != len(frame):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            self.failure = error

    def close(self) -> None:
        self._stream.close()


def _claimed(path: Path, mode: str) -> Any:
    """Open for this search alone. The lock goes with the process, however that ends."""
    stream = path.open(mode, buffering=0)
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            stream.close()
            raise InputError(
                "The search that --resume would continue is still running. Wait for it, or "
                "leave out --resume to start another."
            ) from None
        except OSError:
            pass  # some network file systems have no locks
    return stream


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror}. Run `tune` in a folder that you can write to."
    )


def _read(path: Path) -> tuple[dict[str, Any], list[Logged], int]:
    """The header, the trials, and where the last whole frame ends."""
    fix = "leave out --resume to start afresh"
    try:
        (header, _, _), *rest = frames = list(_frames(path.read_bytes()))
        if (version := header["format_version"]) <= FORMAT_VERSION:
            return header, [_logged(fields, arrays) for fields, arrays, _ in rest], frames[-1][2]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The trial log {path} is damaged. Restore it, or {fix}.") from error
    raise InputError(
        f"The trial log {path} has format version {version}, and this automl-elm reads up to "
        f"{FORMAT_VERSION}. Upgrade automl-elm, or {fix}."
    )


def _frames(content: bytes) -> Iterator[tuple[dict[str, Any], bytes, int]]:
    """Each whole frame's fields and arrays, and where it ends."""
    end = 0
    while end + _PREFIX.size <= len(content):
        length, checksum = _PREFIX.unpack_from(content, end)
        body = content[end + _PREFIX.size : end + _PREFIX.size + length]
        if not body or len(body) < length or zlib.crc32(body) != checksum:
            return
        end += _PREFIX.size + length
        text, _, arrays = body.partition(b"\n")
        yield json.loads(text), arrays, end


def _logged(fields: dict[str, Any], arrays: bytes) -> Logged:
    return Logged(fields, arrays)

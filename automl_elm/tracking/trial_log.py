"""The trial log: append-only, and the truth that Optuna and MLflow follow.

A file is a run of frames: length, CRC-32, then JSON and raw float32 arrays. The first frame is the
header, and each later one a trial. Reading runs no code from the file.

No log is ever renamed or held open, so that every system can delete one that is no longer needed.
"""

import json
import os
import struct
import time
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from automl_elm.errors import InputError
from automl_elm.files import replacing
from automl_elm.tracking.locks import digest

FORMAT_VERSION = 1
_PREFIX = struct.Struct("<QI")
_HEADER_KEYS = {"search_id", "name", "plan_seconds", "same"}
_FIX = "leave out --resume to start afresh"

type Frame = tuple[dict[str, Any], bytes]


@dataclass(frozen=True)
class TrialLog:
    path: Path
    header: dict[str, Any]

    @classmethod
    def create(cls, folder: Path, header: Mapping[str, Any]) -> TrialLog:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{digest(header['name'])}.{time.time_ns()}.log"
        log = cls(path, {"format_version": FORMAT_VERSION, **header})
        log.rewrite([])
        return log

    @classmethod
    def open(cls, path: Path) -> TrialLog:
        try:
            (header, _), _ = next(_frames(path))
            if (version := header["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"The trial log {path} has format version {version}, and this automl-elm "
                    f"reads up to {FORMAT_VERSION}. Upgrade automl-elm, or {_FIX}."
                )
            if header.keys() >= _HEADER_KEYS:
                return cls(path, header)
        except StopIteration, KeyError, TypeError:
            pass
        raise _damaged(path)

    @property
    def search_id(self) -> str:
        return self.header["search_id"]

    def trials(self) -> list[Frame]:
        return [frame for frame, _ in _frames(self.path)][1:]

    def cut_torn_end(self) -> None:
        """Remove a frame that a crash left unfinished, so that new ones can follow."""
        os.truncate(self.path, max(end for _, end in _frames(self.path)))

    def append(self, fields: Mapping[str, Any], arrays: bytes) -> None:
        with self.path.open("ab") as stream:
            stream.write(_frame(fields, arrays))

    def rewrite(self, trials: list[Frame]) -> None:
        with replacing(self.path) as stream:
            stream.writelines(_frame(*frame) for frame in [(self.header, b""), *trials])


def logs_in(folder: Path, name: str | None = None) -> list[Path]:
    """The logs of one model's searches, or of all. Each model's latest comes last."""
    paths = folder.glob(f"{'' if name is None else digest(name)}*.log")
    return sorted(paths, key=lambda path: path.stem)


def as_json(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, default=lambda array: array.tolist())


def _frame(fields: Mapping[str, Any], arrays: bytes) -> bytes:
    body = as_json(fields).encode() + b"\n" + arrays
    return _PREFIX.pack(len(body), zlib.crc32(body)) + body


def _frames(path: Path) -> Iterator[tuple[Frame, int]]:
    """Each whole frame, and where it ends."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        while len(prefix := stream.read(_PREFIX.size)) == _PREFIX.size:
            length, checksum = _PREFIX.unpack(prefix)
            body = stream.read(min(length, size))
            if not body or len(body) < length or zlib.crc32(body) != checksum:
                return
            text, _, arrays = body.partition(b"\n")
            try:
                fields = json.loads(text)
            except ValueError as error:
                raise _damaged(path) from error
            yield (fields, arrays), stream.tell()


def _damaged(path: Path) -> InputError:
    return InputError(f"The trial log {path} is damaged. Restore it, or {_FIX}.")

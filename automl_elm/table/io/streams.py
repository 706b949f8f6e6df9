"""A file or standard input as pieces of text: opened, unpacked and decoded."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from automl_elm.errors import InputError
from automl_elm.table import limits

PIECE = 8_000_000
# A RuntimeError is a password, or an unknown compression.
DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)
# The content decides the format, as a name may be wrong and standard input has none.
_SIGNATURES = {
    b"PAR1": "parquet",
    b"\xd0\xcf\x11\xe0": "xls",
    b"PK\x03\x04": "zip",
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)},
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
}
UNPACKERS: dict[str, Any] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": zstd.open,
}


@contextmanager
def open_bytes(path: str, origin: str) -> Iterator[io.BufferedReader]:
    with ExitStack() as stack:
        try:
            raw: Any = (
                sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            )
        except OSError as error:
            raise InputError(f"Cannot read {origin}: {error.strerror}. Check the path.") from error
        yield io.BufferedReader(_Counted(raw))


class _Counted(io.RawIOBase):
    """Knows how far it has read even in a pipe, and leaves its source open."""

    def __init__(self, source: io.BufferedIOBase) -> None:
        self.source, self.position = source, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self.source.readinto(buffer)
        self.position += size
        return size

    def seekable(self) -> bool:
        return self.source.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = self.source.seek(offset, whence)
        return self.position

    def tell(self) -> int:
        return self.position


def rewindable(stream: IO[bytes]) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def open_archive(stream: IO[bytes], origin: str) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(stream)
    except DAMAGE as error:
        raise damaged(origin, error) from error
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    limits.check_expansion(origin, packed, sum(member.file_size for member in members))
    return archive


def only_member(archive: zipfile.ZipFile, origin: str) -> IO[bytes]:
    files = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"{origin} holds {len(names)} files. Unpack it and pass the table itself.")
    try:
        return archive.open(names[0])
    except DAMAGE as error:
        raise damaged(origin, error) from error


def format_of(stream: io.BufferedReader) -> str:
    head = stream.peek()
    return next((name for start, name in _SIGNATURES.items() if head.startswith(start)), "text")


def text_pieces(
    stream: IO[bytes], packed: IO[bytes], origin: str, encoding: str | None
) -> Iterator[str]:
    """The text, with every kind of line end as "\\n". `packed` is the file under `stream`."""
    try:
        "".encode(encoding or "utf-8")  # refuses codecs that are not for text
        decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from error
    line_ends = io.IncrementalNewlineDecoder(decoder, translate=True)
    unpacked = lines = 0
    while True:
        try:
            piece = stream.read(PIECE)
            text = line_ends.decode(piece, final=not piece)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                lines += error.object.count(b"\n", 0, error.start)
            raise _not_text(origin, encoding, lines + 1) from error
        except DAMAGE as error:
            raise damaged(origin, error) from error
        if (zero := text.find("\0")) >= 0:  # it decodes, but no table holds it
            raise _not_text(origin, encoding, lines + text.count("\n", 0, zero) + 1)
        yield text if unpacked else text.removeprefix("\ufeff")  # utf-8-sig serves only UTF-8
        if not piece:
            return
        unpacked += len(piece)
        lines += int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
        limits.check_expansion(origin, packed.tell(), unpacked)


def _not_text(origin: str, encoding: str | None, line: int) -> InputError:
    return InputError(
        f"{origin}, line {line}: this is not {encoding or 'UTF-8'} text. Pass a CSV, ARFF, Parquet "
        "or Excel file. If it is text, name its encoding, such as --encoding cp1252 or utf-16."
    )


def damaged(origin: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0][:200]
    return InputError(f"{origin} cannot be read ({cause}). Copy or save it again.")

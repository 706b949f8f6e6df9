"""A file or standard input as pieces of text: opened, unpacked and decoded."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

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
_UNPACKERS: tuple[Callable[..., Any], ...] = (
    gzip.open,
    bz2.open,
    partial(lzma.open, format=lzma.FORMAT_XZ),
    zstd.open,
)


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


def unpacked(stream: io.BufferedReader) -> IO[bytes] | None:
    """The stream through the library that accepts its start, as `tarfile` finds a compression."""
    head = stream.peek()
    for unpack in _UNPACKERS if len(head) > 10 else ():  # a shorter one may begin anything
        try:
            unpack(io.BytesIO(head)).read(1)
        except EOFError:
            pass  # the first block goes on beyond the head
        except DAMAGE:
            continue
        return cast(IO[bytes], unpack(stream))
    return None


def open_archive(stream: IO[bytes], origin: str) -> zipfile.ZipFile | None:
    try:
        archive = zipfile.ZipFile(stream)
    except DAMAGE:
        return None
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    limits.check_expansion(origin, packed, sum(member.file_size for member in members))
    is_embedded = min((member.header_offset for member in members), default=0) > 4  # as in .xls
    return None if is_embedded else archive


def only_member(archive: zipfile.ZipFile, origin: str) -> IO[bytes]:
    files = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"{origin} holds {len(names)} files. Unpack it and pass the table itself.")
    try:
        return archive.open(names[0])
    except DAMAGE as error:
        raise damaged(origin, error) from error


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
    n_bytes = lines = 0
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
        yield text if n_bytes else text.removeprefix("\ufeff")  # utf-8-sig serves only UTF-8
        if not piece:
            return
        n_bytes += len(piece)
        lines += int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
        limits.check_expansion(origin, packed.tell(), n_bytes)


def _not_text(origin: str, encoding: str | None, line: int) -> InputError:
    return InputError(
        f"{origin}, line {line}: this is not {encoding or 'UTF-8'} text, and cannot be read in "
        "another format. Pass a CSV, ARFF, Parquet or Excel file, or copy it again if it is cut "
        "off. If it is text, name its encoding, such as --encoding cp1252 or utf-16."
    )


def damaged(origin: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0][:200]
    return InputError(f"{origin} cannot be read ({cause}). Copy or save it again.")

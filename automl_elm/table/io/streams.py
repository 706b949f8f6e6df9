"""A file or standard input as pieces of text: opened, unpacked and decoded."""

import bz2
import codecs
import gzip
import io
import lzma
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from automl_elm.errors import InputError
from automl_elm.table import limits

PIECE = 8_000_000  # characters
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
_UNPACKERS: list[Any] = [gzip.open, bz2.open, partial(lzma.open, format=lzma.FORMAT_XZ), zstd.open]


def _as_zeros(error: UnicodeError) -> tuple[str, int]:
    """What does not decode becomes zeros, which no table holds, so that its line can be named."""
    assert isinstance(error, UnicodeDecodeError)
    return "\0" * (len(error.object) - error.start), len(error.object)


codecs.register_error("as_zeros", _as_zeros)


def open_bytes(path: str, origin: str, stack: ExitStack) -> io.BufferedReader:
    if path == "-":
        stream: io.BufferedReader = io.BufferedReader(sys.stdin.buffer)  # type: ignore[arg-type]
        stack.callback(stream.detach)  # standard input is not ours to close
        return stream
    try:
        return stack.enter_context(Path(path).open("rb"))
    except OSError as error:
        raise InputError(f"Cannot read {origin}: {error.strerror}. Check the path.") from error


def seekable(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    if stream.seekable():
        return stream
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def find_unpacker(head: bytes) -> Any:
    """The library that accepts a file's first bytes, as `tarfile` finds a compression."""
    for unpack in _UNPACKERS if len(head) > 10 else ():  # fewer may begin anything
        try:
            unpack(io.BytesIO(head)).read(1)
        except EOFError:
            pass  # the first block goes on beyond the head
        except DAMAGE:
            continue
        return unpack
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


def open_text(stream: IO[bytes], encoding: str | None, stack: ExitStack) -> io.TextIOWrapper:
    try:
        text = io.TextIOWrapper(stream, encoding or "UTF-8", errors="as_zeros")
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from error
    stack.callback(text.detach)
    return text


def text_pieces(source: io.TextIOWrapper, origin: str, packed: IO[bytes] | None) -> Iterator[str]:
    """Whole lines, each ending in "\\n". `packed` is the compressed file, if there is one."""
    size, line = 0, 1
    while True:
        try:
            text = source.read(PIECE) + source.readline(limits.MAX_ROW + 2)
        except UnicodeError:  # UTF-16 without its byte-order mark
            text = "\0"
        except DAMAGE as error:
            raise damaged(origin, error) from error
        if (zero := text.find("\0")) >= 0:
            raise InputError(
                f"{origin}, line {line + text.count('\n', 0, zero)}: this is not {source.encoding} "
                "text, and cannot be read in another format. Pass a CSV, ARFF, Parquet or Excel "
                "file, or copy it again if it is cut off. If it is text, name its encoding, such "
                "as --encoding cp1252 or utf-16."
            )
        if len(text) - text.rfind("\n", 0, -1) > limits.MAX_ROW + 2:
            raise InputError(
                f"{origin} has a line longer than the limit of {limits.MAX_ROW:,} characters. "
                "Pass a table with one row per line."
            )
        text = text if size else text.removeprefix("\ufeff")  # utf-8-sig serves only UTF-8
        if not (text := text.removesuffix("\x1a")):  # the end-of-file mark of DOS
            return
        size, line = size + len(text), line + text.count("\n")
        if packed:
            limits.check_expansion(origin, packed.tell(), size)
        yield text if text.endswith("\n") else text + "\n"


def damaged(origin: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0][:200]
    return InputError(f"{origin} cannot be read ({cause}). Copy or save it again.")

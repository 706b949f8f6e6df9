"""A table's blocks on disk, so that any source is parsed once and can be read in any order."""

import hashlib
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from automl_elm.errors import InputError
from automl_elm.table.io.block import Block

CHUNK_BYTES = 14_000_000


class Spool:
    """The file has no name: nothing else can open it, and no crash leaves it behind."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._ends, self._lengths = [0], list[int]()
        self._digest = hashlib.sha256()

    @property
    def n_rows(self) -> int:
        return sum(self._lengths)

    @property
    def data_hash(self) -> str:
        return self._digest.hexdigest()

    def append(self, block: Block) -> None:
        content = memoryview(pickle.dumps(block, 5))
        self._ends.append(self._ends[-1] + len(content))
        self._lengths.append(len(block))
        try:
            while content:
                content = content[self._file.write(content) :]
        except OSError as error:
            raise InputError(
                f"Cannot keep a working copy of {block.origin} in {self._folder.resolve()}: "
                f"{error.strerror}. Make room there, or choose another place with --out."
            ) from error
        rows = np.zeros(len(block), np.uint64)
        for cells in block.columns.values():
            if not cells.dtype.is_object():
                rows = rows * np.uint64(31) + cells.hash().to_numpy()
        self._digest.update(rows.data)

    def chunks(self) -> Iterator[tuple[int, list[bytes]]]:
        """Each chunk's number of rows and pickled blocks.

        Shuffled, so that a pass that is cut short has seen all parts of a sorted file.
        """
        n_rows, pickled = 0, list[bytes]()
        for at in np.random.default_rng(0).permutation(len(self._lengths)):
            self._file.seek(self._ends[at])
            pickled.append(self._file.read(self._ends[at + 1] - self._ends[at]))
            n_rows += self._lengths[at]
            if sum(map(len, pickled)) >= CHUNK_BYTES:
                yield n_rows, pickled
                n_rows, pickled = 0, []
        if pickled:
            yield n_rows, pickled

    def close(self) -> None:
        self._file.close()

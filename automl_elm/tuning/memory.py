"""--max-memory: what the processes of a search need, and how the rest is divided."""

import math
from dataclasses import dataclass

from automl_elm.errors import InputError
from automl_elm.resources import available_bytes, available_cores

# Resident bytes with all libraries loaded and a small table, counting shared pages in each process.
_COORDINATOR = 330e6
_MLFLOW_HELPER = 170e6
_WORKER = 100e6
_READING = 170e6  # more in a worker that streams: Polars, ONNX Runtime and a chunk
_DASK_CLIENT = 100e6
_LEAST_SUMS = 30e6
_LEAST_SPARE = 250e6  # beyond those, for each worker

_DEFAULT_SHARE = 0.8  # of the machine or container
_MOST_WORKERS = 8
_TABLE_SHARE = 0.4  # of the spare memory, for all copies of the table
_PLANNED_SHARE = 0.7  # of a trial's memory, since its need is only predicted
_LARGEST_TRIAL = 1.2e9


@dataclass(frozen=True)
class Memory:
    limit: float
    n_workers: int  # on this machine; none with a cluster

    @classmethod
    def plan(cls, given: float, jobs: int | None, has_cluster: bool) -> Memory:
        """Without --jobs, as many workers as there are cores and memory for."""
        wanted = 0 if has_cluster else jobs or min(available_cores(), _MOST_WORKERS)
        fewest = wanted if jobs else min(wanted, 1)
        least = _needed(fewest)
        if given < least:
            raise InputError(
                f"--max-memory is {given / 1e6:,.0f} MB, and this search needs {least / 1e6:,.0f} "
                f"MB to start. Raise it{', or lower --jobs' * (fewest > 1)}."
            )
        limit = given if given < math.inf else max(least, _DEFAULT_SHARE * available_bytes())
        return cls(limit, max(n for n in range(fewest, wanted + 1) if _needed(n) <= limit))

    @property
    def spare(self) -> float:
        """For the table and the fits."""
        return self.limit - _at_rest(self.n_workers)

    @property
    def table_bytes(self) -> float:
        return _TABLE_SHARE * self.spare

    @property
    def n_copies(self) -> int:
        """Of the encoded table. For a cluster, the coordinator pickles and sends it."""
        return 1 + (self.n_workers or 2)

    @property
    def streaming_bytes(self) -> float:
        """For the sums of a pass over all rows. Its workers hold no table, but read cells."""
        held = min(self.table_bytes, 2 * self.table_bytes / self.n_copies)  # by the coordinator
        return max(_LEAST_SUMS, self.spare - held - self.n_workers * _READING)

    def divided(self, encoded_bytes: float, remote: float | None) -> tuple[float, float]:
        """What a trial may be predicted to need, and what its worker may hold in all.

        `remote` is the memory of a cluster's smallest worker.
        """
        if remote is None:  # the coordinator also holds the cells, and half a share for the export
            table = min((self.n_copies + 2) * encoded_bytes, self.table_bytes)
            free = (self.spare - table) / (self.n_workers + 0.5)
        else:  # Dask pauses a worker at 80% of its memory
            free = 0.7 * remote - 2 * encoded_bytes
        return min(_LARGEST_TRIAL, _PLANNED_SHARE * free), _WORKER + encoded_bytes + free


def _at_rest(n_workers: int) -> float:
    return _COORDINATOR + _MLFLOW_HELPER + (n_workers * _WORKER or _DASK_CLIENT)


def _needed(n_workers: int) -> float:
    return _at_rest(n_workers) + max(n_workers, 1) * _LEAST_SPARE

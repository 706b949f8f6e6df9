"""Worker processes with one BLAS thread each, behind `submit`.

Threads would not do: scipy's LAPACK calls hold the interpreter lock. multiprocessing would import
the user's script again in each worker, and cannot end one that is busy.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # glibc keeps freed arrays for reuse. Fresh pages can cost more than the arithmetic on them.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


class WorkerLost(Exception):
    """The process ended before it answered."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker:
    def __init__(self) -> None:
        self.has_context = False
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "automl_elm.search.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                **_ENVIRONMENT,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            },
            start_new_session=True,  # Ctrl-C is for the coordinator to handle
        )

    def call(self, context: Any, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(
                (None if self.has_context else context, function, arguments), self.process.stdin, 5
            )
            self.process.stdin.flush()
            self.has_context = True
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise WorkerLost(f"its worker ended with status {self.process.wait()}") from error

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError):
            self.process.communicate()


class Workers:
    """Starts at once, so that the workers import their libraries while the table is being read."""

    def __init__(self, count: int) -> None:
        self.count, self.context = count, Any
        self._all = [_Worker() for _ in range(count)]
        self._idle = queue.SimpleQueue[int]()
        for place in range(count):
            self._idle.put(place)
        self._threads = ThreadPoolExecutor(count)

    def share(self, context: Any) -> None:
        self.context = context

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run `function(context, *arguments)` on an idle worker."""
        return self._threads.submit(self._call, function, arguments)

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        place = self._idle.get()
        try:
            if self._all[place].process.poll() is not None:
                self._all[place].close()
                self._all[place] = _Worker()
            return self._all[place].call(self.context, function, arguments)
        finally:
            self._idle.put(place)

    def interrupt(self) -> None:
        """End all running calls with WorkerLost. Later calls get new workers."""
        for worker in self._all:
            worker.process.kill()
            worker.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.interrupt()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._all:
            worker.close()

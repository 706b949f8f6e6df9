"""Worker processes with one BLAS thread each, behind `submit`.

Threads would not do: scipy's LAPACK calls hold the interpreter lock. multiprocessing would import
the user's script again in each worker, and cannot end one that is busy.
"""

import contextlib
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, Self

import psutil

_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    # glibc keeps freed arrays for reuse. Fresh pages can cost more than the arithmetic on them.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


class WorkerLost(Exception):
    """A call got no answer: its process ended, or its function raised."""


class Pool(Protocol):
    """Where calls run: in processes on this machine, or on a cluster."""

    @property
    def count(self) -> int:
        """How many calls can run at once."""

    def worker_bytes(self) -> float | None:
        """The memory of the smallest worker. None if they share this machine's."""

    def share(self, context: Any, most_bytes: float = math.inf) -> None:
        """Set the first argument of later calls, and the memory that a local worker may hold."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run `function(context, *arguments)` on an idle worker."""

    def interrupt(self) -> None:
        """End all submitted calls with WorkerLost."""


class _Worker:
    def __init__(self) -> None:
        self.has_context = False
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "automl_elm.search.executors.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                **_ENVIRONMENT,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            },
            # Ctrl-C is for the coordinator to handle. POSIX reads the first, Windows the second.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        # They give way to MLflow's start, on which the end of a short search waits.
        with contextlib.suppress(psutil.Error):
            lower = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", psutil.Process().nice() + 10)
            psutil.Process(self.process.pid).nice(lower)

    def call(self, context: Any, *request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump((None if self.has_context else context, *request), self.process.stdin, 5)
            self.process.stdin.flush()
            self.has_context = context is not None
            answer, fault = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.kill()
            raise WorkerLost(f"its worker ended with status {self.process.returncode}") from error
        if fault:
            raise WorkerLost(fault)
        return answer

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        with contextlib.suppress(OSError), self.process:
            self.kill()


class Workers:
    """Starts at once, so that the workers import their libraries while the table is being read."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._context, self._most_bytes = None, math.inf
        self._all = [_Worker() for _ in range(count)]
        self._idle = queue.SimpleQueue[int]()
        for place in range(count):
            self._idle.put(place)
        self._threads = ThreadPoolExecutor(count)
        self._n_interrupts, self._changing = 0, threading.Lock()

    def worker_bytes(self) -> None:
        return None

    def share(self, context: Any, most_bytes: float = math.inf) -> None:
        if self._context is not None:  # only a new process gives all its memory back
            self.interrupt()
        self._context, self._most_bytes = context, most_bytes

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._threads.submit(self._call, self._n_interrupts, function, arguments)

    def _call(self, n_interrupts: int, function: Callable[..., Any], arguments: Any) -> Any:
        place = self._idle.get()
        try:
            with self._changing:
                if n_interrupts != self._n_interrupts:
                    raise WorkerLost("interrupted")
                if self._all[place].process.poll() is not None:
                    self._all[place].close()
                    self._all[place] = _Worker()
            return self._all[place].call(self._context, self._most_bytes, function, arguments)
        finally:
            self._idle.put(place)

    def interrupt(self) -> None:
        with self._changing:
            self._n_interrupts += 1
            for worker in self._all:
                worker.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.interrupt()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._all:
            worker.close()

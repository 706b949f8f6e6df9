"""The workers of an existing Dask cluster, behind the same `submit` as local ones."""

import logging
import math
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any, Self

import automl_elm
from automl_elm.elm.linalg.threads import every_core
from automl_elm.errors import InputError
from automl_elm.search.executors.processes import WorkerLost
from automl_elm.search.executors.worker import answer

CONNECT_SECONDS = 10.0
PATIENCE_SECONDS = 30.0  # with a silent scheduler, or one without workers
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1TB"}


class Cluster:
    """Tasks hold no state, so Dask runs those of a lost worker again on another."""

    def __init__(self, address: str, jobs: int | None) -> None:
        try:
            import dask
            import distributed
        except ImportError as error:
            raise InputError('--scheduler needs Dask: pip install ".[cluster]"') from error
        self._address, self._jobs, self._n_threads = address, jobs, 0
        self._context: Any = None
        self._pending: dict[Future[Any], Any] = {}  # our future: Dask's
        self._failure: InputError | None = None
        self._is_closed = threading.Event()
        with ExitStack() as stack:
            stack.enter_context(dask.config.set(_SETTINGS))
            log = logging.getLogger("distributed")  # its tracebacks would bury our one message
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
            try:
                self._client = distributed.Client(
                    address, timeout=CONNECT_SECONDS, set_as_default=False
                )
                stack.callback(self._disconnect)
                self._client.wait_for_workers(1, PATIENCE_SECONDS)
                self._count_threads()
            except (OSError, ValueError, RuntimeError, TypeError) as error:
                raise InputError(
                    f"Cannot use the Dask scheduler at {address}: {str(error).rstrip('.')}. Check "
                    "that it is up and has workers; an address looks like tcp://host:8786."
                ) from error
            self._check_versions()
            self._stack = stack.pop_all()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def count(self) -> int:
        """Follows the cluster as it grows and shrinks, unless --jobs fixes it."""
        return self._jobs or max(1, self._n_threads)

    def worker_bytes(self) -> float:
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        limits = ((each["memory_limit"] or math.inf) / each["nthreads"] for each in workers)
        return min(limits, default=math.inf)

    def share(self, context: Any, most_bytes: float = math.inf) -> None:
        """As a task, which the scheduler can run again. Scattered data dies with its workers."""
        self._context = self._start(pickle.loads, pickle.dumps(context, 5))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        ours = Future[Any]()
        request = pickle.dumps((function, arguments), 5)  # or Dask would search it for futures
        self._pending[ours] = theirs = self._start(_run, self._context, request)
        theirs.add_done_callback(lambda _: self._fetch(ours))
        if self._failure:  # the watcher has ended, and would never settle this one
            raise self._failure
        return ours

    def interrupt(self) -> None:
        self._fail_all(WorkerLost("interrupted"))

    def _start(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._client.submit(function, *arguments, pure=False)
        except Exception as error:  # Dask has no one class for a closed connection
            raise self._lost("stopped answering") from error

    def _fetch(self, ours: Future[Any]) -> None:
        from distributed import KilledWorker

        try:
            result, fault = self._pending[ours].result()
            self._settle(ours, result, WorkerLost(fault) if fault else None)
        except KilledWorker:
            self._settle(ours, None, WorkerLost("each worker that it ran on died"))
        except Exception as error:
            is_lost = self._client.status != "running"
            fault = f"{type(error).__name__}: {error}"
            self._settle(ours, None, self._lost("went away") if is_lost else WorkerLost(fault))

    def _settle(self, ours: Future[Any], result: Any, error: Exception | None) -> None:
        """The first outcome counts. Dropping Dask's future frees or cancels its task."""
        if self._pending.pop(ours, None) is not None:
            ours.set_exception(error) if error else ours.set_result(result)

    def _fail_all(self, error: Exception) -> None:
        for ours in list(self._pending):
            self._settle(ours, None, error)

    def _count_threads(self) -> None:
        self._n_threads = sum(self._client.nthreads(callback_timeout=PATIENCE_SECONDS).values())

    def _watch(self) -> None:
        manned_at = time.monotonic()
        while not self._failure and not self._is_closed.wait(0.25):
            try:
                self._count_threads()
            except Exception:
                self._failure = self._lost("stopped answering")
            if self._n_threads:
                manned_at = time.monotonic()
            elif time.monotonic() > manned_at + PATIENCE_SECONDS:
                self._failure = self._lost(f"has had no workers for {PATIENCE_SECONDS:g} s")
        if self._failure:
            self._fail_all(self._failure)

    def _lost(self, what: str) -> InputError:
        return InputError(
            f"The Dask scheduler at {self._address} {what}. The finished trials are kept: run "
            "the same command with --resume, on a cluster or without --scheduler."
        )

    def _check_versions(self) -> None:
        for worker, found in self._client.run(_version, on_error="return").items():
            if found != automl_elm.__version__:
                has = f"automl-elm {found}" if isinstance(found, str) else "no automl-elm"
                raise InputError(
                    f"The Dask worker {worker} has {has}. Install {automl_elm.__version__} on "
                    "the scheduler and on every worker."
                )

    def _disconnect(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self._client.close(timeout=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed.set()
        self.interrupt()
        self._stack.close()


def _version() -> str:
    return automl_elm.__version__


def _run(context: Any, request: bytes) -> tuple[Any, str]:
    with every_core(wanted=False):  # one BLAS thread, as in a local worker
        return answer(context, *pickle.loads(request))

"""Runs the recorder in a process of its own.

In a thread, MLflow's imports and its work on every trial would hold the interpreter lock
against the search. A process also outlives a killed search, and can end its run.
"""

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any, Protocol

from automl_elm.errors import InputError
from automl_elm.tracking import database
from automl_elm.tracking.location import Store
from automl_elm.tracking.recorder import Recorder

# MLflow imports these if it finds them. Its client needs none, as mlflow-skinny shows.
_UNNEEDED = ("numpy", "pandas", "polars", "pyarrow", "scipy")


class Performer(Protocol):
    def perform(self, step: str, arguments: Mapping[str, Any]) -> Any: ...

    def abandon(self) -> None: ...


class Helper:
    """A `Recorder` at the far end of two pipes. If its process dies, a new one takes over."""

    def __init__(self) -> None:
        self._start()

    def perform(self, step: str, arguments: Mapping[str, Any]) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            _send(self._process.stdin, (step, arguments))
            answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.abandon()
            self._start()
            raise ConnectionError("the process that writes to it has died") from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def abandon(self) -> None:
        """Let the process end. It marks a search that is still open as killed."""
        assert self._process.stdin
        with suppress(OSError), self._process:  # waits for its end
            self._process.stdin.close()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the search, which then has more to record
        )


_spare: list[Helper] = []


def warm_up() -> None:
    """Start the process now, while the caller imports and reads."""
    if not _spare and "mlflow" not in sys.modules:
        _spare.append(Helper())


def new_recorder() -> Performer:
    """The process from `warm_up`. Without one, a process is worth its start only to load MLflow."""
    if _spare:
        return _spare.pop()
    return Recorder() if "mlflow" in sys.modules or Store.current().database else Helper()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _load_recorder() -> Performer:
    store = Store.current()
    if store.database or store.is_server:  # the plug-ins of other stores may need anything
        sys.modules.update(dict.fromkeys(_UNNEEDED))  # type: ignore[arg-type]
    gc.disable()  # a fifth of the import time goes into collections that free nothing
    if not store.database:
        import automl_elm.tracking.client_writer  # noqa: F401
    elif not store.database.exists():
        with suppress(Exception):  # opening the store will say what is wrong
            database.empty_database()
    gc.freeze()
    gc.enable()
    return Recorder()


def _serve() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # we end when the search does
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the pipe
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    loaded = threading.Event()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        if not loaded.is_set():
            os._exit(0)  # touch nothing that a resumed search may be about to open
        requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    try:
        recorder = _load_recorder()
    except Exception:
        _send(answers, RuntimeError(f"MLflow does not load:\n{traceback.format_exc()}"))
        os._exit(1)
    loaded.set()
    with suppress(BrokenPipeError):
        for request in iter(requests.get, None):
            try:
                answer = recorder.perform(*request)
            except (InputError, ConnectionError) as error:
                answer = error
            _send(answers, answer)
    recorder.abandon()
    os._exit(0)


if __name__ == "__main__":
    _serve()

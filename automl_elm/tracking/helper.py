"""The background process in which MLflow's client runs.

In a thread, MLflow's imports and its work on every trial would hold the interpreter lock against
the search. A process also has settings of its own, and can end the run of a killed search.
"""

import gc
import os
import pickle
import pkgutil
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from automl_elm.errors import InputError
from automl_elm.tracking.location import Store, cause

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
}
_DEFAULTS = QUIET | {
    # MLflow would wait four minutes for a server that is down. It would also repeat a request
    # that may have arrived, and so create a run twice.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "5",
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",  # the file may be moved between two calls
}
# MLflow imports these if it finds them, which doubles its start. Its client needs none.
_UNNEEDED = ("numpy", "pandas", "polars", "pyarrow", "scipy")
DIED = "the process that runs MLflow's client has died"
_IDLE_SECONDS = 10.0  # for which a process is kept, so that the next call need not import MLflow


class Helper:
    """One process. If it dies, the next call starts another."""

    def __init__(self) -> None:
        self._process = _start()

    def call(self, function: str, *arguments: Any) -> Any:
        """Run `module:name` with the caller's folder and environment.

        Raises InputError if the store refuses, and ConnectionError if it may work later.
        """
        if self._process.poll() is not None:
            self.end()
            self._process = _start()
        assert self._process.stdin and self._process.stdout
        request = function, arguments, Path.cwd(), dict(os.environ)
        try:
            _send(self._process.stdin, request)
            answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.end()
            raise ConnectionError(DIED) from error
        except BaseException:  # the next call would get this one's answer
            self.end()
            raise
        if isinstance(answer, Exception):
            raise answer
        return answer

    def cpu_seconds(self) -> float:
        import psutil

        with suppress(psutil.Error):
            return sum(psutil.Process(self._process.pid).cpu_times()[:2])
        return 0.0

    def end(self) -> None:
        """The process marks a run that is still open as killed."""
        assert self._process.stdin
        with suppress(OSError), self._process:  # waits for its end
            if not self._process.stdin.closed:
                _send(self._process.stdin, None)  # a forked child may hold the pipe open


_idle: dict[Helper, threading.Timer | None] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # two callers would mix up their answers


def warm_up() -> None:
    """Start the process now, while the caller imports and reads."""
    if not _idle:
        _idle[Helper()] = None


@contextmanager
def borrowed() -> Iterator[Helper]:
    """A process for this caller alone."""
    try:
        helper, timer = _idle.popitem()
    except KeyError:
        helper, timer = Helper(), None
    if timer:
        timer.cancel()
    try:
        yield helper
    finally:
        _idle[helper] = timer = threading.Timer(_IDLE_SECONDS, _retire, [helper])
        timer.daemon = True
        timer.start()


def ask(function: str, *arguments: Any) -> Any:
    """One call, whose function takes the current store before the arguments."""
    if not find_spec("mlflow"):  # a server's environment may be slim
        raise InputError("The registry needs MLflow's client. Run: pip install mlflow-skinny")
    store = Store.current()
    with borrowed() as helper:
        try:
            return helper.call(function, store, *arguments)
        except ConnectionError as error:
            raise store.unusable(str(error)) from error


def _retire(helper: Helper) -> None:
    if _idle.pop(helper, None):
        helper.end()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as helper; helper.serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=_DEFAULTS | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for the search, which then has more to record
    )


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


# The rest runs in the process.

at_exit: list[Callable[[], None]] = []
"""What must be done if the caller goes away. With nothing here, the process ends at once."""


def serve() -> None:
    for ending in signal.SIGINT, signal.SIGTERM:  # we end when the caller does
        signal.signal(ending, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the pipe
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while request := pickle.load(sys.stdin.buffer):
                requests.put(request)
        if not at_exit:
            os._exit(0)  # touch nothing that a resumed search may be about to open
        requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    _import_mlflow()
    os.chdir(sys.prefix)  # the caller's folder may be moved or deleted
    with suppress(OSError):
        for request in iter(requests.get, None):
            _send(answers, _answer(*request))
            if not gc.isenabled():
                gc.freeze()
                gc.enable()
    for function in at_exit[:]:
        with suppress(Exception):
            function()
    os._exit(0)


def _import_mlflow() -> None:
    store = Store.current()
    if all(each.is_sql or each.is_server for each in (store, store.registry)):  # no plug-in's
        sys.modules.update(dict.fromkeys(_UNNEEDED))  # type: ignore[arg-type]
    gc.disable()  # until the first answer: a fifth of the start would go into idle collections
    with suppress(Exception):  # the first call will say what is wrong
        import automl_elm.tracking.client  # noqa: F401


def _answer(function: str, arguments: tuple[Any, ...], folder: Path, env: dict[str, str]) -> Any:
    if os.environ != (wanted := _DEFAULTS | env):
        os.environ.clear()
        os.environ.update(wanted)
    try:
        with chdir(folder):
            return pkgutil.resolve_name(function)(*arguments)
    except InputError as error:
        return error
    except Exception as error:
        return ConnectionError(cause(error))

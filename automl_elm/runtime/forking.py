"""Reading tables after a fork, as under gunicorn, Celery or `multiprocessing`.

Polars starts its threads once. A forked child has none of them, and waits for them for ever. So
such a child hands its tables to a fresh interpreter, which it keeps for the next call.
"""

import functools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from automl_elm.errors import Notify

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC
_inherited_polars = False
_idle_workers: list[Connection] = []


def call_fork_safely[Result](
    function: Callable[..., Result], notify: Notify, *arguments: Any
) -> Result:
    """`function(notify, *arguments)`. All but `notify` must be picklable."""
    if not _inherited_polars:
        return function(notify, *arguments)
    try:
        worker = _idle_workers.pop()  # so no other thread, and no later call, gets our reply
    except IndexError:
        worker = _start_worker()
    worker.send((Path.cwd(), pickle.dumps(function), arguments))
    result, notices = worker.recv()
    _idle_workers.append(worker)
    for notice in notices:
        notify(notice)
    if isinstance(result, Exception):
        raise result
    return result


def _start_worker() -> Connection:
    """Not by `multiprocessing`, which runs the main script again and refuses a pool's workers."""
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # Ctrl-C is for the caller; the worker ends with the pipe
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return ours


def _work(pipe: Connection) -> None:
    unpickle = functools.lru_cache(4)(pickle.loads)  # a model's method would open a session
    while True:
        folder, function, arguments = pipe.recv()
        notices: list[str] = []
        try:
            os.chdir(folder)
            result = unpickle(function)(notices.append, *arguments)
        except Exception as error:
            result = error
        pipe.send((result, notices))


def _note_fork() -> None:
    global _inherited_polars
    _inherited_polars = "polars" in sys.modules
    _idle_workers.clear()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_note_fork)
with suppress(OSError):  # the fork may have come before this import, which only Linux can tell
    _flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    if _flags & _FORKED_WITHOUT_EXEC:
        _note_fork()

if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _work(Connection(int(sys.argv[1])))

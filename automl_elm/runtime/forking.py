"""Reading tables after a fork, as under gunicorn, Celery or `multiprocessing`.

Polars starts its threads once. A forked child has none of them, and waits for them for ever. So
such a child hands its tables to a fresh interpreter, which it keeps for the next call.
"""

import os
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from automl_elm.errors import Notify

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_inherited_polars = False
_idle_workers: weakref.WeakKeyDictionary[object, list[Connection]] = weakref.WeakKeyDictionary()


def call_fork_safely[Result](
    method: Callable[..., Result], notify: Notify, *arguments: Any
) -> Result:
    """`method(notify, *arguments)`, for a bound method whose object can be pickled."""
    if not _inherited_polars:
        return method(notify, *arguments)
    owner = method.__self__  # type: ignore[attr-defined]
    idle = _idle_workers.setdefault(owner, [])
    try:
        worker = idle.pop()  # so no other thread, and no call after an interrupt, gets our reply
    except IndexError:
        worker = _start_worker(owner)
    worker.send((Path.cwd(), method.__name__, arguments))
    result, notices = worker.recv()
    idle.append(worker)
    for notice in notices:
        notify(notice)
    if isinstance(result, Exception):
        raise result
    return result


def _start_worker(owner: object) -> Connection:
    """Not by `multiprocessing`, which runs the main script again and refuses a pool's workers."""
    import subprocess
    import threading
    from multiprocessing import Pipe

    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # Ctrl-C is for the caller; the worker ends with the pipe
        )
    threading.Thread(target=process.wait, daemon=True).start()
    ours.send(owner)
    return ours


def _work(pipe: Connection) -> None:
    owner = pipe.recv()
    while True:
        folder, name, arguments = pipe.recv()
        notices: list[str] = []
        try:
            os.chdir(folder)
            result = getattr(owner, name)(notices.append, *arguments)
        except Exception as error:
            result = error
        pipe.send((result, notices))


def _note_fork() -> None:
    global _inherited_polars
    _inherited_polars = "polars" in sys.modules
    _idle_workers.clear()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_note_fork)

if __name__ == "__main__":
    import multiprocessing.connection

    with suppress(EOFError, ConnectionError):
        _work(multiprocessing.connection.Connection(int(sys.argv[1])))

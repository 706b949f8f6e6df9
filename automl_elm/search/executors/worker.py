"""The program of a worker process: answer the coordinator's calls until it goes away."""

import contextlib
import math
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil

import automl_elm.search.objective  # noqa: F401  (loaded while the coordinator reads the table)


def answer(context: Any, function: Callable[..., Any], arguments: Any) -> tuple[Any, str]:
    """The result, or what went wrong. A cluster's workers run this too."""
    try:
        with np.errstate(all="ignore"):  # a trial's scores are checked to be finite instead
            return function(context, *arguments), ""
    except Exception as error:
        return None, f"{type(error).__name__}: {error}"


def _limit_memory(most_bytes: float) -> None:
    """An array that would take the process past `most_bytes` raises MemoryError instead."""
    if sys.platform != "linux":  # elsewhere the limit does not cover mapped memory
        return
    import resource

    ceiling = soft = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if most_bytes < math.inf:
        held = psutil.Process().memory_info()
        soft = int(held.data + max(0, most_bytes - held.rss))
        soft = soft if ceiling == resource.RLIM_INFINITY else min(soft, ceiling)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, ceiling))


def _end_with(coordinator: int) -> None:
    """After `kill -9`, a busy worker would compute on beside the resumed search."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(coordinator)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    os._exit(0)


def serve() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # sent to a whole service, it is no trial's fault
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's print must not join an answer
    context = None
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            shared, most_bytes, function, arguments = pickle.load(sys.stdin.buffer)
            context = context if shared is None else shared
            _limit_memory(most_bytes)
            result = answer(context, function, arguments)
            _limit_memory(math.inf)
            pickle.dump(result, answers, 5)
            answers.flush()
            del arguments, result
    os._exit(0)


if __name__ == "__main__":
    serve()

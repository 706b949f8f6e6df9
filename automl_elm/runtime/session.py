"""The one place that starts ONNX Runtime."""

import os
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime

from automl_elm.resources import available_cores

_MOST_CHUNKS_AT_ONCE = 4  # each holds its own intermediate arrays
_MANY_INPUTS = 500
_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


class Session(onnxruntime.InferenceSession):
    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        """The plain call checks names in time quadratic in the inputs, and binding does not.

        Strings cannot be bound.
        """
        if len(input_feed) < _MANY_INPUTS or any(v.dtype == object for v in input_feed.values()):
            return super().run(output_names, input_feed, run_options)
        binding = self.io_binding()
        for name, values in input_feed.items():
            binding.bind_cpu_input(name, np.ascontiguousarray(values))
        for name in output_names or [output.name for output in self.get_outputs()]:
            binding.bind_output(name)
        self.run_with_iobinding(binding, run_options)
        # `copy_outputs_to_cpu` crashes on strings.
        return [value.numpy() for value in binding.get_outputs()]


def open_session(content: bytes, threads: int = 0) -> Session:
    """`threads` of 0 means one for each core that this process may use."""
    options = onnxruntime.SessionOptions()
    # Left to itself, ONNX Runtime pins a thread to each core of the host.
    options.intra_op_num_threads = threads or available_cores()
    options.log_severity_level = 4  # errors are raised; they need not be printed too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = Session(content, options, providers=["CPUExecutionProvider"])
    _sessions.add(session)
    return session


def over_chunks[Result](
    run: Callable[[slice], Result], n_rows: int, size: int, threads: int = 0
) -> Iterator[Result]:
    """The result for each chunk of rows, in order.

    Several chunks run at once, since most of the encoding's operators use only one thread.
    """
    chunks = (slice(start, start + size) for start in range(0, n_rows, size))
    with ThreadPoolExecutor(min(threads or available_cores(), _MOST_CHUNKS_AT_ONCE)) as pool:
        yield from pool.map(run, chunks)


def _never_free_sessions() -> None:
    """A session works after a fork, but freeing it waits for threads that the child lacks."""
    import ctypes

    for session in _sessions:  # a list of them would itself be freed at exit
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_never_free_sessions)

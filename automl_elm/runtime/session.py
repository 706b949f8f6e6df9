"""The one place that starts ONNX Runtime."""

import ctypes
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
    """ONNX Runtime checks the names of a call in time quadratic in the inputs: 50 ms for 5,000.

    So very many inputs are bound to a buffer, which serves again for as many rows. Strings
    cannot be bound.
    """

    def __init__(self, content: bytes, options: onnxruntime.SessionOptions) -> None:
        super().__init__(content, options, providers=["CPUExecutionProvider"])
        self._input_names = [each.name for each in self.get_inputs()]
        are_numbers = all(each.type == "tensor(double)" for each in self.get_inputs())
        self._binds = are_numbers and len(self._input_names) >= _MANY_INPUTS
        self._spare: dict[int, tuple[np.ndarray, Any]] = {}  # by rows; taken out while in use

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        if not self._binds:
            return super().run(output_names, input_feed, run_options)
        columns = [input_feed[name] for name in self._input_names]
        n_rows = len(columns[0])
        spare = self._spare.pop(n_rows, None)
        buffer, binding = spare or self._bind(n_rows)
        buffer[:] = columns
        binding.clear_binding_outputs()
        for name in output_names or [output.name for output in self.get_outputs()]:
            binding.bind_output(name)
        self.run_with_iobinding(binding, run_options)
        # `copy_outputs_to_cpu` crashes on strings.
        results = [value.numpy().copy() for value in binding.get_outputs()]
        self._spare = {n_rows: (buffer, binding)}
        return results

    def _bind(self, n_rows: int) -> tuple[np.ndarray, Any]:
        buffer, binding = np.empty((len(self._input_names), n_rows)), self.io_binding()
        for name, cells in zip(self._input_names, buffer, strict=True):
            # `bind_cpu_input` would search all inputs for each name.
            binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(cells))
        return buffer, binding


def open_session(content: bytes, threads: int = 0) -> Session:
    """`threads` of 0 means one for each core that this process may use."""
    options = onnxruntime.SessionOptions()
    # Left to itself, ONNX Runtime pins a thread to each core of the host.
    options.intra_op_num_threads = threads or available_cores()
    options.log_severity_level = 4  # errors are raised; they need not be printed too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = Session(content, options)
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
    for session in _sessions:  # a list of them would itself be freed at exit
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_never_free_sessions)

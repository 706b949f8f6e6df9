"""The one place that starts ONNX Runtime."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import onnxruntime

_MOST_CHUNKS_AT_ONCE = 4  # each holds its own intermediate arrays


class _Session(onnxruntime.InferenceSession):
    def _validate_input(self, feed_input_names: list[str]) -> None:
        """Skipped: it takes time quadratic in the columns, and the run checks its inputs too."""


def open_session(content: bytes, threads: int = 0) -> onnxruntime.InferenceSession:
    """`threads` of 0 means one for each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised; they need not be printed too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return _Session(content, options, providers=["CPUExecutionProvider"])


def over_chunks[Result](
    run: Callable[[slice], Result], n_rows: int, size: int, threads: int = 0
) -> Iterator[Result]:
    """The result for each chunk of rows, in order.

    Several chunks run at once, since most of the encoding's operators use only one thread.
    """
    chunks = (slice(start, start + size) for start in range(0, n_rows, size))
    with ThreadPoolExecutor(min(threads or os.cpu_count() or 1, _MOST_CHUNKS_AT_ONCE)) as pool:
        yield from pool.map(run, chunks)

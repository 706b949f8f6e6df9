"""A thread for each core, each with one BLAS thread. Outside `every_core`, work stays serial.

That is faster than BLAS's own threads: elementwise passes run in parallel too, and the separate
pools of numpy and scipy do not fight.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

from automl_elm.resources import available_cores

_n_threads = ContextVar("n_threads", default=1)  # a new thread starts at 1, so nothing nests


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def every_core(wanted: bool = True) -> Iterator[None]:
    """Take over as many threads as both BLAS and this process are allowed."""
    allowed = min((library["num_threads"] for library in _blas().info()), default=1)
    token = _n_threads.set(min(allowed, available_cores()) if wanted and allowed > 1 else 1)
    try:
        # With nothing to take, nothing is restored: another thread may hand back BLAS's own count.
        with _blas().limit(limits=1) if allowed > 1 else nullcontext():
            yield
    finally:
        _n_threads.reset(token)


def blas_threads(size: int) -> AbstractContextManager[Any]:
    """Hand the threads back to BLAS to factor a matrix, if it has rows enough to gain by them."""
    gains = _n_threads.get() > 1 and size >= 1400
    return _blas().limit(limits=_n_threads.get()) if gains else nullcontext()


def shares(n: int, least: int, most: int | None = None) -> list[slice]:
    """Equal slices of n rows, each of `least` to `most` rows, that the threads can share."""
    count = max(1, min(_n_threads.get(), n // least))
    count *= n // (count * most) + 1 if most else 1
    return [slice(n * at // count, n * (at + 1) // count) for at in range(count)]


def spread[Item, Out](function: Callable[[Item], Out], items: Sequence[Item]) -> Iterator[Out]:
    """Like `map`. Results keep their order, so that their sums repeat exactly."""
    if min(_n_threads.get(), len(items)) < 2:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(_n_threads.get()) as pool:
            yield from pool.map(function, items)

"""A thread for each core, each with one BLAS thread. Outside `every_core`, work stays serial.

That is faster than BLAS's own threads: elementwise passes run in parallel too, and the separate
pools of numpy and scipy do not fight.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from threading import Event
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


@contextmanager
def blas_threads(size: int) -> Iterator[None]:
    """Hand the threads back to BLAS to factor a matrix, if it has rows enough to gain by them."""
    if _n_threads.get() == 1 or size < 1400:
        yield
    else:
        with _blas().limit(limits=_n_threads.get()):
            yield


def shares(n: int, least: int, most: int | None = None) -> list[slice]:
    """Equal slices of n rows, each of `least` to `most` rows, that the threads can share."""
    count = max(1, min(_n_threads.get(), n // least))
    count *= n // (count * most) + 1 if most else 1
    return [slice(n * at // count, n * (at + 1) // count) for at in range(count)]


def spread[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if min(_n_threads.get(), len(items)) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(_n_threads.get()) as pool:
        return list(pool.map(function, items))


def spread_in_turn[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], use: Callable[[Result], None]
) -> None:
    """Each thread waits for its turn to `use` its result, so that sums repeat exactly."""
    used = [Event() for _ in items]

    def work(at: int) -> None:
        try:
            result = function(items[at])
            if at:
                used[at - 1].wait()
            use(result)
        finally:
            used[at].set()

    spread(work, range(len(items)))

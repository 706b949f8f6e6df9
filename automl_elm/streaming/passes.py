"""One pass over all rows: chunks go out to the workers, and their sums come back in order."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass

from automl_elm.search.executors.processes import Pool, WorkerLost
from automl_elm.streaming.chunks import Part, PassSums, sum_chunk
from automl_elm.streaming.newton import Derivatives
from automl_elm.streaming.planning import PassCost
from automl_elm.streaming.spool import Spool

_ROWS_PER_NODE = 100  # so many make a Gram matrix right to about a tenth
_MARGIN = 0.85  # of the time that is left


class Pace:
    """Chooses the share of each chunk's rows for the Gram matrix, so that the pass ends on time.

    Without a clock the choice rests on predicted costs alone, and so is repeatable.
    """

    def __init__(
        self, cost: PassCost, widths: list[int], seconds: float, has_clock: bool, is_exact: bool
    ) -> None:
        self._n_rows = self._rows_left = cost.n_rows
        self._gradient, self._gram = cost.gradient(widths), cost.gram(widths)  # for all rows
        self._least = 1.0 if is_exact else min(1.0, _ROWS_PER_NODE * max(widths) / cost.n_rows)
        self._seconds, self._has_clock, self._started = seconds, has_clock, time.perf_counter()

    def share(self, n_workers: int) -> float:
        left = self._seconds - (time.perf_counter() - self._started) * self._has_clock
        affordable = _MARGIN * left * n_workers * self._n_rows / max(1, self._rows_left)
        return min(1.0, max(self._least, (affordable - self._gradient) / self._gram))

    def shortest(self, n_workers: int) -> float:
        """The seconds of a whole pass with the least share."""
        return (self._gradient + self._least * self._gram) / n_workers / _MARGIN

    def observe(self, n_rows: int, share: float, sums: PassSums) -> None:
        if self._has_clock and n_rows:
            self._rows_left -= n_rows
            gram = sum(slopes.gram_seconds for slopes in sums.free + sums.held)
            scale = self._n_rows / n_rows
            self._gradient += ((sums.seconds - gram) * scale - self._gradient) / 4
            self._gram += (gram * scale / share - self._gram) / 4


@dataclass(frozen=True)
class _Sent:
    n_rows: int
    pickled: list[bytes]
    share: float
    future: Future[PassSums]


def sum_all(
    spool: Spool, parts: list[Part], workers: Pool, pace: Pace, must_end: Callable[[], bool]
) -> tuple[PassSums, bool]:
    """The sums so far, and whether they hold every chunk. Raises WorkerLost if one fails twice."""
    free, held = ([Derivatives.empty(part.output) for part in parts] for _ in range(2))
    total = PassSums(free, held)
    chunks, sent, retried = spool.chunks(), deque[_Sent](), None

    def send(n_rows: int, pickled: list[bytes], share: float) -> _Sent:
        return _Sent(n_rows, pickled, share, workers.submit(sum_chunk, parts, pickled, share))

    while not must_end():
        # One more than there are workers, so that none waits for the disk.
        while len(sent) <= workers.count and (chunk := next(chunks, None)):
            sent.append(send(*chunk, pace.share(workers.count)))
        if not sent:
            return total, True
        if not wait([sent[0].future], 0.05).done:
            continue
        oldest = sent.popleft()
        try:
            sums = oldest.future.result()
        except WorkerLost:
            if oldest is retried:
                workers.interrupt()
                raise
            sent.appendleft(retried := send(oldest.n_rows, oldest.pickled, oldest.share))
            continue
        total.add(sums)
        pace.observe(oldest.n_rows, oldest.share, sums)
    workers.interrupt()
    return total, False

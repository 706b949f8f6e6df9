"""A search's progress on stderr: a live bar on a terminal, and a line at each gain elsewhere."""

import sys
import time
from typing import TYPE_CHECKING, Self

from automl_elm.cli.output import notify, number
from automl_elm.tuning.observer import Observer

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 2.0  # between two lines in a log


class ProgressDisplay(Observer):
    def __init__(self, started: float) -> None:
        self._started, self._printed_at, self._printed = started, 0.0, ""
        self._bar: Progress | None = None

    def notify(self, text: str) -> None:
        if self._bar:
            self._bar.stop()
        notify(text)
        if self._bar:
            self._bar.start()

    def begin(self, lines: list[str], seconds: float | None, n_trials: int | None) -> None:
        self._seconds, self._n_trials = seconds, n_trials
        for line in lines:
            notify(line)
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TimeElapsedColumn

            columns = BarColumn(), TimeElapsedColumn(), "{task.description}"
            self._bar = Progress(
                *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
            )
            self._task = self._bar.add_task("searching", total=1)
            self._bar.start()

    def advance(self, n_trials: int, metric: str, best_score: float | None) -> None:
        elapsed = time.perf_counter() - self._started
        best = "" if best_score is None else f", best {metric} {number(best_score)}"
        status = f"trial {n_trials}{best}"
        if self._bar:
            by_time = elapsed / self._seconds if self._seconds else 0
            done = max(by_time, n_trials / self._n_trials if self._n_trials else 0)
            self._bar.update(self._task, completed=done, description=status)
        elif best != self._printed and (
            not self._printed or elapsed > self._printed_at + _QUIET_SECONDS
        ):
            self._printed_at, self._printed = elapsed, best
            notify(f"{elapsed:5.1f} s  {status}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

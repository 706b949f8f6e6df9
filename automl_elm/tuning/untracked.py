"""Stands in for the tracker in a search that leaves no records."""

from typing import Self


class Untracked:
    run_id = ""
    stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None: ...

    def check(self) -> None: ...

    def backlog_seconds(self) -> float:
        return 0.0

    def log_trial(self, *_: object) -> None: ...

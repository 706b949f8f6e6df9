"""The model that answers now, and the thread that keeps it in step with the registry."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.runtime.model import Model
from automl_elm.table.records import feeds_from_columns

_RETRY_SECONDS = 30.0  # between attempts at a version that failed to load


@dataclass(frozen=True)
class Served:
    """A request holds one of these from start to end, so a swap cannot reach into it."""

    model: Model
    name: str
    version: str

    def __post_init__(self) -> None:
        """Scores a blank row, so that a graph that loads but cannot run never takes traffic."""
        schema = self.model.info.schema
        blank = feeds_from_columns(schema, {column.name: [None] for column in schema.columns})
        try:
            outputs = self.model.columns(self.model.run(blank))
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(f"{self} cannot score a row. Export or copy it again.") from error
        if not all(np.isfinite(v).all() for v in outputs.values() if v.dtype != object):
            raise InputError(f"{self} answers with NaN or infinity. Export or copy it again.")

    @classmethod
    def of_file(cls, path: Path) -> Served:
        model = Model(path, threads=1)
        name = path.stem.encode(errors="replace").decode()
        return cls(model, name, f"sha256:{hashlib.sha256(model.content).hexdigest()[:12]}")

    def __str__(self) -> str:
        return f"{self.name} version {self.version}"


class Live:
    """A model that never changes."""

    def __init__(self, current: Served) -> None:
        self.current = current
        self.problem: str | None = None  # why `current` may not be what the alias names
        self.failures = 0

    def follow(self, stop: threading.Event) -> None:
        """Keep `current` up to date until `stop` is set."""


class Follower(Live):
    """`resolve` gives the name and version that an alias points at; `fetch` gives their file."""

    def __init__(
        self,
        resolve: Callable[[], tuple[str, int]],
        fetch: Callable[[str, int], bytes],
        poll_seconds: float,
        notify: Notify,
    ) -> None:
        self._resolve, self._fetch, self._notify = resolve, fetch, notify
        self._poll_seconds = poll_seconds
        self._failed: tuple[int, float, str] | None = None  # version, when, why
        super().__init__(self._load(*resolve()))

    def follow(self, stop: threading.Event) -> None:
        while not stop.wait(self._poll_seconds):
            self.poll()

    def poll(self) -> None:
        try:
            name, version = self._resolve()
            if str(version) != self.current.version:
                self.current = self._load(name, version)
                self._notify(f"Now serving {self.current}.")
            elif self.problem:
                self._notify(f"In step with the registry again, at {self.current}.")
            self.problem = None
        except Exception as error:  # whatever the registry does, the running model stays
            self.failures += 1
            if str(error) != self.problem:
                self._notify(f"Still serving {self.current}. {error}")
            self.problem = str(error) or repr(error)

    def _load(self, name: str, version: int) -> Served:
        if self._failed:
            failed, when, why = self._failed
            if failed == version and time.monotonic() < when + _RETRY_SECONDS:
                raise InputError(why)
        content = self._fetch(name, version)
        try:
            return Served(Model(content, threads=1), name, str(version))
        except InputError as error:
            why = f"Version {version} of {name} does not load: {error}"
            self._failed = version, time.monotonic(), why
            raise InputError(why) from error

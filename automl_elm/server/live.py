"""The model that answers now, and how it keeps in step with the registry."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from prometheus_client import Counter

from automl_elm.errors import InputError, Notify
from automl_elm.registry.loading import Version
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
        self.failures = Counter(
            "automl_elm_poll_failures", "Looks at the registry that failed.", registry=None
        )


class Follower(Live):
    """The version that `resolve` gives, such as the one that an alias points at."""

    def __init__(self, resolve: Callable[[], Version], notify: Notify) -> None:
        self._resolve, self._notify = resolve, notify
        self._failed: tuple[Version | None, float, str] = None, 0, ""  # which, when and why
        self._version = resolve()
        super().__init__(self._load(self._version))

    def follow(self, poll_seconds: float) -> None:
        while True:
            time.sleep(poll_seconds)
            self.poll()

    def poll(self) -> None:
        try:
            if (version := self._resolve()) != self._version:
                self.current, self._version = self._load(version), version
                self._notify(f"Now serving {self.current}.")
            elif self.problem:
                self._notify(f"In step with the registry again, at {self.current}.")
            self.problem = None
        except Exception as error:  # whatever the registry does, the running model stays
            self.failures.inc()
            if str(error) != self.problem:
                self._notify(f"Still serving {self.current}. {error}")
            self.problem = str(error) or repr(error)

    def _load(self, version: Version) -> Served:
        failed, since, why = self._failed
        if failed == version and time.monotonic() < since + _RETRY_SECONDS:
            raise InputError(why)
        content = version.content()
        try:
            return Served(Model(content, threads=1), version.name, str(version.version))
        except InputError as error:
            why = f"Version {version.version} of {version.name} does not load: {error}"
            self._failed = version, time.monotonic(), why
            raise InputError(why) from error

"""What the recorder needs of a store. Two classes provide it, and must leave the same records."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from automl_elm.files import replacing

Texts = Mapping[str, str]
Files = Mapping[str, bytes]
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}


class Point(NamedTuple):
    """A metric's value. It is finite."""

    key: str
    value: float
    timestamp: int
    step: int


class KnownRun(NamedTuple):
    id: str
    status: str
    params: Texts
    tags: Texts


class LoggedModel(NamedTuple):
    id: str
    location: str


class Writer(Protocol):
    """Writes into one experiment, which it creates if need be."""

    def step(self) -> AbstractContextManager[object]:
        """Surrounds the other calls. Raises InputError if the store refuses one for good."""

    def release(self) -> None: ...

    def runs_tagged(self, key: str, value: str) -> list[KnownRun]: ...

    def create_run(self, name: str, started: int, tags: Texts) -> str: ...

    def log(self, run_id: str, params: Texts, tags: Texts, points: Sequence[Point]) -> None: ...

    def set_status(self, run_id: str, status: str, ended: int | None) -> None: ...

    def log_files(self, run_id: str, files: Files) -> None: ...

    def log_model(
        self, run_id: str, files_of: Callable[[str], Files], params: Texts, points: Sequence[Point]
    ) -> LoggedModel:
        """`files_of` is given the new model's id."""

    def versions_by_tag(self, name: str, run_id: str, key: str) -> dict[str, int]:
        """The versions of `name` that the run made, by the value of one of their tags."""

    def create_version(self, name: str, run_id: str, model: LoggedModel, tags: Texts) -> int: ...

    def aliases(self, name: str) -> dict[str, int]: ...

    def set_alias(self, name: str, alias: str, version: int) -> None: ...


def write_files(folder: Path, files: Files) -> None:
    """A file that is there already stays whole if the disk is full."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            stream.write(content)


def now() -> int:
    """In MLflow's unit, the millisecond."""
    return time.time_ns() // 10**6

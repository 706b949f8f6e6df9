"""A search's side of MLflow. Only `run_id`, `register` and the end ever wait for the store."""

import getpass
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from automl_elm.errors import InputError, Notify
from automl_elm.tracking import unsent
from automl_elm.tracking.courier import Courier, Task
from automl_elm.tracking.location import Store
from automl_elm.tracking.steps import finite, trial_step
from automl_elm.tracking.writer import now

if TYPE_CHECKING:
    from automl_elm.search.record import TrialRecord


class Tracker:
    """One parent run with a child for each trial. The same `search_id` continues the same run."""

    def __init__(
        self,
        experiment: str,
        run_name: str,
        params: Mapping[str, object],
        tags: Mapping[str, object],
        notify: Notify,
        search_id: str,
    ) -> None:
        self.stopped = False  # set by a caller that catches Ctrl-C: the run then ends as KILLED
        self._store = Store.current()
        self._notify = notify
        self._is_patient = True
        self._search = {
            "search_id": quote(search_id),  # it goes into a query
            "experiment": experiment,
            "run_name": run_name,
            "params": {key: str(value) for key, value in params.items() if value is not None},
            "run_tags": _origin() | {key: str(value) for key, value in tags.items()},
            "started": now(),
        }

    def __enter__(self) -> Self:
        self._courier = Courier(self._store, self._search, self._notify)
        threading.Thread(target=_prepare_packaging, daemon=True).start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            status = "KILLED" if self.stopped else "FINISHED"
        else:
            status = "FAILED" if issubclass(kind, Exception) else "KILLED"
        close = Task("close", {"status": status, "ended": now()})
        try:
            self._courier.deliver(close, self._is_patient)
        finally:
            if left := self._courier.dismiss():
                self._keep(left if left[-1] is close else [*left, close])
        if kind is None:
            self.check()

    @property
    def run_id(self) -> str:
        """The parent run's id. Waits until the store is open."""
        return self._courier.run_id()

    def check(self) -> None:
        """Raise if the store has turned out to be unusable. Never waits."""
        self._courier.check()

    def backlog_seconds(self) -> float:
        """About how long opening the store and the work queued so far will still take."""
        return self._courier.backlog_seconds()

    def log_trial(self, record: TrialRecord) -> None:
        """Queue a child run. A trial number that the search has logged before is skipped."""
        self._courier.send(Task("log_trial", trial_step(record)))

    def log_files(self, files: Mapping[str, bytes]) -> None:
        self._courier.send(Task("log_files", {"files": dict(files)}))

    def register(
        self,
        content: bytes,
        name: str,
        metrics: Mapping[str, float],
        tags: Mapping[str, object] | None = None,
    ) -> int | None:
        """Make an ONNX file a version of `name`. None if the store cannot take it now."""
        from automl_elm.registry.packaging import package

        arguments = package(content, tags or {}) | {"name": name, "metrics": finite(metrics)}
        version = self._courier.deliver(Task("register", arguments))
        self._is_patient = version is not None  # wait for an absent store once, not twice
        self.check()
        return version

    def _keep(self, tasks: list[Task]) -> None:
        steps = [(task.step, task.arguments) for task in tasks]
        try:
            unsent.keep(self._store, self._search, steps)
        except OSError, InputError:
            self._notify("Some MLflow records are missing. `--resume` fills them in.")
        else:
            model = "The model is not registered yet. " if "register" in dict(steps) else ""
            self._notify(
                f"{model}The records that MLflow has not taken are kept. The next search in "
                "this folder sends them, and so does `automl-elm models sync`."
            )


def _prepare_packaging() -> None:
    """Do now what would otherwise delay `register`."""
    from automl_elm.registry.packaging import runtime_code

    runtime_code()


def _origin() -> dict[str, str]:
    origin = {"mlflow.source.name": "automl-elm", "mlflow.source.type": "LOCAL"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        origin["mlflow.user"] = getpass.getuser()
    return origin

"""A search's side of MLflow: calls that queue their work, and a thread that sees it done."""

import getpass
import math
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from automl_elm.errors import InputError, Notify
from automl_elm.tracking import unsent
from automl_elm.tracking.helper import new_recorder
from automl_elm.tracking.location import Store
from automl_elm.tracking.steps import finite, trial_step

if TYPE_CHECKING:
    from automl_elm.search.record import TrialRecord

_OPENING_SECONDS = 1.0
_RETRY_SECONDS = 2.0
_PATIENCE_SECONDS = 1.0  # how long a caller waits for a store that is known to be away


@dataclass
class _Task:
    step: str
    arguments: dict[str, Any]
    done: bool = False
    answer: Any = None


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
        self._store = Store.current()
        self._notify = notify
        self.stopped = False  # set by a caller that catches Ctrl-C: the run then ends as KILLED
        self._search = {
            "search_id": quote(search_id),  # it goes into a query
            "experiment": experiment,
            "run_name": run_name,
            "params": {key: str(value) for key, value in params.items() if value is not None},
            "run_tags": _origin() | {key: str(value) for key, value in tags.items()},
            "started": _now(),
        }
        self._changed = threading.Condition()  # guards all that follows
        self._tasks: deque[_Task] = deque()
        self._run_id: str | None = None
        self._failure: BaseException | None = None
        self._is_away = self._is_awaited = self._has_left = False
        self._seconds_a_task = 0.05 if self._store.is_server else 0.015

    def __enter__(self) -> Self:
        self._entered = time.monotonic()
        self._recorder = new_recorder()
        threading.Thread(target=self._work, name="mlflow", daemon=True).start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            status = "KILLED" if self.stopped else "FINISHED"
        else:
            status = "FAILED" if issubclass(kind, Exception) else "KILLED"
        try:
            self._finish("close", {"status": status, "ended": _now()})
        finally:
            with self._changed:
                self._has_left = True
                self._changed.notify_all()
            self._recorder.abandon()
            self._keep_unsent()
        if kind is None:
            self.check()

    @property
    def run_id(self) -> str:
        """The parent run's id. Waits until the store is open."""
        with self._changed:
            self._changed.wait_for(lambda: self._run_id or self._failure)
        self.check()
        assert self._run_id
        return self._run_id

    def check(self) -> None:
        """Raise if the store has turned out to be unusable. Never waits."""
        if self._failure:
            raise self._failure

    def backlog_seconds(self) -> float:
        """About how long the work queued so far will still take."""
        if self._is_away:
            return _PATIENCE_SECONDS if self._store.is_server else 0.0
        opening = max(0.2, self._entered + _OPENING_SECONDS - time.monotonic())
        return (0.0 if self._run_id else opening) + len(self._tasks) * self._seconds_a_task

    def log_trial(self, record: "TrialRecord") -> None:
        """Queue a child run. A trial number that the search has logged before is skipped."""
        self._queue("log_trial", trial_step(record))

    def log_files(self, files: Mapping[str, bytes]) -> None:
        self._queue("log_files", {"files": dict(files)})

    def register(
        self,
        content: bytes,
        name: str,
        metrics: Mapping[str, float],
        tags: Mapping[str, object] | None = None,
    ) -> int | None:
        """Make an ONNX file a version of `name`. None if the store cannot take it now."""
        from automl_elm.tracking.packaging import package

        arguments = package(content, tags or {}) | {"name": name, "metrics": finite(metrics)}
        version = self._finish("register", arguments)
        self.check()
        return version

    def _queue(self, step: str, arguments: dict[str, Any]) -> _Task:
        task = _Task(step, arguments)
        with self._changed:
            self._tasks.append(task)
            self._changed.notify_all()
        return task

    def _finish(self, step: str, arguments: dict[str, Any]) -> Any:
        """Queue a task and wait for it, but only briefly for a store that is away."""
        task = self._queue(step, arguments)
        with self._changed:
            while not (task.done or self._failure):
                if not self._is_away:
                    self._changed.wait()
                elif not self._comes_back():
                    break
        return task.answer

    def _comes_back(self) -> bool:
        """Have the thread try again at once, and wait for the outcome."""
        self._is_awaited = True
        self._changed.notify_all()
        self._changed.wait_for(lambda: not self._is_awaited, _PATIENCE_SECONDS)
        return not self._is_away

    def _keep_unsent(self) -> None:
        if not self._tasks or not self._run_id:
            return
        steps = [(task.step, task.arguments) for task in list(self._tasks)]
        try:
            unsent.keep(self._store, self._search, steps)
        except (OSError, InputError):
            self._notify("Some MLflow records are missing. `--resume` fills them in.")
        else:
            model = "The model is not registered yet. " if "register" in dict(steps) else ""
            self._notify(
                f"{model}The records that MLflow has not taken are kept. The next search in "
                "this folder sends them, and so does `automl-elm models sync`."
            )

    # The rest runs in the thread.

    def _work(self) -> None:
        try:
            unsent.send(self._store, self._recorder, self._notify)
            run_id = self._open()
            with self._changed:
                self._run_id = run_id
                self._changed.notify_all()
            with suppress(ImportError):  # `register` will raise it
                from automl_elm.tracking.packaging import runtime_code

                runtime_code()  # now, so that `register` is quick
            while task := self._next_task():
                self._attempt(task)
        except BaseException as error:
            with self._changed:
                is_away = isinstance(error, OSError)
                self._failure = self._store.unusable(str(error)) if is_away else error
                self._changed.notify_all()

    def _open(self) -> str:
        return self._recorder.perform("open", self._search | {"uri": self._store.uri})

    def _next_task(self) -> _Task | None:
        with self._changed:
            self._changed.wait_for(lambda: self._tasks or self._has_left)
            if self._is_away:
                self._changed.wait_for(lambda: self._is_awaited or self._has_left, _RETRY_SECONDS)
            return None if self._has_left else self._tasks[0]

    def _attempt(self, task: _Task) -> None:
        started = time.monotonic()
        try:
            if self._is_away:
                self._reopen()
            task.answer = self._recorder.perform(task.step, task.arguments)
        except InputError as error:
            self._notify(f"MLflow refused a record: {error}.")
        except OSError as error:
            if isinstance(error, ChildProcessError) and not self._has_left:
                self._recorder.abandon()
                self._recorder = new_recorder()
            if not self._is_away and not self._has_left:
                self._notify(
                    f"The MLflow store {self._store} takes no records ({error}). "
                    "The search goes on, and they will be filled in."
                )
            with self._changed:
                self._is_away, self._is_awaited = True, False
                self._changed.notify_all()
            return
        with self._changed:
            if not self._is_away:
                self._seconds_a_task += (time.monotonic() - started - self._seconds_a_task) / 4
            task.done = True
            self._tasks.popleft()
            self._is_away = self._is_awaited = False
            self._changed.notify_all()

    def _reopen(self) -> None:
        """Learn what arrived before the failure, so that nothing is logged twice."""
        try:
            self._open()
        except InputError as error:
            raise ConnectionError(str(error)) from error


def _now() -> int:
    return math.floor(time.time() * 1000)


def _origin() -> dict[str, str]:
    origin = {"mlflow.source.name": "automl-elm", "mlflow.source.type": "LOCAL"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        origin["mlflow.user"] = getpass.getuser()
    return origin

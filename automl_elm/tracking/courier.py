"""A thread that gets queued records into the store, in order, and outlasts its absences."""

import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from automl_elm.errors import InputError, Notify
from automl_elm.tracking import unsent
from automl_elm.tracking.helper import new_recorder
from automl_elm.tracking.location import Store

_OPENING_SECONDS = 1.0
_RETRY_SECONDS = 2.0
_PATIENCE_SECONDS = 1.0  # how long a caller waits for a store that is known to be away


@dataclass
class Task:
    step: str  # a method of `Recorder`
    arguments: dict[str, Any]
    has_ended: bool = False
    answer: Any = None


class Courier:
    """Starts at once. `search` holds the arguments of `Recorder.open` but the URI."""

    def __init__(self, store: Store, search: dict[str, Any], notify: Notify) -> None:
        self._store, self._search, self._notify = store, search, notify
        self._recorder = new_recorder()
        self._started = time.monotonic()
        self._seconds_a_task = 0.005 if store.database else 0.05
        self._changed = threading.Condition()  # guards all that follows
        self._tasks: deque[Task] = deque()
        self._set_aside: list[Task] = []
        self._run_id = ""
        self._failure: BaseException | None = None
        self._is_away = self._is_awaited = self._is_dismissed = False
        threading.Thread(target=self._work, name="mlflow", daemon=True).start()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def run_id(self) -> str:
        with self._changed:
            self._changed.wait_for(lambda: self._run_id or self._failure)
        self.check()
        return self._run_id

    def backlog_seconds(self) -> float:
        if self._is_away:
            return _PATIENCE_SECONDS
        opening = max(0.2, self._started + _OPENING_SECONDS - time.monotonic())
        return (0.0 if self._run_id else opening) + len(self._tasks) * self._seconds_a_task

    def send(self, task: Task) -> None:
        with self._changed:
            self._tasks.append(task)
            self._changed.notify_all()

    def deliver(self, task: Task, patient: bool = True) -> Any:
        """Send, and wait for the answer. If the store is away, try once more if `patient`."""
        self.send(task)
        with self._changed:
            while not (task.has_ended or self._failure):
                if not self._is_away:
                    self._changed.wait()
                elif not (patient and self._comes_back()):
                    break
        return task.answer

    def dismiss(self) -> list[Task]:
        """End the thread. Returns what the store, once open, has not taken."""
        with self._changed:
            self._is_dismissed = True
            self._changed.notify_all()
            return [*self._set_aside, *self._tasks] if self._run_id else []

    def _comes_back(self) -> bool:
        self._is_awaited = True
        self._changed.notify_all()
        self._changed.wait_for(lambda: not self._is_awaited, _PATIENCE_SECONDS)
        return not self._is_away

    # The rest runs in the thread.

    def _work(self) -> None:
        try:
            unsent.send(self._store, self._recorder, self._notify)
            self._set(_run_id=self._open())
            while task := self._next_task():
                self._attempt(task)
        except OSError as error:
            self._set(_failure=self._store.unusable(str(error)))
        except BaseException as error:
            self._set(_failure=error)
        finally:
            self._recorder.abandon()

    def _open(self) -> str:
        return self._recorder.perform("open", self._search | {"uri": self._store.uri})

    def _next_task(self) -> Task | None:
        with self._changed:
            self._changed.wait_for(lambda: self._tasks or self._is_dismissed)
            if self._is_away:
                self._changed.wait_for(
                    lambda: self._is_awaited or self._is_dismissed, _RETRY_SECONDS
                )
            return None if self._is_dismissed else self._tasks[0]

    def _attempt(self, task: Task) -> None:
        if not self._is_away:
            started = time.monotonic()
            error = self._perform(task)
            seconds = time.monotonic() - started
            if not error:
                self._seconds_a_task += (seconds - self._seconds_a_task) / 4
                self._end(task)
                return
            if seconds > _PATIENCE_SECONDS:  # a server that hangs would hold up the caller again
                self._miss(error)
                return
        try:
            self._open()  # learns what arrived before the failure, so nothing is logged twice
        except (InputError, OSError) as refusal:
            self._miss(refusal)
            return
        self._set(_is_away=False, _is_awaited=False)
        if error := self._perform(task):  # the store is there, but perhaps not its artifacts
            if not self._set_aside:
                self._notify(f"MLflow could not take a record: {error}.")
            self._set_aside.append(task)
        self._end(task)

    def _perform(self, task: Task) -> OSError | None:
        try:
            task.answer = self._recorder.perform(task.step, task.arguments)
        except InputError as error:
            self._notify(f"MLflow refused a record: {error}.")
        except OSError as error:
            return error
        return None

    def _end(self, task: Task) -> None:
        with self._changed:
            task.has_ended = True
            self._tasks.popleft()
            self._changed.notify_all()

    def _miss(self, error: Exception) -> None:
        if not self._is_away and not self._is_dismissed:
            self._notify(
                f"The MLflow store {self._store} takes no records ({error}). "
                "The search goes on, and they will be filled in."
            )
        self._set(_is_away=True, _is_awaited=False)

    def _set(self, **state: object) -> None:
        with self._changed:
            vars(self).update(state)
            self._changed.notify_all()

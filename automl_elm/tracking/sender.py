"""A thread that sends a running search's records to MLflow in order, and outlasts its absences."""

import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from automl_elm.errors import InputError, Notify
from automl_elm.tracking.helper import Helper, borrowed
from automl_elm.tracking.outbox import BEGIN, PERFORM, Outbox
from automl_elm.tracking.steps import Step

# Of processor time, as measured. The search ends early enough to leave what is still needed.
_IMPORT_SECONDS, _OPEN_SECONDS, _CREATE_SECONDS = 1.3, 1.2, 0.9
_MOST_OPENING_SECONDS = 1.5  # the rest passes while the search runs
_RETRY_SECONDS = 2.0
_PATIENCE_SECONDS = 1.0  # how long a caller waits for a store that is known to be away


@dataclass
class _Task:
    step: Step
    has_ended: bool = False
    answer: Any = None


class Sender:
    """Starts at once, with what earlier searches left. `search` has the arguments of `Recorder`."""

    def __init__(self, outbox: Outbox, search: dict[str, Any], notify: Notify) -> None:
        self._outbox, self._search, self._notify = outbox, search, notify
        self._store = outbox.store
        self._seconds_a_task = 0.015 if self._store.database else 0.05
        self._changed = threading.Condition()  # guards all that follows
        self._tasks: deque[_Task] = deque()
        self._set_aside: list[_Task] = []
        self._opening: tuple[Helper, float] | None = None  # and its processor time when done
        self._run_id = ""
        self._failure: BaseException | None = None
        self._is_away = self._is_awaited = self._is_dismissed = False
        self._thread = threading.Thread(target=self._work, name="mlflow", daemon=True)
        self._thread.start()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    @property
    def has_opened(self) -> bool:
        return bool(self._run_id)

    def run_id(self) -> str:
        with self._changed:
            self._changed.wait_for(lambda: self._run_id or self._failure)
        self.check()
        return self._run_id

    def backlog_seconds(self) -> float:
        if self._is_away:
            return _PATIENCE_SECONDS
        seconds = 0.2 + len(self._tasks) * self._seconds_a_task  # registering takes the 0.2
        if self._opening:
            helper, when_open = self._opening
            seconds += min(max(0.3, when_open - helper.cpu_seconds()), _MOST_OPENING_SECONDS)
        return seconds

    def send(self, step: Step) -> _Task:
        with self._changed:
            self._tasks.append(task := _Task(step))
            self._changed.notify_all()
        return task

    def deliver(self, step: Step, patient: bool = True) -> Any:
        """Send, and wait for the answer. If the store is away, try once more if `patient`."""
        task = self.send(step)
        with self._changed:
            while not (task.has_ended or self._failure):
                if not self._is_away:
                    self._changed.wait()
                elif not (patient and self._comes_back()):
                    break
        return task.answer

    def dismiss(self) -> list[Step]:
        """End the thread. Returns what the store has not taken."""
        self._set(_is_dismissed=True)
        with self._changed:
            left = [task.step for task in (*self._set_aside, *self._tasks)]
        if not left:
            self._thread.join()
        return left

    def _comes_back(self) -> bool:
        self._set(_is_awaited=True)
        self._changed.wait_for(lambda: not self._is_awaited, _PATIENCE_SECONDS)
        return not self._is_away

    # The rest runs in the thread.

    def _work(self) -> None:
        try:
            with borrowed() as helper:
                self._expect_opening(helper)
                self._outbox.send(helper, self._notify)
                self._set(_run_id=self._open(helper), _opening=None)
                while task := self._next_task():
                    self._attempt(helper, task)
                if self._tasks:
                    helper.end()
        except OSError as error:
            self._set(_failure=self._store.unusable(str(error)))
        except BaseException as error:
            self._set(_failure=error)

    def _expect_opening(self, helper: Helper) -> None:
        seconds = _IMPORT_SECONDS + _OPEN_SECONDS * self._store.is_sql
        seconds = max(seconds, helper.cpu_seconds())
        if self._store.database and not self._store.database.exists():
            seconds += _CREATE_SECONDS
        self._set(_opening=(helper, seconds))

    def _open(self, helper: Helper) -> str:
        return helper.call(BEGIN, self._store, self._search, True)[0]

    def _next_task(self) -> _Task | None:
        with self._changed:
            self._changed.wait_for(lambda: self._tasks or self._is_dismissed)
            if self._is_away:
                self._changed.wait_for(
                    lambda: self._is_awaited or self._is_dismissed, _RETRY_SECONDS
                )
            return None if self._is_dismissed else self._tasks[0]

    def _attempt(self, helper: Helper, task: _Task) -> None:
        if not self._is_away:
            started = time.monotonic()
            error = self._perform(helper, task)
            seconds = time.monotonic() - started
            if not error:
                self._seconds_a_task += (seconds - self._seconds_a_task) / 8
                self._end(task)
                return
            if seconds > _PATIENCE_SECONDS:  # a server that hangs would hold up the caller again
                self._miss(error)
                return
        try:
            self._open(helper)  # learns what arrived before the failure: nothing is logged twice
        except (InputError, OSError) as refusal:
            self._miss(refusal)
            return
        self._set(_is_away=False, _is_awaited=False)
        if error := self._perform(helper, task):  # the store is there, but perhaps no artifacts
            if not self._set_aside:
                self._notify(f"MLflow could not take a record: {error}.")
            self._set_aside.append(task)
        self._end(task)

    def _perform(self, helper: Helper, task: _Task) -> OSError | None:
        try:
            task.answer = helper.call(PERFORM, *task.step)
        except InputError as error:
            self._notify(f"MLflow refused a record: {error}.")
        except OSError as error:
            return error
        return None

    def _end(self, task: _Task) -> None:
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

"""A parent run in MLflow, fed by a thread. Only `run_id`, `register` and `close` wait for it."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from automl_elm.errors import InputError, Notify
from automl_elm.tracking import tags
from automl_elm.tracking.helper import Helper, borrowed
from automl_elm.tracking.outbox import BEGIN, WRITE, Outbox
from automl_elm.tracking.packaging import package, runtime_code
from automl_elm.tracking.steps import Step, finite, now
from automl_elm.tracking.trial_log import TrialLog

# Of processor time, as measured. The search ends early enough to leave what is still needed.
_IMPORT_SECONDS, _OPEN_SECONDS, _CREATE_SECONDS = 1.3, 0.6, 1.5
_MOST_OPENING_SECONDS = 1.0  # the rest passes while the search runs
_PATIENCE_SECONDS = 1.0  # how long a caller waits for a store that is known to be down


class ParentRun:
    """Starts at once. The same search id continues the same run; the caller holds its lock."""

    def __init__(
        self, outbox: Outbox, search: dict[str, Any], log: TrialLog | None, notify: Notify
    ) -> None:
        self._outbox, self._store, self._log, self._notify = outbox, outbox.store, log, notify
        self._entry = outbox.add(search, log)
        self._steps = list(self._entry.steps)
        self._answers: dict[int, Any] = {}  # by position, for the steps that the store has taken
        self._n_tried = 0
        self._seconds_a_step = 0.015 if self._store.database else 0.05
        self._opening: tuple[Helper, float] | None = None  # and its processor time when done
        self._run_id: Future[str] = Future()
        self._is_down = self._is_closed = False
        self._requests: SimpleQueue[threading.Event | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="mlflow", daemon=True)
        self._thread.start()
        threading.Thread(target=runtime_code, daemon=True).start()  # it would delay `register`

    def run_id(self) -> str:
        return self._run_id.result()

    def check(self) -> None:
        if self._run_id.done():
            self.run_id()

    def backlog_seconds(self) -> float:
        if self._is_down:
            return 2 * _PATIENCE_SECONDS  # for `register` and for `close`
        seconds = 0.2 + (len(self._steps) - self._n_tried) * self._seconds_a_step  # 0.2 to register
        if opening := self._opening:
            helper, when_open = opening
            seconds += min(max(0.3, when_open - helper.cpu_seconds()), _MOST_OPENING_SECONDS)
        return seconds

    def send(self, step: Step) -> threading.Event:
        """The event is set when the thread has tried to send it."""
        self._steps.append(step)
        self._requests.put(tried := threading.Event())
        return tried

    def register(
        self,
        content: bytes,
        name: str,
        metrics: Mapping[str, float],
        version_tags: Mapping[str, object],
        beats_constant: bool,
    ) -> int | None:
        """Make an ONNX file a version of `name`. None if the store cannot take it now."""
        version_tags = {**version_tags, tags.BEATS_CONSTANT: bool(beats_constant)}
        arguments = package(content, version_tags) | {"name": name, "metrics": finite(metrics)}
        version = self._send_and_wait(("register", arguments))
        self.check()
        if version and not beats_constant:
            self._notify(
                f"Version {version} of {name} is no better than a constant guess, so it is "
                "registered as @challenger and not as @champion."
            )
        return version

    def close(self, error: type[BaseException] | None, was_interrupted: bool = False) -> None:
        if error is None:
            status = "KILLED" if was_interrupted else "FINISHED"
        else:
            status = "FAILED" if issubclass(error, Exception) else "KILLED"
        try:
            self._send_and_wait(("close", {"status": status, "ended": now()}))
        finally:
            self._is_closed = True
            self._requests.put(None)
            self._keep_unsent()
        if error is None:
            self.check()

    def _send_and_wait(self, step: Step) -> Any:
        tried = self.send(step)
        if not self._run_id.exception():
            while not tried.wait(_PATIENCE_SECONDS):
                if self._is_down or not self._thread.is_alive():
                    break
        return self._answers.get(len(self._steps) - 1)

    def _keep_unsent(self) -> None:
        unsent = [step for at, step in enumerate(self._steps) if at not in self._answers]
        if not self._run_id.done() or self._run_id.exception():
            if not (self._entry.steps or (self._log and self._log.trials())):
                self._entry.path.unlink(missing_ok=True)
        elif not unsent:
            self._thread.join()
            self._entry.path.unlink(missing_ok=True)
        else:
            kept = [step for step in unsent if step[0] != "close"]
            try:
                replace(self._entry, steps=(*kept, self._steps[-1])).write()
            except OSError:
                self._notify("Some MLflow records are missing. `--resume` fills them in.")
                return
            model = "The model is not registered yet. " if "register" in dict(kept) else ""
            self._notify(
                f"{model}The records that MLflow has not taken are kept. The next search in "
                "this folder sends them, and so does `automl-elm models sync`."
            )

    # The rest runs in the thread.

    def _work(self) -> None:
        with borrowed() as helper:
            seconds = _IMPORT_SECONDS + _OPEN_SECONDS * self._store.is_sql
            is_new = bool(self._store.database and not self._store.database.exists())
            self._opening = helper, max(seconds, helper.cpu_seconds()) + _CREATE_SECONDS * is_new
            try:
                self._outbox.send(helper, self._notify)
                self._run_id.set_result(self._begin(helper))
            except Exception as error:
                is_down = isinstance(error, OSError)
                self._run_id.set_exception(self._store.unusable(str(error)) if is_down else error)
                return
            self._opening = None
            for tried in iter(self._requests.get, None):
                if self._requests.empty():  # or else one attempt for each would pile up
                    self._send_waiting(helper)
                tried.set()
            if self._n_tried < len(self._steps):
                helper.end()

    def _begin(self, helper: Helper) -> str:
        return helper.call(BEGIN, self._store, self._entry.search, True)[0]

    def _send_waiting(self, helper: Helper) -> None:
        try:
            while self._n_tried < len(self._steps) and not self._is_closed:
                self._send_next(helper)
                self._n_tried += 1
        except (InputError, OSError) as error:
            if not self._is_down and not self._is_closed:
                self._notify(
                    f"The MLflow store {self._store} takes no records ({error}). "
                    "The search goes on, and they will be filled in."
                )
            self._is_down = True

    def _send_next(self, helper: Helper) -> None:
        """Raises if the store is down. A step that fails though it is up stays unsent."""
        if not self._is_down:
            started = time.monotonic()
            error = self._write(helper)
            seconds = time.monotonic() - started
            if not error:
                self._seconds_a_step += (seconds - self._seconds_a_step) / 8
                return
            if seconds > _PATIENCE_SECONDS:  # a server that hangs would hold up the caller again
                raise error
        self._begin(helper)  # learns what arrived before the failure: nothing is logged twice
        self._is_down = False
        if (error := self._write(helper)) and len(self._answers) == self._n_tried:  # the first
            self._notify(f"MLflow could not take a record: {error}.")

    def _write(self, helper: Helper) -> OSError | None:
        try:
            self._answers[self._n_tried] = helper.call(WRITE, *self._steps[self._n_tried])
        except InputError as error:
            self._answers[self._n_tried] = None
            self._notify(f"MLflow refused a record: {error}.")
        except OSError as error:
            return error
        return None

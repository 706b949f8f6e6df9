"""A search's records: its trial log, and the runs and the version in MLflow that follow it."""

import json
import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

from automl_elm.errors import InputError, Notify
from automl_elm.tracking.location import chosen_experiment
from automl_elm.tracking.outbox import Outbox
from automl_elm.tracking.run import ParentRun
from automl_elm.tracking.steps import search_fields, trial_step
from automl_elm.tracking.trial_log import Frame, TrialLog, as_json, logs_in


class Recording:
    """Surrounds a search, and ends its run as the search ends. Without `track` it does nothing.

    `identity` is all that must stay the same for `resume`, under the names that a refusal uses.
    """

    def __init__(
        self,
        *,
        name: str,
        identity: Mapping[str, Any],
        plan_seconds: float,
        params: Mapping[str, object],
        experiment: str | None,
        resume: bool,
        track: bool,
        notify: Notify,
    ) -> None:
        self.is_tracked = track
        self.plan_seconds = plan_seconds  # a resumed search keeps that of its first run
        self.earlier: list[Frame] = []  # the trials of a resumed search
        self._name, self._params, self._resume, self._notify = name, params, resume, notify
        self._experiment = chosen_experiment(experiment, "automl-elm")
        self._same = json.loads(as_json({**identity, "experiment": self._experiment["experiment"]}))
        self._log_failure: OSError | None = None
        self._was_interrupted = False

    def __enter__(self) -> Self:
        if not self.is_tracked:
            return self
        outbox = Outbox.current()
        outbox.store.check_name(self._name)
        with ExitStack() as locks:
            try:
                self._log = log = self._reopen(outbox, locks) or self._create(outbox, locks)
                outbox.discard_old_logs(self._name)
                search = search_fields(log.search_id, self._name, self._experiment, self._params)
                self._run = ParentRun(outbox, search, log, self._notify)
            except OSError as error:
                raise InputError(
                    f"Cannot write in {outbox.store.own_folder}: {error.strerror}. "
                    "Run `tune` in a folder that you can write to."
                ) from error
            self._locks = locks.pop_all()
        for fields, _ in self.earlier:
            self._run.send(trial_step(fields))
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if not self.is_tracked:
            return
        with self._locks:
            self._run.close(error, self._was_interrupted)
        if self._log_failure:
            cause = self._log_failure.strerror
            self._notify(f"The trial log is incomplete ({cause}): --resume would repeat trials.")

    @property
    def run_id(self) -> str:
        """The parent run's id. Waits until the store is open."""
        return self._run.run_id() if self.is_tracked else ""

    def log_trial(self, fields: Mapping[str, Any], arrays: bytes) -> None:
        if not self.is_tracked:
            return
        if self._log_failure is None:
            try:
                self._log.append(fields, arrays)
            except OSError as error:  # a full disk ends the writing, not the search
                self._log_failure = error
        self._run.send(trial_step(fields))

    def check(self) -> None:
        """Raise if the store has turned out to be unusable. Never waits."""
        if self.is_tracked:
            self._run.check()

    def backlog_seconds(self) -> float:
        """About how long MLflow would still take if the search ended now."""
        return self._run.backlog_seconds() if self.is_tracked else 0.0

    def mark_interrupted(self) -> None:
        """For a caller that catches Ctrl-C: the run then ends as KILLED."""
        self._was_interrupted = True

    def register(
        self,
        content: bytes,
        metrics: Mapping[str, float],
        files: Mapping[str, bytes],
        beats_constant: bool,
    ) -> int | None:
        """Log `files`, and make the model a version. None if the store cannot take it now."""
        if not self.is_tracked:
            return None
        self._run.send(("log_files", {"files": dict(files)}))
        return self._run.register(content, self._name, metrics, {}, beats_constant)

    def _reopen(self, outbox: Outbox, locks: ExitStack) -> TrialLog | None:
        if not self._resume:
            return None
        if not (paths := logs_in(outbox.logs, self._name)):
            self._notify(
                f"There is no search for {self._name!r} to resume, so this one starts afresh."
            )
            return None
        log = TrialLog.open(paths[-1])
        if not locks.enter_context(outbox.lock(log.search_id)):
            raise InputError(
                "The search that --resume would continue is still running. Wait for it, or "
                "leave out --resume to start another."
            )
        before = log.header["same"]
        if changed := [what for what, now in self._same.items() if before.get(what) != now]:
            raise InputError(
                f"Cannot resume the search for {self._name!r}. These changed: the "
                f"{'; the '.join(changed)}. Undo that, or leave out --resume to start afresh."
            )
        log.cut_torn_end()
        self.plan_seconds, self.earlier = log.header["plan_seconds"], log.trials()
        done = sum(fields["index"] is not None for fields, _ in self.earlier)
        self._notify(f"Resuming after {done} trials.")
        return log

    def _create(self, outbox: Outbox, locks: ExitStack) -> TrialLog:
        search_id = secrets.token_hex(12)
        locks.enter_context(outbox.lock(search_id))
        header = {"search_id": search_id, "name": self._name, "plan_seconds": self.plan_seconds}
        header |= {"same": self._same, "has_entry": True}  # see `Outbox.sync`
        return TrialLog.create(outbox.logs, header)

"""A search's records: its trial log, and the runs and the version in MLflow that follow it."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any, Self

from automl_elm.errors import InputError, Notify
from automl_elm.search.log import TrialLog, _frames, _logged
from automl_elm.tracking.location import trial_log_folder
from automl_elm.tracking.tracker import Tracker


class Recording:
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
        self.plan_seconds, self.is_tracked = plan_seconds, track
        self.earlier: list[tuple[dict[str, Any], bytes]] = []
        self._name, self._params, self._resume, self._notify = name, params, resume, notify
        self._same = {**identity, "experiment": experiment or "automl-elm"}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if not self.is_tracked:
            return self
        name, same = self._name, self._same
        path = trial_log_folder() / f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.log"
        if self._resume and (log := TrialLog.reopen(path)):
            if changed := [what for what in same if log.header["same"].get(what) != same[what]]:
                log.close()
                raise InputError(
                    f"Cannot resume the search for {name!r}. These changed: the "
                    f"{'; the '.join(changed)}. Undo that, or leave out --resume to start afresh."
                )
            self._notify(f"Resuming after {sum(t.index is not None for t in log.trials)} trials.")
            self.earlier = [frame[:2] for frame in _frames(path.read_bytes())][1:]
        else:
            if self._resume:
                self._notify(
                    f"There is no search for {name!r} to resume, so this one starts afresh."
                )
            header = {"search_id": secrets.token_hex(12), "name": name, "same": same}
            log = TrialLog.create(path, header | {"plan_seconds": self.plan_seconds})
        self._log = self._stack.enter_context(closing(log))
        self.plan_seconds = log.header["plan_seconds"]
        search_id = log.header["search_id"]
        tracker = Tracker(same["experiment"], name, self._params, {}, self._notify, search_id)
        self._tracker = self._stack.enter_context(tracker)
        for logged in log.trials:
            tracker.log_trial(logged.record)
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)
        if self.is_tracked and self._log.failure:
            cause = self._log.failure.strerror
            self._notify(f"The trial log is incomplete ({cause}): --resume would repeat trials.")

    @property
    def run_id(self) -> str:
        return self._tracker.run_id if self.is_tracked else ""

    def log_trial(self, fields: Mapping[str, Any], arrays: bytes) -> None:
        if self.is_tracked:
            plain = json.loads(json.dumps(fields, default=lambda array: array.tolist()))
            logged = _logged(plain, arrays)
            self._log.append(logged)
            self._tracker.log_trial(logged.record)

    def check(self) -> None:
        if self.is_tracked:
            self._tracker.check()

    def backlog_seconds(self) -> float:
        return self._tracker.backlog_seconds() if self.is_tracked else 0.0

    def mark_interrupted(self) -> None:
        if self.is_tracked:
            self._tracker.stopped = True

    def register(
        self,
        content: bytes,
        metrics: Mapping[str, float],
        files: Mapping[str, bytes],
        beats_constant: bool,
    ) -> int | None:
        if not self.is_tracked:
            return None
        self._tracker.log_files(files)
        return self._tracker.register(content, self._name, metrics)

"""A parent run in MLflow. Only `run_id`, `register` and the end ever wait for the store."""

import getpass
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from automl_elm.errors import InputError, Notify
from automl_elm.tracking import tags
from automl_elm.tracking.location import Store, active_run
from automl_elm.tracking.outbox import Outbox
from automl_elm.tracking.packaging import package, runtime_code
from automl_elm.tracking.sender import Sender
from automl_elm.tracking.steps import Step, finite, now
from automl_elm.tracking.trial_log import TrialLog


class ParentRun:
    """Starts at once. The same `search_id` continues the same run; the caller holds its lock."""

    def __init__(
        self,
        outbox: Outbox,
        search_id: str,
        run_name: str,
        experiment: Mapping[str, str],
        params: Mapping[str, object],
        run_tags: Mapping[str, object],
        log: TrialLog | None,
        notify: Notify,
    ) -> None:
        search = {
            **experiment,
            "search_id": search_id,
            "run_name": run_name,
            "params": {key: str(value) for key, value in params.items() if value is not None},
            "run_tags": _origin() | {key: str(value) for key, value in run_tags.items()},
            "started": now(),
        }
        self._log, self._notify, self._is_patient = log, notify, True
        self._earlier = [
            entry
            for entry in outbox.entries()
            if entry.is_for(outbox.store) and entry.search["search_id"] == search_id
        ]
        self._entry = outbox.add(search, log)
        self.sender = Sender(outbox, search, notify)
        for step in (step for entry in self._earlier for step in entry.steps):
            if step[0] != "close":
                self.sender.send(step)
        threading.Thread(target=runtime_code, daemon=True).start()  # it would delay `register`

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
        version = self.sender.deliver(("register", arguments))
        self._is_patient = version is not None  # wait for an absent store once, not twice
        self.sender.check()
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
        close = "close", {"status": status, "ended": now()}
        try:
            self.sender.deliver(close, self._is_patient)
        finally:
            self._settle(self.sender.dismiss(), close)
        if error is None:
            self.sender.check()

    def _settle(self, left: list[Step], close: Step) -> None:
        """Leave in the outbox what the store has not taken."""
        if not self.sender.has_opened:
            if not (self._log and self._log.trials()):
                self._entry.path.unlink(missing_ok=True)
            return
        if left:
            kept = [step for step in left if step[0] != "close"]
            try:
                replace(self._entry, steps=(*kept, close)).write()
            except OSError:
                self._notify("Some MLflow records are missing. `--resume` fills them in.")
                return
            model = "The model is not registered yet. " if "register" in dict(kept) else ""
            self._notify(
                f"{model}The records that MLflow has not taken are kept. The next search in "
                "this folder sends them, and so does `automl-elm models sync`."
            )
        for entry in self._earlier if left else [*self._earlier, self._entry]:
            entry.path.unlink(missing_ok=True)


def check_registry_takes(name: str, store: Store) -> None:
    if store.has_unity_catalog and not re.fullmatch(r"[^.]+\.[^.]+\.[^.]+", name):
        raise InputError(
            f"The registry is Unity Catalog, where {name!r} cannot name a model. Give --name "
            f"three parts, such as CATALOG.SCHEMA.{re.sub(r'[.-]', '_', name)}."
        )


def _origin() -> dict[str, str]:
    origin = {"mlflow.source.name": "automl-elm", "mlflow.source.type": "LOCAL"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        origin["mlflow.user"] = getpass.getuser()
    if parent := active_run()[0]:
        origin[tags.PARENT] = parent
    return origin

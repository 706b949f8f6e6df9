"""What MLflow has not taken yet.

While a search's records may be incomplete, it has an entry in `unsent/`. The entry names its store
and its trial log, which is kept for that long, and holds what is in no log: the report, the model
and the run's end. Whoever works on a search's log or entries holds its lock.
"""

import base64
import json
import secrets
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from automl_elm.errors import InputError, Notify
from automl_elm.files import replacing
from automl_elm.tracking.helper import Helper, borrowed
from automl_elm.tracking.location import Store
from automl_elm.tracking.locks import lock
from automl_elm.tracking.steps import Step, search_fields, trial_step
from automl_elm.tracking.trial_log import TrialLog, logs_in

FORMAT_VERSION = 1
BEGIN, WRITE = "automl_elm.tracking.client.writer:begin", "automl_elm.tracking.client.writer:write"
_STEPS = {"log_trial", "log_files", "register", "close"}
_UNREADABLE = ValueError, KeyError, TypeError, OSError


@dataclass(frozen=True)
class Entry:
    path: Path
    search: dict[str, Any]
    store: str | None = None  # its identity, since the URI may have a password; None for any
    registry: str | None = None
    steps: tuple[Step, ...] = ()
    log: str | None = None  # a file in `searches/`

    @classmethod
    def read(cls, path: Path) -> Entry:
        kept = json.loads(path.read_bytes(), object_hook=_decode)
        if kept.pop("format_version") > FORMAT_VERSION:
            raise InputError("A newer automl-elm wrote them. Upgrade to send them")
        if unknown := {step for step, _ in kept["steps"]} - _STEPS:
            raise InputError(f"{unknown.pop()!r} is not a kind of record")
        return cls(path, **kept)

    def is_for(self, store: Store) -> bool:
        is_here = self.store in (None, store.identity)
        return is_here and self.registry in (None, store.registry.identity)

    def write(self) -> None:
        kept = {key: value for key, value in vars(self).items() if key != "path"}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path) as stream:
            text = json.dumps({"format_version": FORMAT_VERSION} | kept, default=_encode)
            stream.write(text.encode())


class Outbox:
    def __init__(self, store: Store) -> None:
        self.store, self.logs = store, store.own_folder / "searches"
        self._unsent = store.own_folder / "unsent"

    @classmethod
    def current(cls) -> Outbox:
        return cls(Store.current())

    def lock(self, search_id: str) -> AbstractContextManager[bool]:
        return lock(self.store.own_folder / "locks", search_id)

    def add(self, search: dict[str, Any], log: TrialLog | None) -> Entry:
        """That of a resumed search takes the place of its earlier ones."""
        own = [e for e in self._entries() if e.search["search_id"] == search["search_id"]]
        earlier = [entry for entry in own if entry.is_for(self.store)]
        steps = tuple(step for entry in earlier for step in entry.steps if step[0] != "close")
        stores = self.store.identity, self.store.registry.identity
        entry = Entry(self._new_path(), search, *stores, steps, log.path.name if log else None)
        entry.write()
        for each in earlier:
            each.path.unlink()
        return entry

    def discard_old_logs(self, name: str) -> None:
        """Keep a model's latest log for --resume, and those that MLflow may still need."""
        for log in self._logs_without_entry(logs_in(self.logs, name)[:-1]):
            if "has_entry" in log.header:
                log.path.unlink()

    def sync(self, notify: Notify) -> tuple[int, int]:
        """`send`, with the logs of the first release, which do not say what their store has."""
        try:
            for log in self._logs_without_entry(logs_in(self.logs)):
                if "has_entry" not in (header := log.header):
                    experiment = {"experiment": header["same"]["experiment"]}
                    search = search_fields(log.search_id, header["name"], experiment, {})
                    Entry(self._new_path(), search | {"run_tags": {}}, log=log.path.name).write()
                    replace(log, header=header | {"has_entry": True}).rewrite(log.trials())
        except OSError as error:
            folder = self.store.own_folder
            raise InputError(f"Cannot write in {folder}: {error.strerror}.") from error
        for entry in self._entries():
            if not entry.is_for(self.store):
                stores = " and ".join(dict.fromkeys(filter(None, (entry.store, entry.registry))))
                notify(f"The records in {entry.path} wait for another store: {stores}.")
        with borrowed() as helper:
            return self.send(helper, notify)

    def send(self, helper: Helper, notify: Notify) -> tuple[int, int]:
        """Fill in the searches that have ended. Counts those sent and those left."""
        sent = left = 0
        for path in self._paths():
            try:
                if not (entry := Entry.read(path)).is_for(self.store):
                    continue
                with self.lock(entry.search["search_id"]) as is_free:
                    if not is_free:
                        continue
                    sent += self._replay(Entry.read(path), helper, notify)  # it may have grown
                    path.unlink()
                self.discard_old_logs(entry.search["run_name"])
            except _UNREADABLE as error:
                if path.exists():
                    left += 1
                    notify(
                        f"The records in {path} are still unsent: {str(error).rstrip('.')}. "
                        "To give them up, delete that file."
                    )
        return sent, left

    def _replay(self, entry: Entry, helper: Helper, notify: Notify) -> bool:
        """Whether there was anything to send."""
        trials = []
        if entry.log and (self.logs / entry.log).exists():
            trials = [trial_step(f) for f, _ in TrialLog.open(self.logs / entry.log).trials()]
        _, logged = helper.call(BEGIN, self.store, entry.search, False)
        steps = [step for step in trials if step[1]["number"] not in logged] + list(entry.steps)
        model = ""
        for step, arguments in [*steps, ("close", {})]:
            try:
                answer = helper.call(WRITE, step, arguments)
            except InputError as error:
                if step != "log_trial":
                    raise
                notify(f"MLflow refused a record: {error}.")
            if step == "register":
                model = f" Its model is {arguments['name']} version {answer}."
        if steps:
            name = entry.search["run_name"]
            notify(f"Filled in the MLflow records of the search {name!r}.{model}")
        return bool(steps)

    def _new_path(self) -> Path:
        return self._unsent / f"{time.time_ns()}-{secrets.token_hex(4)}.json"

    def _paths(self) -> list[Path]:
        return sorted(self._unsent.glob("[0-9]*"))

    def _entries(self) -> Iterator[Entry]:
        for path in self._paths():
            with suppress(*_UNREADABLE):
                yield Entry.read(path)

    def _logs_without_entry(self, paths: list[Path]) -> Iterator[TrialLog]:
        """Each that is readable and whose search is not running, while holding its lock."""
        for path in paths:
            with (
                suppress(InputError, FileNotFoundError),
                self.lock(TrialLog.open(path).search_id) as is_free,
            ):
                if is_free and all(entry.log != path.name for entry in self._entries()):
                    yield TrialLog.open(path)


def _encode(content: bytes) -> dict[str, str]:
    return {"$base64": base64.b64encode(content).decode()}


def _decode(value: dict[str, Any]) -> Any:
    return base64.b64decode(value["$base64"]) if "$base64" in value else value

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
from automl_elm.tracking.steps import Step, now, trial_step
from automl_elm.tracking.trial_log import TrialLog, logs_in

FORMAT_VERSION = 1
_RECORDER = "automl_elm.tracking.client.recorder"
BEGIN, PERFORM, _HAS_SEARCH = (f"{_RECORDER}:{f}" for f in ("begin", "perform", "has_search"))
_STEPS = {"log_trial", "log_files", "register", "close"}


@dataclass(frozen=True)
class Entry:
    path: Path
    store: str | None  # its identity, since the URI may have a password; None if not known
    registry: str | None
    search: dict[str, Any]  # the arguments of `Recorder`
    steps: tuple[Step, ...] = ()
    log: str | None = None  # a file in `searches/`

    @classmethod
    def read(cls, path: Path) -> Entry:
        kept = json.loads(path.read_bytes(), object_hook=_decode)
        if kept["format_version"] > FORMAT_VERSION:
            raise InputError("A newer automl-elm wrote them. Upgrade to send them")
        steps = tuple((step, arguments) for step, arguments in kept["steps"])
        if unknown := {step for step, _ in steps} - _STEPS:
            raise InputError(f"{unknown.pop()!r} is not a kind of record")
        return cls(
            path, kept["store"], kept.get("registry"), kept["search"], steps, kept.get("log")
        )

    def is_for(self, store: Store) -> bool:
        is_here = self.store in (None, store.identity)
        return is_here and self.registry in (None, store.registry.identity)

    def write(self) -> None:
        kept = {key: value for key, value in vars(self).items() if key != "path"}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path) as stream:
            text = json.dumps({"format_version": FORMAT_VERSION} | kept, default=_encode)
            stream.write(text.encode())


@dataclass(frozen=True)
class Outbox:
    store: Store
    folder: Path

    @classmethod
    def current(cls) -> Outbox:
        store = Store.current()
        return cls(store, store.own_folder)

    @property
    def logs(self) -> Path:
        return self.folder / "searches"

    def lock(self, search_id: str) -> AbstractContextManager[bool]:
        return lock(self.folder / "locks", search_id)

    def add(self, search: dict[str, Any], log: TrialLog | None, knows_store: bool = True) -> Entry:
        path = self.folder / "unsent" / f"{time.time_ns()}-{secrets.token_hex(4)}.json"
        store = self.store.identity if knows_store else None
        registry = self.store.registry.identity if knows_store else None
        entry = Entry(path, store, registry, search, log=log.path.name if log else None)
        entry.write()
        return entry

    def entries(self) -> Iterator[Entry]:
        """Those that can be read, oldest first."""
        for path in self._paths():
            with suppress(ValueError, KeyError, TypeError, OSError):
                yield Entry.read(path)

    def adopt(self, name: str | None = None) -> None:
        """Enter the logs of the first release, which noted neither their store nor what it had."""
        for log in self._unlocked(logs_in(self.logs, name)):
            if "has_entry" not in log.header:
                search = {
                    "search_id": log.search_id,
                    "experiment": log.header["same"]["experiment"],
                    "run_name": log.header["name"],
                    "params": {},
                    "run_tags": {},
                    "started": now(),
                }
                self.add(search, log, knows_store=False)
                replace(log, header=log.header | {"has_entry": True}).rewrite(log.trials())

    def discard_old_logs(self, name: str) -> None:
        """Keep a model's latest log for --resume, and those that MLflow still needs."""
        for log in self._unlocked(logs_in(self.logs, name)[:-1]):
            if "has_entry" in log.header and all(e.log != log.path.name for e in self.entries()):
                log.path.unlink()

    def send(self, helper: Helper, notify: Notify, is_asked: bool = False) -> tuple[int, int]:
        """Fill in the searches that have ended. Counts those sent and those left.

        Unless the user asks, a log of unknown origin goes only to a store that has its run.
        """
        sent = left = 0
        for path in self._paths():
            try:
                entry = Entry.read(path)
                if not entry.is_for(self.store):
                    if is_asked:
                        stores = " and ".join(
                            dict.fromkeys(filter(None, (entry.store, entry.registry)))
                        )
                        notify(f"The records in {path} wait for another store: {stores}.")
                    continue
                if not (
                    entry.store or is_asked or helper.call(_HAS_SEARCH, self.store, entry.search)
                ):
                    continue
                with self.lock(entry.search["search_id"]) as is_free:
                    if not is_free or not path.exists():
                        continue
                    sent += self._replay(Entry.read(path), helper, notify)
                    path.unlink()
                self.discard_old_logs(entry.search["run_name"])
            except (ValueError, KeyError, TypeError, OSError) as error:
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
                answer = helper.call(PERFORM, step, arguments)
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

    def _paths(self) -> list[Path]:
        return sorted((self.folder / "unsent").glob("[0-9]*"))

    def _unlocked(self, paths: list[Path]) -> Iterator[TrialLog]:
        """Each readable log of a search that is not running, while holding its lock."""
        for path in paths:
            try:
                search_id = TrialLog.open(path).search_id
            except InputError, FileNotFoundError:
                continue
            with self.lock(search_id) as is_free:
                if is_free and path.exists():
                    yield TrialLog.open(path)


def sync(notify: Notify) -> tuple[int, int]:
    """Send all that waits for the current store. Counts the searches sent and those left."""
    outbox = Outbox.current()
    try:
        outbox.adopt()
    except OSError as error:
        raise InputError(f"Cannot write in {outbox.folder}: {error.strerror}.") from error
    with borrowed() as helper:
        return outbox.send(helper, notify, is_asked=True)


def _encode(content: bytes) -> dict[str, str]:
    return {"$base64": base64.b64encode(content).decode()}


def _decode(value: dict[str, Any]) -> Any:
    return base64.b64decode(value["$base64"]) if "$base64" in value else value

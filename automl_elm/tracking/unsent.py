"""Records that a store could not take, kept on disk until it is back."""

import base64
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from automl_elm.errors import InputError, Notify
from automl_elm.files import atomic_write
from automl_elm.tracking.helper import Performer
from automl_elm.tracking.location import Store

FORMAT_VERSION = 1
Step = tuple[str, dict[str, Any]]
"""A method of `Recorder` and its arguments."""
_STEPS = {"log_trial", "log_files", "register", "close"}


def keep(store: Store, search: dict[str, Any], steps: Iterable[Step]) -> None:
    """`search` holds the arguments of `Recorder.open` but the URI, which may have a password."""
    kept = {
        "format_version": FORMAT_VERSION,
        "store": _identity(store),
        "search": search,
        "steps": list(steps),
    }
    _folder(store).mkdir(parents=True, exist_ok=True)
    with atomic_write(_folder(store) / f"{time.time_ns()}.json") as stream:
        stream.write(json.dumps(kept, default=_encode).encode())


def send(store: Store, recorder: Performer, notify: Notify) -> tuple[int, int]:
    """Fill in what earlier searches kept for this store. Counts those sent and those left."""
    sent = left = 0
    for path in sorted(_folder(store).glob("[0-9]*")):
        if not (claimed := _claim(path)):
            continue
        try:
            kept = json.loads(claimed.read_bytes(), object_hook=_decode)
            if kept["format_version"] > FORMAT_VERSION:
                raise InputError("A newer automl-elm wrote them. Upgrade to send them.")
            if kept["store"] == _identity(store):
                _replay(kept, store, recorder, notify)
                claimed.unlink()
                sent += 1
        except (ValueError, KeyError, OSError) as error:
            left += 1
            notify(f"The records in {path} are still unsent: {str(error).rstrip('.')}.")
        finally:
            if claimed.exists():
                claimed.rename(path.with_suffix(".json"))
    return sent, left


def _replay(kept: dict[str, Any], store: Store, recorder: Performer, notify: Notify) -> None:
    recorder.perform("open", kept["search"] | {"uri": store.uri})
    model = ""
    for step, arguments in kept["steps"]:
        if step not in _STEPS:
            raise InputError(f"{step!r} is not a kind of record.")
        answer = recorder.perform(step, arguments)
        if step == "register":
            model = f" Its model is {arguments['name']} version {answer}."
    notify(f"Filled in the MLflow records of the search {kept['search']['run_name']!r}.{model}")


def _claim(path: Path) -> Path | None:
    """Rename the file after this process, unless a living one has done so."""
    import psutil

    owner = path.suffix[1:]
    if owner.isdigit() and psutil.pid_exists(int(owner)):
        return None
    try:
        return path.rename(path.with_suffix(f".{os.getpid()}"))
    except FileNotFoundError:
        return None


def _folder(store: Store) -> Path:
    return store.own_folder / "unsent"


def _identity(store: Store) -> str:
    return store.database.name if store.database else str(store).rstrip("/")


def _encode(content: bytes) -> dict[str, str]:
    return {"$base64": base64.b64encode(content).decode()}


def _decode(value: dict[str, Any]) -> Any:
    return base64.b64decode(value["$base64"]) if "$base64" in value else value

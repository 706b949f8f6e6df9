"""Registers a model that no search made, and sends records that were kept back."""

import uuid
from collections.abc import Mapping

from automl_elm.errors import Notify
from automl_elm.tracking import unsent
from automl_elm.tracking.helper import new_recorder
from automl_elm.tracking.location import Store
from automl_elm.tracking.tracker import Tracker


def register(
    content: bytes,
    name: str,
    notify: Notify = lambda notice: None,
    metrics: Mapping[str, float] | None = None,
    tags: Mapping[str, object] | None = None,
) -> int | None:
    """Make an ONNX file a version of `name`, with a run of its own in the experiment `name`.

    None if the store went away meanwhile: the version is then kept for `sync`.
    """
    with Tracker(name, "update", {}, tags or {}, notify, uuid.uuid4().hex) as tracker:
        return tracker.register(content, name, metrics or {}, tags)


def sync(notify: Notify) -> tuple[int, int]:
    """Send what earlier searches kept back. Returns how many were sent, and how many failed."""
    recorder = new_recorder()
    try:
        return unsent.send(Store.current(), recorder, notify)
    finally:
        recorder.abandon()

"""Registers a model that no search made."""

import secrets
from collections.abc import Mapping
from contextlib import ExitStack

from automl_elm.errors import Notify
from automl_elm.tracking.location import cause, chosen_experiment
from automl_elm.tracking.outbox import Outbox
from automl_elm.tracking.run import ParentRun, check_registry_takes


def register(
    content: bytes,
    name: str,
    notify: Notify = lambda notice: None,
    metrics: Mapping[str, float] | None = None,
    tags: Mapping[str, object] | None = None,
    beats_constant: bool = True,
) -> int | None:
    """Make an ONNX file a version of `name`, with a run of its own.

    None if the store went away meanwhile: the version is then kept for `models sync`.
    """
    outbox, search_id, tags = Outbox.current(), secrets.token_hex(12), tags or {}
    check_registry_takes(name, outbox.store)
    experiment = chosen_experiment(None, default=name)
    with ExitStack() as stack:
        try:
            stack.enter_context(outbox.lock(search_id))
            run = ParentRun(outbox, search_id, "update", experiment, {}, tags, None, notify)
        except OSError as error:
            raise outbox.store.unusable(cause(error)) from error
        stack.push(lambda error, *_: run.close(error))
        return run.register(content, name, metrics or {}, tags, beats_constant)

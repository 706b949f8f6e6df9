"""Registers a model that no search made."""

import secrets
from collections.abc import Mapping
from contextlib import ExitStack

from automl_elm.errors import Notify
from automl_elm.tracking.location import cause, chosen_experiment
from automl_elm.tracking.outbox import Outbox
from automl_elm.tracking.run import ParentRun
from automl_elm.tracking.steps import search_fields


def register(
    content: bytes,
    name: str,
    notify: Notify = lambda notice: None,
    metrics: Mapping[str, float] | None = None,
    tags: Mapping[str, object] | None = None,
    beats_constant: bool = True,
) -> int | None:
    """A new version of `name`, with a run of its own. None if it is kept for `models sync`."""
    outbox, search_id, tags = Outbox.current(), secrets.token_hex(12), tags or {}
    outbox.store.check_name(name)
    search = search_fields(search_id, "update", chosen_experiment(None, default=name), {})
    search["run_tags"] |= {key: str(value) for key, value in tags.items()}
    with ExitStack() as stack:
        try:
            stack.enter_context(outbox.lock(search_id))
            run = ParentRun(outbox, search, None, notify)
        except OSError as error:
            raise outbox.store.unusable(cause(error)) from error
        stack.push(lambda error, *_: run.close(error))
        return run.register(content, name, metrics or {}, tags, beats_constant)

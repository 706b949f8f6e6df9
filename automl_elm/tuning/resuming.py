"""Finds a search's trial log, and checks that --resume would continue the same search."""

import hashlib
import math
import secrets
from dataclasses import replace
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.metrics import Metric
from automl_elm.search.log import TrialLog
from automl_elm.search.space.definition import Space
from automl_elm.search.trial import Outcome
from automl_elm.search.validation.scorer import Scorer
from automl_elm.streaming.reading import Whole
from automl_elm.table.dataset import Dataset
from automl_elm.tracking.location import trial_log_folder
from automl_elm.tuning.settings import Settings


def identity(
    dataset: Dataset, whole: Whole | None, space: Space, metric: Metric, settings: Settings
) -> dict[str, Any]:
    """All that must stay the same, under the names that a refusal uses."""
    roles = dataset.weights, dataset.groups, dataset.order, np.array([dataset.positive or 0])
    return {
        "data": [whole.spool.data_hash if whole else dataset.data_hash, dataset.classes],
        "target": dataset.target,
        "columns": _digest(repr([(c.name, c.kind) for c in dataset.schema.columns]).encode()),
        "sample size, which --max-memory and --jobs set": whole and whole.sample_size,
        "weights, groups, order or positive class": _digest(
            b"|".join(b"" if role is None else role.tobytes() for role in roles)
        ),
        "search space": _digest(space.fingerprint().encode()),
        "metric": metric.name,
        "seed": settings.seed,
        "experiment": settings.experiment,
        "size or latency limit": str(settings.limit()),
    }


def open_log(
    name: str, same: dict[str, Any], settings: Settings, seconds: float, notify: Notify
) -> TrialLog:
    """A fresh log or, for --resume, the last one of this model if its search was the same."""
    header = {"search_id": secrets.token_hex(12), "name": name, "plan_seconds": seconds}
    if not settings.track:
        return TrialLog.unsaved(header)
    path = trial_log_folder() / f"{_digest(name.encode())}.log"
    if settings.resume and (log := TrialLog.reopen(path)):
        if changed := [what for what, now in same.items() if log.header["same"].get(what) != now]:
            log.close()
            raise InputError(
                f"Cannot resume the search for {name!r}. These changed: the "
                f"{'; the '.join(changed)}. Undo that, or leave out --resume to start afresh."
            )
        notify(f"Resuming after {sum(t.index is not None for t in log.trials)} trials.")
        return log
    if settings.resume:
        notify(f"There is no search for {name!r} to resume, so this one starts afresh.")
    return TrialLog.create(path, header | {"same": same})


def repeat_outdated_trials(log: TrialLog, scorer: Scorer, notify: Notify) -> None:
    """Another release may have validated in another way. Its trials stay on record only."""
    outdated = [
        at
        for at, logged in enumerate(log.trials)
        if logged.index is not None and not _is_scored_alike(logged.outcome, scorer)
    ]
    for at in outdated:
        stopped = Outcome(log.trials[at].outcome.spec, "stopped", note="scored in another way")
        log.trials[at] = replace(log.trials[at], index=None, outcome=stopped)
    if outdated:
        notify(f"{len(outdated)} trials were scored in another way, and are run again.")


def _is_scored_alike(outcome: Outcome, scorer: Scorer) -> bool:
    if outcome.state != "finished":
        return True
    if outcome.head and outcome.head.shifts and not scorer.may_shift:
        return False
    return len(outcome.predictions) == len(scorer.truth) and math.isclose(
        scorer.loss(outcome.predictions), outcome.metrics["loss"], rel_tol=1e-4, abs_tol=1e-9
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]

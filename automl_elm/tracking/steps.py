"""Records as the plain values that MLflow stores. They cross a pipe, and may wait in a file."""

import getpass
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from automl_elm.tracking import tags
from automl_elm.tracking.location import active_run

type Step = tuple[str, dict[str, Any]]
"""A method of `Writer` and its arguments."""

_STATUS = {"finished": "FINISHED", "pruned": "KILLED", "stopped": "KILLED", "failed": "FAILED"}


def search_fields(
    search_id: str, name: str, experiment: Mapping[str, str], params: Mapping[str, object]
) -> dict[str, Any]:
    """The parent run."""
    origin = {"mlflow.source.name": "automl-elm", "mlflow.source.type": "LOCAL"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        origin["mlflow.user"] = getpass.getuser()
    if parent := active_run()[0]:
        origin[tags.PARENT] = parent
    return {
        **experiment,
        "search_id": search_id,
        "run_name": name,
        "params": {key: str(value) for key, value in params.items() if value is not None},
        "run_tags": origin,
        "started": now(),
    }


def trial_step(fields: Mapping[str, Any]) -> Step:
    """The child run for a frame of the trial log."""
    outcome, started = fields["outcome"], fields["started_at"]
    spec = outcome["spec"]
    params = {key: str(value) for key, value in spec["params"].items()}
    penalty = spec["params"].get("C")
    if isinstance(penalty, int | float) and penalty > 0:  # MLflow's charts have linear axes
        params["log10_C"] = f"{math.log10(penalty):.3g}"
    metrics = finite({**outcome["metrics"], "fit_seconds": outcome["seconds"]})
    series = {key: [(0, value)] for key, value in metrics.items()}
    for key, values in outcome["path"].items():
        if steps := [(step, float(v)) for step, v in enumerate(values) if math.isfinite(v)]:
            series[key] = steps
    note = {"mlflow.note.content": outcome["note"][:2000]} if outcome["note"] else {}
    return "log_trial", {
        "number": str(fields["number"]),
        "run_name": f"{fields['number']:03d} {spec['name']}",
        "status": _STATUS[outcome["state"]],
        "started": int(1000 * started),
        "ended": int(1000 * (started + outcome["seconds"])),
        "params": params,
        "run_tags": {tags.STATE: outcome["state"]} | note,
        "series": series,
    }


def finite(metrics: Mapping[str, float]) -> dict[str, float]:
    return {key: float(value) for key, value in metrics.items() if math.isfinite(value)}


def now() -> int:
    """In MLflow's unit, the millisecond."""
    return time.time_ns() // 10**6

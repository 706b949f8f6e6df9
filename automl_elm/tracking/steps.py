"""A trial as the plain values that MLflow stores."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from automl_elm.tracking import tags

if TYPE_CHECKING:
    from automl_elm.search.record import TrialRecord

_STATUS = {"finished": "FINISHED", "pruned": "KILLED", "stopped": "KILLED", "failed": "FAILED"}


def trial_step(record: TrialRecord) -> dict[str, Any]:
    """The arguments of `Recorder.log_trial`."""
    params = {key: str(value) for key, value in record.params.items()}
    penalty = record.params.get("C")
    if isinstance(penalty, int | float) and penalty > 0:  # MLflow's charts have linear axes
        params["log10_C"] = f"{math.log10(penalty):.3g}"
    series = {key: [(0, value)] for key, value in finite(record.metrics).items()}
    for key, values in record.path.items():
        if steps := [(step, float(v)) for step, v in enumerate(values) if math.isfinite(v)]:
            series[key] = steps
    note = {"mlflow.note.content": record.note[:2000]} if record.note else {}
    return {
        "number": str(record.number),
        "run_name": f"{record.number:03d} {record.name}",
        "status": _STATUS[record.state],
        "started": int(1000 * record.started_at),
        "ended": int(1000 * (record.started_at + record.metrics["fit_seconds"])),
        "params": params,
        "run_tags": {tags.STATE: record.state} | note,
        "series": series,
    }


def finite(metrics: Mapping[str, float]) -> dict[str, float]:
    return {key: float(value) for key, value in metrics.items() if math.isfinite(value)}

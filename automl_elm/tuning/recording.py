"""A search in its trial log: what must not change for --resume, and each trial's entry."""

import hashlib
import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from automl_elm.elm.heads.calibration import Calibrator
from automl_elm.elm.heads.targets import LinearCalibrator, TargetScaler, Warp
from automl_elm.errors import InputError, Notify
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial
from automl_elm.search.validation.scorer import Head, Scorer
from automl_elm.tracking.recording import Recording
from automl_elm.tuning.reading import Inputs
from automl_elm.tuning.settings import Settings

_PLACE = ("number", "index", "started_at")
_RESULT = ("state", "seconds", "note", "metrics", "path")


def recording_of(inputs: Inputs, settings: Settings, notify: Notify) -> Recording:
    dataset, large = inputs.dataset, inputs.large
    roles = dataset.weights, dataset.groups, dataset.order, np.array([dataset.positive or 0])
    identity = {  # under the names that a refusal uses
        "data": [inputs.data_hash, dataset.classes],
        "target": dataset.target,
        "columns": _digest(repr([(c.name, c.kind) for c in dataset.schema.columns]).encode()),
        "sample size, which --max-memory and --jobs set": large and large.sample_size,
        "weights, groups, order or positive class": _digest(
            b"|".join(b"" if role is None else role.tobytes() for role in roles)
        ),
        "search space": _digest(inputs.space.fingerprint().encode()),
        "metric": inputs.metric.name,
        "seed": settings.seed,
        "size or latency limit": str(settings.limit()),
    }
    params = {  # a run's params cannot change, so none that --resume may change
        "data": dataset.name,
        "data_hash": inputs.data_hash,
        "n_rows": inputs.n_rows,
        "n_rows_searched": dataset.n_rows,
        "n_columns": len(dataset.schema.columns),
        "target": dataset.target,
        "task": dataset.task,
        "metric": inputs.metric.name,
        "seed": settings.seed,
    }
    return Recording(
        name=inputs.name,
        identity=identity,
        plan_seconds=inputs.seconds,
        params=params,
        experiment=settings.experiment,
        resume=settings.resume,
        track=settings.track,
        notify=notify,
    )


def log_trial(recording: Recording, trial: Trial) -> None:
    arrays = np.stack([trial.predictions, trial.nested]).astype("<f4")
    fields = {
        **{name: getattr(trial, name) for name in _PLACE},
        "ticket": {"spec": asdict(trial.proposed), "start": trial.start},
        "outcome": {
            **{name: getattr(trial, name) for name in _RESULT},
            "spec": asdict(trial.spec),
            "head": trial.head and asdict(trial.head),
        },
        "shape": arrays.shape,
    }
    recording.log_trial(fields, arrays.tobytes())


def earlier_trials(recording: Recording, scorer: Scorer, notify: Notify) -> list[Trial]:
    """Another release may have validated in another way. Its trials stay on record only."""
    try:
        trials = [_trial(*entry) for entry in recording.earlier]
    except (ValueError, KeyError, TypeError) as error:
        fix = "Restore it, or leave out --resume to start afresh"
        raise InputError(f"The trial log is damaged. {fix}.") from error
    outdated = [t for t in trials if t.index is not None and not _is_scored_alike(t, scorer)]
    if outdated:
        notify(f"{len(outdated)} trials were scored in another way, and are run again.")
    return [replace(t, index=None, state="stopped") if t in outdated else t for t in trials]


def _trial(fields: dict[str, Any], arrays: bytes) -> Trial:
    predictions, nested = np.frombuffer(arrays, "<f4").reshape(fields["shape"])
    ticket, outcome = fields["ticket"], fields["outcome"]
    return Trial(
        Spec(**ticket["spec"]),
        **{name: fields[name] for name in _PLACE},
        **{name: outcome[name] for name in _RESULT},
        start=ticket["start"],
        point=outcome["spec"]["params"],
        predictions=predictions,
        nested=nested,
        head=outcome["head"] and _head(outcome["head"]),
    )


def _head(fields: dict[str, Any]) -> Head:
    if "warp" not in fields:
        slopes, offsets = np.array(fields["slopes"]), np.array(fields["offsets"])
        return Calibrator(fields["kind"], slopes, offsets, fields["shares_a_score"])
    warp = fields["warp"] | {"units": TargetScaler(**fields["warp"]["units"])}
    return LinearCalibrator(Warp(**warp), fields["slope"], fields["intercept"])


def _is_scored_alike(trial: Trial, scorer: Scorer) -> bool:
    if trial.state != "finished":
        return True
    if trial.head and trial.head.shifts and not scorer.may_shift:
        return False
    return len(trial.predictions) == len(scorer.truth) and math.isclose(
        scorer.loss(trial.predictions), trial.metrics["loss"], rel_tol=1e-4, abs_tol=1e-9
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]

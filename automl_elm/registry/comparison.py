"""Two models side by side: would one break the other's callers, and which is better."""

import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.metrics import Answers, Metric, choose_metric
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.runtime.model import Model
from automl_elm.runtime.overlap import warn_of_overlap
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows

_RESAMPLES = 1_000
_LARGEST_RESAMPLE = 10_000
_ANY_WORDS = {"boolean", "category", "text"}  # kinds that accept the same cells


@dataclass(frozen=True)
class Standing:
    version: int
    score: float
    bytes: int
    latency_ms: float  # of one row, in ONNX Runtime
    trained_on_share: float  # of the rows, roughly
    # Its score less the first version's, with a 95% interval.
    difference: float | None = None
    difference_interval: tuple[float, float] | None = None
    verdict: str | None = None  # better, worse or unclear


@dataclass(frozen=True)
class Comparison:
    metric: str
    n_rows: int
    versions: list[Standing]


def breaking_changes(old: ModelInfo, new: ModelInfo) -> list[str]:
    """What a caller of `old` would stumble over, each as the end of "It ..."."""
    if (old.task, old.target) != (new.task, new.target):
        return [f"does {new.task} of {new.target!r}, not {old.task} of {old.target!r}"]
    before, after = ({c.name: c.kind for c in info.schema.columns} for info in (old, new))
    changes = [f"needs a new column {name!r}" for name in after if name not in before]
    changes += [
        f"lacks the input {name!r}, and ONNX Runtime refuses a call that passes it"
        for name in before
        if name not in after
    ]
    changes += [
        f"takes {name!r} as {kind}, not as {before[name]}"
        for name, kind in after.items()
        if before.get(name, kind) != kind and not {kind, before[name]} <= _ANY_WORDS
    ]
    scales = {c.name: c.percent for c in (*old.schema.columns, old.schema.target)}
    changes += [
        f"has {c.name!r} on another scale, as 0.51 is to 51"
        for c in (*new.schema.columns, new.schema.target)
        if not new.classes or c is not new.schema.target
        if {c.percent, scales.get(c.name)} == {"fraction", "points"}
    ]
    classes = [f"has a new class {label!r}" for label in new.classes if label not in old.classes]
    classes += [f"lacks the class {label!r}" for label in old.classes if label not in new.classes]
    if not classes and (old.classes, old.integer_labels) != (new.classes, new.integer_labels):
        classes = ["gives its classes in another order or type"]
    return changes + classes


def compare(
    models: Mapping[int, Model],
    source: Any,
    metric_name: str | None,
    options: TableOptions,
    notify: Notify,
) -> Comparison:
    """Score versions on the same rows, each against the first."""
    (first_number, first), *_ = models.items()
    metric = choose_metric(metric_name or first.info.metric, first.info.task)
    standings: list[Standing] = []
    for number, model in models.items():
        if (model.info.task, model.info.target) != (first.info.task, first.info.target):
            raise InputError(
                f"Version {number} cannot be compared with version {first_number}: it "
                f"{breaking_changes(first.info, model.info)[0]}. Score each with `evaluate`."
            )
        rows = model.labelled(source, options, notify if model is first else lambda _: None)
        answers = model.answers(rows)
        if model is first:
            baseline = answers
            if why := metric.why_undefined and metric.why_undefined(answers):
                raise InputError(
                    f"{metric.name} cannot judge versions here: {why}. "
                    "Pass other rows, or another --metric."
                )
        elif rows.n_rows != len(baseline.truth):
            raise InputError(
                f"Versions {first_number} and {number} read different rows of {source}. "
                "Remove the rows that lack a target or a weight."
            )
        answers = _judged_like(answers, model.info, baseline, first.info)
        share = model.info.trained_share(rows)
        warn_of_overlap(share, notify, f"Version {number}")
        standing = Standing(
            number, metric.score(answers), len(model.content), _latency_ms(model, rows), share
        )
        standings.append(standing if model is first else _set(standing, answers, baseline, metric))
    return Comparison(metric.name, len(baseline.truth), standings)


def paired_difference(
    answers: Answers, baseline: Answers, metric: Metric
) -> tuple[float, tuple[float, float]]:
    """The difference of two scores on the same rows, with a 95% bootstrap interval."""
    difference = metric.score(answers) - metric.score(baseline)
    counted = np.flatnonzero(baseline.weights)
    size = min(len(counted), _LARGEST_RESAMPLE)
    random = np.random.default_rng(0)
    resamples = (random.choice(counted, size) for _ in range(_RESAMPLES))
    drawn = [metric.score(answers.take(r)) - metric.score(baseline.take(r)) for r in resamples]
    # A smaller resample scatters more widely, by the root of the ratio of sizes.
    reach = (np.quantile(drawn, [0.025, 0.975]) - difference) * (size / len(counted)) ** 0.5
    return difference, (difference + float(reach[0]), difference + float(reach[1]))


def _set(standing: Standing, answers: Answers, baseline: Answers, metric: Metric) -> Standing:
    difference, (low, high) = paired_difference(answers, baseline, metric)
    verdict = "better" if (low > 0) == metric.higher_is_better else "worse"
    return replace(
        standing,
        difference=difference,
        difference_interval=(low, high),
        verdict="unclear" if low <= 0 <= high else verdict,
    )


def _judged_like(answers: Answers, own: ModelInfo, baseline: Answers, first: ModelInfo) -> Answers:
    """With the first version's weights and positive class."""
    label = None if first.positive is None else first.classes[first.positive]
    positive = own.classes.index(label) if label in own.classes else None
    return replace(answers, weights=baseline.weights, positive=positive)


def _latency_ms(model: Model, rows: LabelledRows) -> float:
    seconds = []
    for row in range(101):
        feeds = rows.feeds(np.array([row % rows.n_rows]))
        started = time.perf_counter()
        model.run(feeds)
        seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)

"""Versions side by side on the same rows: which is better, and how sure is that."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.metrics import Answers, Metric, choose_metric
from automl_elm.registry.compatibility import breaking_changes
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.runtime.model import Model
from automl_elm.runtime.overlap import warn_of_overlap
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows

FEWEST_ROWS = 10  # a bootstrap of fewer is far too sure of itself
_RESAMPLES = 1_000
_LARGEST_RESAMPLE = 10_000

type Interval = tuple[float, float]


@dataclass(frozen=True)
class VersionScore:
    version: int
    score: float
    bytes: int
    latency_ms: float  # of one row, in ONNX Runtime
    trained_on_share: float  # of the rows, roughly
    # Its score less the first version's, with a 95% interval. A lone version faces a constant.
    difference: float | None = None
    difference_interval: Interval | None = None
    verdict: str | None = None  # better, worse or unclear


@dataclass(frozen=True)
class Comparison:
    metric: str
    n_rows: int
    versions: list[VersionScore]


def compare(
    models: Mapping[int, Model],
    source: Any,
    metric_name: str | None,
    options: TableOptions,
    notify: Notify,
) -> Comparison:
    """Score versions on the same rows, each against the first.

    The metric, the weights and the positive class do not depend on the versions' order.
    """
    oldest, first = min(models), next(iter(models))
    info = models[oldest].info
    for number, model in models.items():
        if (model.info.task, model.info.target) != (info.task, info.target):
            raise InputError(
                f"Version {number} cannot be compared with version {oldest}: it "
                f"{breaking_changes(info, model.info)[0]}. Score each with `evaluate`."
            )
    metric = choose_metric(metric_name or info.metric, info.task)
    rows = {
        number: model.labelled(source, options, notify if number == oldest else lambda _: None)
        for number, model in models.items()
    }
    weights = _shared_weights(rows, notify)
    answers = {
        number: replace(
            model.answers(rows[number]), weights=weights, positive=_positive(model.info, info)
        )
        for number, model in models.items()
    }
    if why := metric.why_undefined(answers[oldest]):
        raise InputError(
            f"{metric.name} cannot compare versions here: {why}. "
            "Pass other rows, or another --metric."
        )
    scores = []
    for number, model in models.items():
        share = model.info.trained_share(rows[number])
        warn_of_overlap(share, notify, f"Version {number}")
        facts = metric.score(answers[number]), len(model.content), _latency_ms(model, rows[number])
        against: tuple[Any, ...] = ()
        if number != first or len(models) == 1:
            other = metric.score if number != first else metric.constant_score
            difference, interval = paired_difference(answers[number], answers[first], metric, other)
            against = difference, interval, _verdict(interval, metric)
        scores.append(VersionScore(number, *facts, share, *against))
    return Comparison(metric.name, len(weights), scores)


def paired_difference(
    answers: Answers, baseline: Answers, metric: Metric, score_baseline: Callable[[Answers], float]
) -> tuple[float, Interval | None]:
    """The difference of two scores on the same rows, with a 95% bootstrap interval."""
    difference, weights = metric.score(answers) - score_baseline(baseline), baseline.weights
    if round(weights.sum() ** 2 / (weights @ weights), 6) < FEWEST_ROWS:  # Kish's sample size
        return difference, None
    counted = np.flatnonzero(weights)
    size = min(len(counted), _LARGEST_RESAMPLE)
    random = np.random.default_rng(0)
    resamples = (random.choice(counted, size) for _ in range(_RESAMPLES))
    drawn = [metric.score(answers.take(r)) - score_baseline(baseline.take(r)) for r in resamples]
    # A smaller resample scatters more widely, by the root of the ratio of sizes.
    spread = (np.nanquantile(drawn, [0.025, 0.975]) - difference) * (size / len(counted)) ** 0.5
    return difference, (difference + float(spread[0]), difference + float(spread[1]))


def _verdict(interval: Interval | None, metric: Metric) -> str:
    if interval is None or not (interval[0] > 0 or interval[1] < 0):
        return "unclear"
    return "better" if (interval[0] > 0) == metric.higher_is_better else "worse"


def _shared_weights(rows: Mapping[int, LabelledRows], notify: Notify) -> np.ndarray:
    """Those of the versions that were trained with weights, which must agree."""
    versions = " and ".join(map(str, sorted(rows)))
    if len(sizes := {each.n_rows for each in rows.values()}) > 1:
        raise InputError(
            f"Versions {versions} read different rows. Remove those without a target or a weight."
        )
    weighted = {number: each.weights for number, each in rows.items() if each.weights is not None}
    if not weighted:
        return np.ones(sizes.pop())
    weights = weighted[min(weighted)]
    if not all(np.array_equal(weights, others) for others in weighted.values()):
        raise InputError(
            f"Versions {versions} take their weights from different columns. "
            "Leave only the column that should count in the rows."
        )
    if len(weighted) < len(rows):
        notify(f"Every version is scored with the weights of version {min(weighted)}.")
    return weights


def _positive(own: ModelInfo, oldest: ModelInfo) -> int | None:
    """The oldest version's positive class, as a position among this version's classes."""
    label = None if oldest.positive is None else oldest.classes[oldest.positive]
    return own.classes.index(label) if label in own.classes else None


def _latency_ms(model: Model, rows: LabelledRows) -> float:
    seconds = []
    for row in range(101):
        feeds = rows.feeds(np.array([row % rows.n_rows]))
        started = time.perf_counter()
        model.run(feeds)
        seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)

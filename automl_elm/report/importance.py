"""Permutation importance: how much worse the exported model gets when a column is shuffled."""

import math
import time

import numpy as np

from automl_elm.metrics import Answers, choose_metric
from automl_elm.runtime.model import Model
from automl_elm.table.rows import Feeds, LabelledRows

_ROWS = 400  # in a round; with fewer, a rare class can reverse the ranking
_MOST_ROUNDS = 3
_LEAST_SECONDS_A_CELL = 1e-8


def column_importance(model: Model, dataset: LabelledRows, seconds: float) -> dict[str, float]:
    """Of every column, or of none if `seconds` are too few: a part would be a wrong ranking."""
    deadline = time.perf_counter() + seconds
    names = [column.name for column in model.info.schema.columns]
    if len(names) ** 2 * min(dataset.n_rows, _ROWS) * _LEAST_SECONDS_A_CELL > seconds:
        return {}
    strata, random = _strata(dataset, len(model.info.classes)), np.random.default_rng(0)
    rounds: list[list[float]] = []
    while len(rounds) < _MOST_ROUNDS and (
        rises := _rises(model, dataset, *_stratified_sample(strata, random), deadline)
    ):
        rounds.append(rises)
    return dict(zip(names, np.mean(rounds, axis=0).tolist(), strict=True)) if rounds else {}


def _strata(dataset: LabelledRows, n_classes: int) -> list[np.ndarray]:
    """The rows of each class that have a weight."""
    rows = np.arange(dataset.n_rows) if dataset.weights is None else np.flatnonzero(dataset.weights)
    if not n_classes:
        return [rows]
    classes = dataset.y[rows].astype(np.min_scalar_type(n_classes))  # small integers sort faster
    by_class = np.split(rows[np.argsort(classes, kind="stable")], np.bincount(classes).cumsum())
    return [stratum for stratum in by_class if len(stratum)]


def _stratified_sample(
    strata: list[np.ndarray], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows in random order, and how many each stands for. Half go to all classes alike."""
    n_rows, rows, represented = sum(map(len, strata)), [], []
    for stratum in strata:
        share = (1 / len(strata) + len(stratum) / n_rows) / 2
        size = min(len(stratum), math.ceil(share * _ROWS))
        rows.append(random.choice(stratum, size, replace=False))
        represented.append(np.full(size, len(stratum) / size))
    order = random.permutation(sum(map(len, rows)))
    return np.concatenate(rows)[order], np.concatenate(represented)[order]


def _rises(
    model: Model, dataset: LabelledRows, rows: np.ndarray, represented: np.ndarray, deadline: float
) -> list[float]:
    """The rise in loss for each column. Empty as soon as it is clear that time will run out."""
    # Each row takes its neighbour's cell, so it stands for all such pairs of rows.
    weights = represented * np.roll(represented, 1)
    weights *= 1.0 if dataset.weights is None else dataset.weights[rows]
    # Log loss or RMSE whatever was optimised: accuracy moves too coarsely on a small sample.
    metric, feeds = choose_metric(None, model.info.task), dataset.feeds(rows)

    def loss(feeds: Feeds) -> float:
        outputs = model.run(feeds)
        probabilities = outputs.get("probabilities", np.empty((len(rows), 0)))
        return metric.score(Answers(dataset.y[rows], outputs["prediction"], weights, probabilities))

    intact, rises, fastest = loss(feeds), list[float](), math.inf
    for name, cells in feeds.items():
        started = time.perf_counter()
        if started + (fastest * (len(feeds) - len(rises)) if len(rises) > 1 else 0) > deadline:
            return []
        rises.append(loss(feeds | {name: np.roll(cells, 1)}) - intact)
        fastest = min(fastest, time.perf_counter() - started)
    return rises

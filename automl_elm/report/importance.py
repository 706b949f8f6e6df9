"""Which columns the exported model leans on: how much worse it gets when one is shuffled."""

import time

import numpy as np

from automl_elm.metrics import Answers, Metric, choose_metric
from automl_elm.runtime.model import CHUNK_ROWS, Model
from automl_elm.table.rows import Feeds, LabelledRows

_FEWEST_ROWS, _MOST_ROWS = 24, 1_000


def importance_metric(task: str) -> Metric:
    """Log loss or RMSE whatever was optimised: accuracy moves too coarsely on a small sample."""
    return choose_metric(None, task)


def column_importance(model: Model, dataset: LabelledRows, seconds: float) -> dict[str, float]:
    """On as many rows as `seconds` allow. If even the fewest are too many, columns are missing."""
    deadline = time.perf_counter() + seconds
    columns = list(model.info.schema.columns)
    random = np.random.default_rng(0)
    rows = random.choice(dataset.n_rows, min(dataset.n_rows, _MOST_ROWS), replace=False)
    if dataset.weights is not None:
        rows = rows[dataset.weights[rows] > 0]
    if len(rows) < 2:
        return {}
    trial = dataset.feeds(rows[:_FEWEST_ROWS])
    model.run(trial)  # the first run also allocates
    started = time.perf_counter()
    model.run(trial)
    now = time.perf_counter()
    affordable = 0.8 * (deadline - now) / ((now - started) / _FEWEST_ROWS) / (len(columns) + 1)
    rows = rows[: max(_FEWEST_ROWS, int(affordable))]

    feeds = dataset.feeds(rows)
    (intact,) = _losses(model, feeds, dataset, rows)
    importance = {}
    at_once = max(1, CHUNK_ROWS // 4 // len(rows))  # a call costs much when there are many inputs
    for start in range(0, len(columns), at_once):
        if time.perf_counter() > deadline:
            break
        batch = columns[start : start + at_once]
        copies = {name: np.tile(values, len(batch)) for name, values in feeds.items()}
        for k, column in enumerate(batch):
            # The rows are in random order, so a shift gives each the value of a random other.
            copies[column.input].reshape(len(batch), -1)[k] = np.roll(feeds[column.input], 1)
        for column, loss in zip(batch, _losses(model, copies, dataset, rows), strict=True):
            importance[column.name] = loss - intact
    return importance


def _losses(model: Model, copies: Feeds, dataset: LabelledRows, rows: np.ndarray) -> list[float]:
    """The loss on each copy of the rows."""
    outputs, metric = model.run(copies), importance_metric(model.info.task)
    truth = dataset.y[rows]
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    losses = []
    for start in range(0, len(outputs["prediction"]), len(rows)):
        part = {name: values[start : start + len(rows)] for name, values in outputs.items()}
        probabilities = part.get("probabilities", np.empty((len(rows), 0)))
        losses.append(metric.score(Answers(truth, part["prediction"], weights, probabilities)))
    return losses

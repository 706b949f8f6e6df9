"""Scores of rows that a model has not learned from, at a bounded cost: for C and calibration.

`copies` is the number of observations that each distinct row stands for. One is left out at a time.
"""

from dataclasses import replace

import numpy as np

from automl_elm.elm import methods
from automl_elm.elm.job import Job, Predictor, Rows, Sums
from automl_elm.elm.linalg.gram import accumulate
from automl_elm.elm.linalg.threads import blas_threads
from automl_elm.elm.solvers.kernel_ridge import kernel_leave_one_out
from automl_elm.elm.solvers.ridge import RidgeSums, leave_one_out_errors, ridge_leave_one_out
from automl_elm.estimators.arrays import Arrays

_COSTS = np.logspace(-4, 6, 21)
_SAMPLE_ROWS = 2000
_N_FOLDS = 3
_ENOUGH_ROWS = 500  # no further fold is fitted once so many rows have been scored
_ROWS_PER_WEIGHT = 12  # with so many, a model scores its own rows hardly better than new ones


def _scored(rows: Rows, scores: np.ndarray) -> Arrays:
    assert rows.labels is not None
    return Arrays(scores, rows.labels[:, None], rows.weights_or_ones.astype(np.float64))


def leading_of_each_class(labels: np.ndarray) -> np.ndarray:
    """The positions of a sample in which rare classes are whole and common ones are cut."""
    order, counts = labels.argsort(kind="stable"), np.bincount(labels)
    ranks = np.empty(len(labels), np.intp)
    ranks[order] = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    least = _SAMPLE_ROWS // (4 * len(counts)) + 5
    return np.flatnonzero(ranks < np.maximum(counts * _SAMPLE_ROWS // len(labels), least)[labels])


def _sample_of(rows: Rows) -> np.ndarray:
    """Positions of labelled rows. The rows come shuffled, so the leading ones are a fair sample."""
    labelled = np.flatnonzero(rows.weights_or_ones > 0)
    if rows.labels is None:
        return labelled[:_SAMPLE_ROWS]
    return labelled[leading_of_each_class(rows.labels[labelled])]


def _costs(rows: Rows, copies: np.ndarray) -> list[float]:
    """The values of C to try, whatever the unit of the weights."""
    return (_COSTS * copies.sum() / rows.weights_or_ones.sum(dtype=np.float64)).tolist()


def sums_with_best_cost(job: Job, copies: np.ndarray) -> RidgeSums:
    """A ridge fit at the C with the least leave-one-out error on a sample of the rows."""
    rows, at, costs = job.rows, _sample_of(job.rows), _costs(job.rows, copies)
    sums = RidgeSums.of(job.changed(C=costs[0]))
    sample = rows.take(at)
    sample, importance = replace(sample, x=sums.layer(sample.x)), sample.weights_or_ones
    if rows.labels is not None:
        totals = np.bincount(rows.labels, rows.weights_or_ones)[rows.labels[at]]
        importance = importance * totals / np.bincount(rows.labels[at], importance)[rows.labels[at]]
    rounding = 1e-15 * sums.gram.hh.trace()  # a smaller penalty would leave the system singular
    costs = [costs[0], *(cost for cost in costs[1:] if 1 / cost > rounding)]

    def best(sums: RidgeSums) -> RidgeSums:
        with blas_threads(sums.layer.width):
            errors = leave_one_out_errors(sums.gram, costs, sample, 1 / copies[at], importance)
        return replace(sums, C=costs[errors.argmin()])

    sums = best(sums)
    if rows.x.dtype == np.float64 or sums.gram.outweighs_float32_rounding(1 / sums.C):
        return sums
    return best(replace(sums, gram=accumulate(sums.layer, rows, dtype=np.float64)))


def holdout_cost(job: Job, copies: np.ndarray) -> float:
    """The C that does best on a fifth of the rows, where leave-one-out is biased or too dear."""
    rows, costs, n_held = job.rows, _costs(job.rows, copies), len(job.rows) // 5
    held, train = rows.take(slice(n_held)), rows.take(slice(n_held, None))
    steps = methods.path(Job(job.recipe, train, held.x, {"C": costs}))
    errors = [held.weights_or_ones @ np.square(s.scores - held.targets).sum(axis=1) for s in steps]
    return costs[int(np.argmin(errors))]


def kernel_with_scores(job: Job, copies: np.ndarray) -> tuple[Predictor, Arrays]:
    """The exact kernel, whose factor also gives leave-one-out scores."""
    rows = job.rows
    at = _sample_of(rows)[:: 2 if len(rows) > 1000 else 1]
    sample_last = rows.take(np.r_[np.delete(np.arange(len(rows)), at), at])
    model, scores = kernel_leave_one_out(replace(job, rows=sample_last), 1 / copies[at])
    return model, _scored(rows.take(at), scores)


def score_new_rows(model: Predictor, sums: Sums | None, rows: Rows, copies: np.ndarray) -> Arrays:
    """A sample's scores: by leave-one-out for a ridge fit on few rows, else the model's own."""
    sample = rows.take(at := _sample_of(rows))
    if isinstance(sums, RidgeSums) and len(rows) < _ROWS_PER_WEIGHT * sums.layer.width:
        hidden = replace(sample, x=sums.layer(sample.x))
        return _scored(sample, ridge_leave_one_out(sums.gram, 1 / sums.C, hidden, 1 / copies[at]))
    return _scored(sample, model.scores(sample.x))


def score_training_rows(
    model: Predictor, sums: Sums | None, job: Job, copies: np.ndarray
) -> Arrays:
    """By folds, unless there is a shortcut. A row's copies are dealt out among the folds."""
    rows, recipe, weights = job.rows, job.recipe, job.rows.weights_or_ones
    assert rows.labels is not None
    n_nodes = job.params.pool_size(recipe.layer.L) if recipe.solver == "pruned" else recipe.layer.L
    n_weights = n_nodes + rows.x.shape[1] * recipe.layer.direct
    # Cells have a weight for each row, and grown nodes were each chosen by the labels.
    may_memorise = recipe.solver in ("kernel", "grown")
    has_plenty = np.count_nonzero(weights) >= _ROWS_PER_WEIGHT * n_weights and not may_memorise
    if has_plenty or isinstance(sums, RidgeSums):
        return score_new_rows(model, sums, rows, copies)
    first = rows.labels.argsort(kind="stable").argsort()
    parts: list[Arrays] = []
    for fold in range(min(_N_FOLDS, len(rows))):
        share = np.ceil((copies - (fold - first) % _N_FOLDS) / _N_FOLDS) / copies
        held, kept = ((weights * part).astype(weights.dtype) for part in (share, 1 - share))
        train = replace(rows, weights=kept).take((kept > 0) | (weights == 0))
        test = replace(rows, weights=held).take(held > 0)
        if len(test) and kept.any():
            parts.append(_scored(test, methods.fit(recipe, train).scores(test.x)))
        if sum(map(len, parts)) >= _ENOUGH_ROWS:
            break
    return sum(parts[1:], parts[0]) if parts else score_new_rows(model, None, rows, copies)

"""Scores of rows that a model has not learned from, at a bounded cost, and their calibration."""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm import methods
from automl_elm.elm.heads.calibration import Calibrator, fit_calibrator
from automl_elm.elm.job import Job, Predictor, Rows
from automl_elm.elm.solvers.pruning.solver import pool_size

SAMPLE_ROWS = 2000
_N_FOLDS = 3
_ENOUGH_ROWS = 500  # no further fold is fitted once so many rows have been scored


@dataclass(frozen=True)
class Scored:
    scores: np.ndarray  # (m, K)
    labels: np.ndarray
    weights: np.ndarray

    def followed_by(self, newer: Scored) -> Scored:
        """The newest rows of each class, in a bounded number."""
        pairs = zip(vars(newer).values(), vars(self).values(), strict=True)
        scores, labels, weights = (np.concatenate(pair) for pair in pairs)
        kept = leading_of_each_class(labels)
        return Scored(scores[kept], labels[kept], weights[kept])

    def calibrator(self, kind: str, class_totals: np.ndarray) -> Calibrator:
        """Each class's rows are weighed up to that class's total weight."""
        sampled = np.bincount(self.labels, self.weights)[self.labels]
        weights = self.weights * class_totals[self.labels] / sampled
        scores = self.scores.astype(np.float64)
        fitted = fit_calibrator(scores, self.labels, weights, kind)
        if not fitted.slopes.any():  # held-out rows show nothing: let the scores still break ties
            fitted.slopes[0] = 0.01 / max(float(np.abs(scores).max()), 1.0)
        return fitted


def leading_of_each_class(labels: np.ndarray) -> np.ndarray:
    """The positions of a sample in which rare classes are whole and common ones are cut."""
    counts = np.bincount(labels)
    allowed = np.maximum(counts * SAMPLE_ROWS // len(labels), SAMPLE_ROWS // (4 * len(counts)) + 5)
    return np.flatnonzero(_ranks_in_class(labels) < allowed[labels])


def _ranks_in_class(labels: np.ndarray) -> np.ndarray:
    order, counts = labels.argsort(kind="stable"), np.bincount(labels)
    ranks = np.empty(len(labels), np.intp)
    ranks[order] = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    return ranks


def sample_of(rows: Rows) -> np.ndarray:
    """Positions of labelled rows. The rows come shuffled, so the leading ones are a fair sample."""
    labelled = np.flatnonzero(rows.weights_or_ones > 0)
    if rows.labels is None:
        return labelled[:SAMPLE_ROWS]
    return labelled[leading_of_each_class(rows.labels[labelled])]


def scored(rows: Rows, scores: np.ndarray) -> Scored:
    assert rows.labels is not None
    return Scored(scores, rows.labels, rows.weights_or_ones.astype(np.float64))


def is_plenty(n_rows: float, n_weights: int) -> bool:
    """Whether a model scores its own rows hardly better than new ones."""
    return n_rows >= 12 * n_weights


def score_by_folds(model: Predictor, job: Job, copies: np.ndarray) -> Scored:
    """For a solver with no leave-one-out shortcut. A row's copies are dealt out among the folds."""
    rows, recipe, weights = job.rows, job.recipe, job.rows.weights_or_ones
    assert rows.labels is not None
    n_nodes = pool_size(recipe) if recipe.solver == "pruned" else recipe.L
    if is_plenty((weights > 0).sum(), n_nodes + rows.x.shape[1] * recipe.direct):
        sample = rows.take(sample_of(rows))
        return scored(sample, model.scores(sample.x))
    whole, first = np.maximum(copies, 1) // 1, rows.labels.argsort(kind="stable").argsort()
    parts: list[Scored] = []
    for fold in range(min(_N_FOLDS, len(rows))):
        share = np.ceil((whole - (fold - first) % _N_FOLDS) / _N_FOLDS) / whole
        held, kept = ((weights * part).astype(weights.dtype) for part in (share, 1 - share))
        train = replace(rows, weights=kept).take((kept > 0) | (weights == 0))
        test = replace(rows, weights=held).take(held > 0)
        if len(test) and kept.any():
            refitted = methods.fit(recipe, train)
            parts.append(scored(test, refitted.scores(test.x)))
        if sum(len(part.labels) for part in parts) >= _ENOUGH_ROWS:
            break
    if not parts:
        return scored(rows, model.scores(rows.x))
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Scored(*(np.concatenate(column) for column in columns))

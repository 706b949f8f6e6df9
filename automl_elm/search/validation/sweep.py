"""Picks the best point of a trial's sweep, and calibrates it, from out-of-fold scores."""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.heads.targets import Warp
from automl_elm.elm.solvers.logistic import log_softmax, per_class
from automl_elm.search.validation.scorer import Head, Scorer


def rough_losses(scorer: Scorer, scores: np.ndarray, kind: str | Warp) -> np.ndarray:
    """Each row's loss before calibration, which would cost too much at every point."""
    if isinstance(kind, Warp):
        return scorer.row_losses(scorer.row_scores(kind.undo(scores)))
    scores, rows = per_class(np.ascontiguousarray(scores.T)), np.arange(len(scores))
    if kind == "logits":
        return -log_softmax(scores)[scorer.truth, rows]
    # The squared error of the best multiple of the scores, since calibration will rescale them.
    scores = scores - scores.mean(axis=0)
    scores -= scores.mean(axis=1, keepdims=True)
    shares = np.bincount(scorer.truth, minlength=len(scores)) / len(rows)
    agreement = scores[scorer.truth, rows] - shares.astype(scores.dtype) @ scores
    size = np.einsum("kn,kn->n", scores, scores)
    slope = max(0.0, agreement @ scorer.weights) / (size @ scorer.weights + 1e-30)
    return (
        (1 - 2 * shares + shares @ shares)[scorer.truth] - 2 * slope * agreement + slope**2 * size
    )


@dataclass(frozen=True)
class Pick:
    at: int
    path_losses: list[float]
    head: Head  # fitted on all scored rows, for the final model
    predictions: np.ndarray  # at that point, each part calibrated on the others
    nested: np.ndarray  # likewise, but each part's point was also picked on the others


def pick(scorer: Scorer, scores: list[np.ndarray], kind: str | Warp) -> Pick:
    """`scores` has the (n, K) out-of-fold scores of each point."""
    splits = scorer.splits()
    fitting_weights = np.array(
        [scorer.weights * fitting for fitting, _ in splits] + [scorer.weights]
    )
    totals = np.array([fitting_weights @ rough_losses(scorer, each, kind) for each in scores])
    totals[~np.isfinite(totals)] = np.inf
    *picked_without, best = totals.argmin(axis=0).tolist()
    if totals[best, -1] == np.inf:
        raise FloatingPointError("the scores are not finite")
    head = scorer.fit_head(scores[best], kind)
    predictions = np.empty((len(scorer.truth), max(scorer.n_classes, 1)), np.float32)
    nested = predictions.copy()
    for (fitting, scored), other in zip(splits, picked_without, strict=True):
        others = scorer.take(fitting)
        fair = {at: others.fit_head(scores[at][fitting], kind, head) for at in {best, other}}
        predictions[scored] = fair[best](scores[best][scored])
        nested[scored] = fair[other](scores[other][scored])
    return Pick(best, (totals[:, -1] / scorer.weights.sum()).tolist(), head, predictions, nested)

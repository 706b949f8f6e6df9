"""Twin methods that learn what the planes see: ELSTSVM's nodes and FSTBSVM's inputs."""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import Job, Rows
from automl_elm.elm.layers.maps import AdditiveNodes, Layer, draw_layer
from automl_elm.elm.solvers.twin.classes import planes_for_each_cost
from automl_elm.elm.solvers.twin.rules import Planes
from automl_elm.onnx import Value

SHARES_OF_INPUTS = (1.0, 0.7, 0.45, 0.25, 0.1)
SELECTION_FOLDS = 3
SELECTION_ROWS = 1500
BOOTSTRAP_ROWS = 2000


@dataclass(frozen=True)
class Columns:
    positions: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.positions]

    def emit(self, x: Value) -> Value:
        return x.take(self.positions, axis=1)


def plane_layer(job: Job) -> Layer:
    """The inputs, and nodes whose weights are linear twin planes of bootstrap samples."""
    rows, recipe, random = job.rows, job.recipe, job.random(stream=3)
    linear = replace(recipe, map="additive", L=0, direct=True, plane_loss="squares", C=1.0)
    layer = draw_layer(linear, rows.x)
    members = [np.flatnonzero(rows.labels == label) for label in range(rows.n_classes)]
    share = min(1.0, BOOTSTRAP_ROWS / len(rows))
    sample, planes = rows, [np.empty((layer.width, 0))]
    for _ in range(-(-recipe.L // rows.n_classes)):
        planes += planes_for_each_cost(replace(job, recipe=linear, rows=sample, sweep={}), layer)
        drawn = [random.choice(each, int(np.ceil(share * len(each)))) for each in members]
        sample = rows.take(np.concatenate(drawn))
    weights = np.hstack(planes)[1:, : recipe.L]
    sums = sample.x @ weights
    gains = recipe.scale / np.where(sums.std(axis=0) > 1e-9, sums.std(axis=0), 1)
    nodes = AdditiveNodes(weights * gains, -sums.mean(axis=0) * gains, recipe.activation)
    return replace(layer, nodes=nodes)


def rank_inputs(rows: Rows) -> np.ndarray:
    """The inputs by falling ratio of their variance between classes to that within them."""
    members = (rows.labels == np.arange(rows.n_classes)[:, None]) * rows.weights_or_ones
    centred = rows.x - np.average(rows.x, axis=0, weights=rows.weights)
    between = (np.square(members @ centred) / (members.sum(axis=1)[:, None] + 1e-12)).sum(axis=0)
    total = rows.weights_or_ones @ np.square(centred)
    return np.argsort(-between / (total + 1e-12), kind="stable")


def select_inputs(job: Job) -> Columns:
    """The leading inputs that classify best across folds. Each fold ranks them afresh."""
    sample = job.rows.take(job.random(stream=4).permutation(len(job.rows))[:SELECTION_ROWS])
    assert sample.labels is not None
    counts = sorted({int(np.ceil(share * sample.x.shape[1])) for share in SHARES_OF_INPUTS})[::-1]
    fold_of = sample.labels.argsort(kind="stable").argsort() % SELECTION_FOLDS
    recipe, hits = replace(job.recipe, C=1.0), np.zeros(len(counts))  # the same for every C
    for fold in np.unique(fold_of):
        train, test = sample.take(fold_of != fold), sample.take(fold_of == fold)
        order = rank_inputs(train)
        for at, count in enumerate(counts):
            keep = Columns(order[:count])
            inner = replace(job, recipe=recipe, rows=replace(train, x=keep(train.x)), sweep={})
            layer = draw_layer(recipe, inner.rows.x)
            (beta,) = planes_for_each_cost(inner, layer)
            scores = Planes.of(layer, beta, recipe.rule).scores(keep(test.x))
            guesses = scores.argmax(axis=1) if train.n_classes > 2 else scores[:, 0] > 0
            hits[at] += test.weights_or_ones @ (guesses == test.labels)
    return Columns(np.sort(rank_inputs(job.rows)[: counts[hits.argmax()]]))

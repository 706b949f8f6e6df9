"""Twin methods that learn what the planes see: ELSTSVM's nodes and FSTBSVM's inputs."""

from dataclasses import replace

import numpy as np

from automl_elm.elm.features.screening import Columns, rank_inputs
from automl_elm.elm.job import Job
from automl_elm.elm.layers.maps import AdditiveNodes, Layer
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.twin.classes import planes_for_each_cost
from automl_elm.elm.solvers.twin.planes import TwinParams
from automl_elm.elm.solvers.twin.rules import Planes

SHARES_OF_INPUTS = (1.0, 0.7, 0.45, 0.25, 0.1)
SELECTION_FOLDS = 3
SELECTION_ROWS = 1500
BOOTSTRAP_ROWS = 2000


def plane_layer(job: Job[TwinParams]) -> Layer:
    """The inputs, and nodes whose weights are linear twin planes of bootstrap samples."""
    rows, wanted, random = job.rows, job.recipe.layer, job.random(stream=3)
    linear = job.changed(map="additive", L=0, direct=True, plane_loss="squares", C=1.0)
    layer = linear.layer()
    members = [np.flatnonzero(rows.labels == label) for label in range(rows.n_classes)]
    share = min(1.0, BOOTSTRAP_ROWS / len(rows))
    sample, planes = rows, [np.empty((layer.width, 0))]
    for _ in range(-(-wanted.L // rows.n_classes)):
        planes += planes_for_each_cost(replace(linear, rows=sample), layer)
        drawn = [random.choice(each, int(np.ceil(share * len(each)))) for each in members]
        sample = rows.take(np.concatenate(drawn))
    weights = Network.of(layer, np.hstack(planes)).beta[1:, : wanted.L]
    sums = sample.x @ weights
    gains = wanted.scale / np.where(sums.std(axis=0) > 1e-9, sums.std(axis=0), 1)
    nodes = AdditiveNodes(weights * gains, -sums.mean(axis=0) * gains, wanted.activation)
    return replace(layer, nodes=nodes)


def narrowed(job: Job[TwinParams], keep: Columns) -> Job[TwinParams]:
    return replace(job.transformed(keep), inverse=np.asarray)  # dropped inputs cannot be restored


def select_inputs(job: Job[TwinParams]) -> Columns:
    """The leading inputs that classify best across folds. Each fold ranks them afresh."""
    sample = job.rows.take(job.random(stream=4).permutation(len(job.rows))[:SELECTION_ROWS])
    assert sample.labels is not None
    counts = sorted({int(np.ceil(share * sample.x.shape[1])) for share in SHARES_OF_INPUTS})[::-1]
    fold_of = sample.labels.argsort(kind="stable").argsort() % SELECTION_FOLDS
    plain, hits = job.changed(C=1.0), np.zeros(len(counts))  # the same for every C
    for fold in np.unique(fold_of):
        train, test = sample.take(fold_of != fold), sample.take(fold_of == fold)
        order = rank_inputs(train)
        for at, count in enumerate(counts):
            keep = Columns(order[:count])
            inner = narrowed(replace(plain, rows=train), keep)
            layer = inner.layer()
            (beta,) = planes_for_each_cost(inner, layer)
            scores = Planes.of(layer, beta, job.params.rule).scores(keep(test.x))
            guesses = scores.argmax(axis=1) if train.n_classes > 2 else scores[:, 0] > 0
            hits[at] += test.weights_or_ones @ (guesses == test.labels)
    return Columns(np.sort(rank_inputs(job.rows)[: counts[hits.argmax()]]))

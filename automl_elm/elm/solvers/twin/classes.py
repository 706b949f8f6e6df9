"""A plane for each class against the rest, and the nodes or inputs that some methods learn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from automl_elm.elm.features.screening import Columns, rank_inputs
from automl_elm.elm.job import Job, Rows
from automl_elm.elm.layers.maps import AdditiveNodes, Layer
from automl_elm.elm.linalg.gram import accumulate, precise_columns
from automl_elm.elm.linalg.threads import spread
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.ridge import precise_grams
from automl_elm.elm.solvers.twin.neighbours import fuzzy_scores, roughness
from automl_elm.elm.solvers.twin.planes import PLANES, PlaneProblem, Planes, Side, TwinParams

LOSSES_FROM_SUMS = ("squares", "moments")  # these never hold the hidden outputs in memory


def split_by_class(rows: Rows) -> list[Rows]:
    """Each class's rows, with ones for targets. A row of weight 0 has no label and is left out."""
    ones = replace(rows, targets=np.ones((len(rows), 1), rows.x.dtype))
    is_labelled = rows.weights_or_ones > 0
    return [ones.take((rows.labels == label) & is_labelled) for label in range(rows.n_classes)]


def solve_planes(
    job: Job[TwinParams], layer: Layer, sides: Sequence[Side] = ()
) -> Iterator[np.ndarray]:
    """(L, classes) weights for each of the job's values of C."""
    sides, graph = sides or class_sides(job, layer), np.zeros(())
    total = sum((side.gram for side in sides[1:]), sides[0].gram)
    if job.params.smoothness:
        graph = job.params.smoothness * roughness(job.rows.x, layer(job.rows.x), job.check)

    def solve_one(penalty: np.ndarray, label: int) -> np.ndarray:
        job.check()
        own, (others, *more) = sides[label], [*sides[:label], *sides[label + 1 :]]
        if own.gram.n_rows in (0, total.n_rows):  # a fold may lack a rare class
            return np.eye(len(penalty))[0] * (0.0 if own.gram.n_rows else -1.0)
        if more:
            h, weights = zip(*((side.h, side.weights) for side in (others, *more)), strict=True)
            others = Side(total - own.gram, np.vstack(h), np.hstack(weights))
        return PLANES[job.params.plane_loss](PlaneProblem(own, others, penalty, job))

    for cost in job.values("C"):
        penalty = np.eye(layer.width) / cost + graph
        yield np.column_stack([*spread(partial(solve_one, penalty), range(len(sides)))])


def class_sides(job: Job[TwinParams], layer: Layer) -> list[Side]:
    parts = split_by_class(job.rows)
    if job.params.plane_loss in LOSSES_FROM_SUMS:
        return [Side(gram) for gram in precise_grams(layer, parts, job)]
    columns, grams = precise_columns(layer, parts, 1 / job.values("C")[-1])
    weights = [part.weights_or_ones.astype(np.float64) for part in parts]
    sides = [Side(*each) for each in zip(grams, columns, weights, strict=True)]
    return _with_fuzzy_costs(sides, job) if job.params.fuzzy else sides


def _with_fuzzy_costs(sides: list[Side], job: Job[TwinParams]) -> list[Side]:
    """The scores weigh a row where it is pushed from a plane, and not in its own class's Gram."""
    labels = np.repeat(np.arange(len(sides)), [len(side.h) for side in sides])
    scores = fuzzy_scores(np.vstack([side.h for side in sides]), labels, job.check)
    weighed = []
    for label, side in enumerate(sides):
        own = scores[labels == label]
        kept = Side(side.gram, side.h[own > 0], (side.weights * own)[own > 0])
        weighed.append(kept if own.any() else side)
    return weighed


@dataclass(frozen=True)
class ClassSums:
    """For least-squares planes."""

    layer: Layer
    sides: Sequence[Side]
    job: Job[TwinParams]  # without rows

    @classmethod
    def of(cls, job: Job[TwinParams]) -> ClassSums:
        layer, nothing = job.layer(bias=True).on_all_inputs(), np.empty((0, 0))
        return cls(layer, class_sides(job, layer), Job(job.recipe, Rows(nothing, nothing), nothing))

    def plus(self, rows: Rows) -> ClassSums:
        added = (accumulate(self.layer, part, dtype=np.float64) for part in split_by_class(rows))
        pairs = zip(self.sides, added, strict=True)
        return replace(self, sides=[Side(side.gram + gram) for side, gram in pairs])

    def model(self) -> Planes:
        (beta,) = solve_planes(self.job, self.layer, self.sides)
        return Planes.of(self.layer, beta, self.job.params.rule)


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
        planes += solve_planes(replace(linear, rows=sample), layer)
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
            (beta,) = solve_planes(inner, layer)
            scores = Planes.of(layer, beta, job.params.rule).scores(keep(test.x))
            guesses = scores.argmax(axis=1) if train.n_classes > 2 else scores[:, 0] > 0
            hits[at] += test.weights_or_ones @ (guesses == test.labels)
    return Columns(np.sort(rank_inputs(job.rows)[: counts[hits.argmax()]]))

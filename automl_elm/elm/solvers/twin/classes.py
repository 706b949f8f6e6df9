"""A plane for each class against the rest, on one hidden layer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from automl_elm.elm.job import Job, Rows
from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.linalg.gram import Gram, accumulate, precise_columns
from automl_elm.elm.linalg.threads import spread
from automl_elm.elm.solvers.ridge import precise_grams
from automl_elm.elm.solvers.twin.neighbours import fuzzy_scores, roughness
from automl_elm.elm.solvers.twin.planes import PLANES, PlaneProblem, Side, TwinParams
from automl_elm.elm.solvers.twin.rules import Planes

if TYPE_CHECKING:  # it is built on the table of solvers
    from automl_elm.elm.recipe import Recipe

LOSSES_FROM_SUMS = ("squares", "moments")  # these never hold the hidden outputs in memory


def split_by_class(rows: Rows) -> list[Rows]:
    """Each class's rows, with ones for targets. A row of weight 0 has no label and is left out."""
    ones = replace(rows, targets=np.ones((len(rows), 1), rows.x.dtype))
    is_labelled = rows.weights_or_ones > 0
    return [ones.take((rows.labels == label) & is_labelled) for label in range(rows.n_classes)]


def sides_of_sums(grams: Sequence[Gram]) -> list[Side]:
    return [Side(gram, np.empty((0, len(gram.hh))), np.empty(0)) for gram in grams]


def planes_for_each_cost(
    job: Job[TwinParams], layer: Layer, sides: Sequence[Side] = ()
) -> Iterator[np.ndarray]:
    """(L, classes) weights for each of the job's values of C."""
    sides, graph = sides or class_sides(job, layer), np.zeros(())
    if job.params.smoothness:
        graph = job.params.smoothness * roughness(job.rows.x, layer(job.rows.x), job.check)
    for cost in job.values("C"):
        yield solve_planes(sides, np.eye(layer.width) / cost + graph, job)


def solve_planes(sides: Sequence[Side], penalty: np.ndarray, job: Job[TwinParams]) -> np.ndarray:
    total = sum((side.gram for side in sides[1:]), sides[0].gram)

    def solve_one(label: int) -> np.ndarray:
        job.check()
        own, rest = sides[label], [*sides[:label], *sides[label + 1 :]]
        if own.gram.n_rows in (0, total.n_rows):  # a fold may lack a rare class
            return np.eye(len(penalty))[0] * (0.0 if own.gram.n_rows else -1.0)
        others = rest[0]
        if len(rest) > 1:
            h, weights = np.vstack([s.h for s in rest]), np.hstack([s.weights for s in rest])
            others = Side(total - own.gram, h, weights)
        return PLANES[job.params.plane_loss](PlaneProblem(own, others, penalty, job))

    return np.column_stack(spread(solve_one, range(len(sides))))


def class_sides(job: Job[TwinParams], layer: Layer) -> list[Side]:
    parts = split_by_class(job.rows)
    if job.params.plane_loss in LOSSES_FROM_SUMS:
        return sides_of_sums(precise_grams(layer, parts, job))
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
    grams: tuple[Gram, ...]  # one for each class
    recipe: Recipe[TwinParams]

    @classmethod
    def of(cls, job: Job[TwinParams], layer: Layer, sides: Sequence[Side]) -> ClassSums:
        if layer.basis is not None:  # later rows lie outside the span of these
            layer = layer.on_all_inputs()
            sides = class_sides(job, layer)
        return cls(layer, tuple(side.gram for side in sides), job.recipe)

    def plus(self, rows: Rows) -> ClassSums:
        pairs = zip(self.grams, split_by_class(rows), strict=True)
        added = (gram + accumulate(self.layer, part, dtype=np.float64) for gram, part in pairs)
        return replace(self, grams=tuple(added))

    def model(self) -> Planes:
        nothing = np.empty((0, 0))
        job = Job(self.recipe, Rows(nothing, nothing), nothing)
        (beta,) = planes_for_each_cost(job, self.layer, sides_of_sums(self.grams))
        return Planes.of(self.layer, beta, job.params.rule)

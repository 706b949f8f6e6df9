"""The model that a search ends with, as arrays and as a graph."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from automl_elm.elm.heads.bounds import Bounds, fit_bounds
from automl_elm.metrics import SMALLEST_PROBABILITY
from automl_elm.onnx import Value, concat
from automl_elm.search.problem import Problem
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Context, Fitted
from automl_elm.search.validation.scorer import Head, Scorer
from automl_elm.search.validation.sweep import pick

COVERAGE = 0.9


@dataclass(frozen=True)
class Member:
    spec: Spec
    model: Fitted
    head: Head
    share: float = 1.0

    def predictions(self, problem: Problem, rows: np.ndarray) -> np.ndarray:
        """In float64 throughout: the reference for the exported file."""
        x = problem.inputs(self.spec.block_names(problem), rows).astype(np.float64)
        return self.head(self.model.predictor.scores(x))

    def emit(self, problem: Problem, blocks: Mapping[str, Value], dtype: type) -> Value:
        x = concat([blocks[name] for name in self.spec.block_names(problem)])
        return self.head.emit(self.model.predictor.emit(x.cast(dtype)))


def recalibrated(
    scorer: Scorer, mixed: np.ndarray, n_members: int
) -> tuple[np.ndarray, Head | None]:
    """A mean of calibrated probabilities is often too unsure, so it is calibrated once more."""
    if n_members == 1 or not scorer.n_classes:
        return mixed, None
    best = pick(scorer, [np.log(np.maximum(mixed, SMALLEST_PROBABILITY))], "logits")
    has_gained = scorer.smooth_loss(best.predictions) < scorer.smooth_loss(mixed)
    return (best.predictions, best.head) if has_gained else (mixed, None)


@dataclass(frozen=True)
class Winner:
    members: tuple[Member, ...]
    predictions: np.ndarray  # out of fold
    head: Head | None = None  # takes the logarithms of the mixed probabilities
    favour: np.ndarray | None = None  # see Scorer.answers
    bounds: Bounds | None = None
    is_never_negative: bool = False

    @classmethod
    def of(cls, members: list[Member], predictions: np.ndarray, context: Context) -> Winner:
        """`predictions` are the members' mixed out-of-fold ones."""
        problem, scorer = context.problem, Scorer.of(context.problem, context.plan)
        if problem.n_classes:
            predictions, head = recalibrated(scorer, predictions, len(members))
            return cls(tuple(members), predictions, head, scorer.fit_favour(predictions))
        x = problem.inputs(problem.block_names("z"), context.plan.scored)
        errors = predictions[:, 0] - scorer.truth
        bounds = fit_bounds(x, predictions[:, 0], errors, scorer.weights, scorer.parts, COVERAGE)
        may_drift = context.updatable or context.plan.looks_ahead
        is_never_negative = problem.y.min() >= 0 and not may_drift
        return cls(tuple(members), predictions, bounds=bounds, is_never_negative=is_never_negative)

    @property
    def family(self) -> str:
        return self.members[0].spec["family"] if len(self.members) == 1 else "blend"

    @property
    def stores_rows(self) -> bool:
        return any(member.model.predictor.stores_rows for member in self.members)

    def emit_members(
        self, problem: Problem, blocks: Mapping[str, Value], doubles: Collection[int]
    ) -> list[Value]:
        """Each member's float64 predictions. Those at `doubles` also compute in float64."""
        return [
            member.emit(problem, blocks, np.float64 if at in doubles else np.float32)
            for at, member in enumerate(self.members)
        ]

    def emit_outputs(
        self, problem: Problem, blocks: Mapping[str, Value], each: list[Value], labels: np.ndarray
    ) -> None:
        graph = each[0].graph
        first, *others = (v * m.share for v, m in zip(each, self.members, strict=True))
        mixed = sum(others, first)
        if self.head:
            mixed = self.head.emit(mixed.op("Max", SMALLEST_PROBABILITY).op("Log"))
        if self.bounds is None:
            chosen = (mixed if self.favour is None else mixed * self.favour).argmax(axis=1)
            graph.output("prediction", graph.constant(labels, labels.dtype).take(chosen))
            graph.output("probabilities", mixed, ("N", len(labels)))
            return
        x = concat([blocks[name] for name in problem.block_names("z")])
        half, units = self.bounds.emit_half_width(x, mixed), problem.units
        for name, value in {
            "prediction": mixed,
            "lower": mixed - half,
            "upper": mixed + half,
        }.items():
            restored = (value * units.spread + units.centre).reshape(-1)
            graph.output(name, restored.op("Max", 0) if self.is_never_negative else restored)

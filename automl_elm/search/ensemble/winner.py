"""The model that a search ends with, as arrays and as a graph."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from automl_elm.elm.heads.bounds import Bounds, Extrapolation, fit_bounds
from automl_elm.elm.job import Predictor
from automl_elm.metrics import SMALLEST_PROBABILITY
from automl_elm.onnx import Value, concat
from automl_elm.search.ensemble.blend import Shares, mix
from automl_elm.search.objective import Context
from automl_elm.search.problem import Problem
from automl_elm.search.validation.scorer import Head, Scorer
from automl_elm.search.validation.sweep import pick

COVERAGE = 0.9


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
    shares: Shares
    predictions: np.ndarray  # out of fold
    head: Head | None = None  # takes the logarithms of the mixed probabilities
    class_weights: np.ndarray | None = None  # see Scorer.answers
    bounds: Bounds | None = None
    extrapolation: Extrapolation | None = None
    is_never_negative: bool = False

    @classmethod
    def of(cls, shares: Shares, context: Context) -> Winner:
        problem, plan = context.problem, context.plan
        scorer, predictions = Scorer.of(problem, plan), mix(shares)
        if problem.n_classes:
            predictions, head = recalibrated(scorer, predictions, len(shares))
            return cls(shares, predictions, head, scorer.fit_class_weights(predictions))
        x = problem.inputs(problem.block_names("z"), plan.scored)
        sizes = [len(fold.valid) for fold in plan.folds] if plan.looks_ahead else [len(x)]
        errors, windows = predictions[:, 0] - scorer.truth, np.repeat(range(len(sizes)), sizes)
        bounds = fit_bounds(
            x, predictions[:, 0], errors, scorer.weights, scorer.parts, windows, COVERAGE
        )
        z, y = problem.blocks.get("z"), problem.units.standardise(problem.y)
        earlier = plan.folds[-1].train if plan.looks_ahead else slice(None)
        beyond = None if z is None else Extrapolation.of(z, y, earlier)
        # An update may bring the first negative targets.
        is_never_negative = problem.y.min() >= 0 and not context.updatable
        return cls(shares, predictions, None, None, bounds, beyond, is_never_negative)

    @property
    def predictors(self) -> list[Predictor]:
        return [trial.model.predictor for trial in self.shares if trial.model]

    @property
    def family(self) -> str:
        return next(iter(self.shares)).spec["family"] if len(self.shares) == 1 else "blend"

    @property
    def stores_rows(self) -> bool:
        return any(predictor.stores_rows for predictor in self.predictors)

    def member_predictions(self, problem: Problem) -> list[np.ndarray]:
        """In float64 throughout: the reference for the exported file."""
        predictions = []
        for trial in self.shares:
            assert trial.model and trial.head
            x = problem.inputs(trial.spec.block_names(problem), slice(None)).astype(np.float64)
            predictions.append(trial.head(trial.model.predictor.scores(x)))
        return predictions

    def emit_members(
        self, problem: Problem, blocks: Mapping[str, Value], doubles: Collection[int]
    ) -> list[Value]:
        """Each member's float64 predictions. Those at `doubles` also compute in float64."""
        predictions = []
        for at, trial in enumerate(self.shares):
            assert trial.model and trial.head
            x = concat([blocks[name] for name in trial.spec.block_names(problem)])
            scores = trial.model.predictor.emit(x.cast(np.float64 if at in doubles else np.float32))
            predictions.append(trial.head.emit(scores))
        return predictions

    def emit_outputs(
        self, problem: Problem, blocks: Mapping[str, Value], each: list[Value], labels: np.ndarray
    ) -> None:
        graph = each[0].graph
        first, *others = (v * share for v, share in zip(each, self.shares.values(), strict=True))
        mixed = sum(others, first)
        if self.head:
            mixed = self.head.emit(mixed.op("Max", SMALLEST_PROBABILITY).op("Log"))
        if self.bounds is None:
            chosen = (mixed if self.class_weights is None else mixed * self.class_weights).argmax(
                axis=1
            )
            graph.output("prediction", graph.constant(labels, labels.dtype).take(chosen))
            graph.output("probabilities", mixed, ("N", len(labels)))
            return
        x = concat([blocks[name] for name in problem.block_names("z")])
        half, units = self.bounds.emit_half_width(x, mixed), problem.units
        if "beyond" in blocks:  # dates, whose trend stops at the training range
            half = half * (blocks["beyond"].cast(np.float64) + 1)
        if self.extrapolation:
            half = self.extrapolation.emit_widened(blocks["z"], half)
        for name, value in {
            "prediction": mixed,
            "lower": mixed - half,
            "upper": mixed + half,
        }.items():
            restored = (value * units.spread + units.centre).reshape(-1)
            graph.output(name, restored.op("Max", 0) if self.is_never_negative else restored)

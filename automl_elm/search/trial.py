"""A trial, from its proposal to its final model."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from automl_elm.elm.job import Predictor
from automl_elm.search.footprint import Footprint
from automl_elm.search.space.definition import Params
from automl_elm.search.space.spec import Spec
from automl_elm.search.validation.scorer import Head

type State = Literal["running", "finished", "pruned", "stopped", "failed"]
"""Pruned: hopeless after a fold. Stopped: time ran out, or the user ended the search."""


def _nothing() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    n_rows: int  # how many rows it learned from
    is_final: bool = False  # if not, it is a fold's model, which stands in should the refit fail


@dataclass(frozen=True, eq=False)
class Trial:
    proposed: Spec
    number: int = 0  # in MLflow
    index: int | None = 0  # in the search; None for a blend or an interrupted trial
    start: int | None = None  # its place among the space's starting points
    started_at: float = 0.0  # seconds since the epoch

    state: State = "running"
    seconds: float = 0.0
    note: str = ""  # why it did not finish

    point: Params = field(default_factory=dict)  # the best of its sweep
    path: dict[str, list[float]] = field(default_factory=dict)  # the sweep: path_L, path_loss, …
    # `loss` (lower is better), the search's metric under its own name, and `accuracy` or `r2`
    metrics: dict[str, float] = field(default_factory=dict)
    smooth_loss: float = np.inf  # see Scorer
    predictions: np.ndarray = field(default_factory=_nothing)  # out of fold; see sweep.Pick
    nested: np.ndarray = field(default_factory=_nothing)
    row_scores: np.ndarray = field(default_factory=_nothing)  # see Scorer.row_scores
    head: Head | None = None
    model: Fitted | None = None

    @cached_property
    def spec(self) -> Spec:
        return self.proposed.at(self.point) if self.state == "finished" else self.proposed

    @property
    def name(self) -> str:
        """Its entry in the search space, or "blend"."""
        return self.proposed.name

    @property
    def params(self) -> Params:
        return self.spec.params

    @property
    def has_final_model(self) -> bool:
        return self.model is not None and self.model.is_final

    @property
    def footprint(self) -> Footprint | None:
        """Measured only in a search that has limits."""
        if "file_bytes" not in self.metrics:
            return None
        return Footprint(self.metrics["file_bytes"], self.metrics["latency_seconds"])

    def with_footprint(self, footprint: Footprint) -> Trial:
        assert self.model
        sizes = {
            "file_bytes": footprint.bytes,
            "latency_seconds": footprint.seconds,
            "n_nodes": self.model.n_rows if self.spec.solver.sized_by_rows else self.spec.size,
        }
        return replace(self, metrics=self.metrics | sizes)

    def without_arrays(self) -> Trial:
        empty = _nothing()
        return replace(self, predictions=empty, nested=empty, row_scores=empty, model=None)

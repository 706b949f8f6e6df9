"""What a solver is given and what it hands back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from automl_elm.elm.recipe import Recipe
from automl_elm.encode.codes import Codes
from automl_elm.onnx import Value

BLOCK_ROWS = 2048  # a block of hidden outputs this tall stays in the processor's cache

Point = dict[str, int | float]
"""A place on a sweep, as the recipe fields that lead to it."""


@dataclass(frozen=True)
class Rows:
    x: np.ndarray  # (n, d)
    targets: np.ndarray  # (n, K): standardised numbers, or classes as ±1; two classes take K = 1
    weights: np.ndarray | None = None  # (n,)
    labels: np.ndarray | None = None  # (n,) class positions; None for numbers
    levels: tuple[Codes, ...] = ()  # what the last columns of x hold

    @classmethod
    def of_classes(
        cls, x: np.ndarray, labels: np.ndarray, n_classes: int, weights: np.ndarray | None = None
    ) -> Rows:
        columns = np.arange(n_classes) if n_classes > 2 else np.array([1])
        signs = np.where(labels[:, None] == columns, x.dtype.type(1), x.dtype.type(-1))
        return cls(x, signs, weights, labels)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def n_classes(self) -> int:
        return 0 if self.labels is None else max(2, self.targets.shape[1])

    @property
    def weights_or_ones(self) -> np.ndarray:
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return weights.astype(self.x.dtype, copy=False)

    def take(self, index: np.ndarray | slice) -> Rows:
        weights, labels = (None if v is None else v[index] for v in (self.weights, self.labels))
        return Rows(self.x[index], self.targets[index], weights, labels, self.levels)


class Predictor(Protocol):
    """A fitted model in its two forms. Both turn (n, d) inputs into (n, K) scores."""

    @property
    def stores_rows(self) -> bool: ...

    def scores(self, x: np.ndarray) -> np.ndarray: ...

    def emit(self, x: Value) -> Value: ...


@dataclass(frozen=True)
class Step:
    point: Point
    scores: np.ndarray  # (held-out rows, K)
    build: Callable[[], Predictor]  # still valid after the path has moved on

    @classmethod
    def of(cls, point: Point, model: Predictor, job: Job) -> Step:
        return cls(point, model.scores(job.held_out), lambda: model)


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    rows: Rows
    held_out: np.ndarray  # (m, d) inputs to score at each step; their labels never come here
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # ascending values by field
    check: Callable[[], None] = lambda: None  # called between blocks; raises when time is up
    cache: dict[Any, Any] = field(default_factory=dict)  # shared by jobs on the same rows
    iterated: Callable[[int, bool], None] = lambda n_rounds, has_converged: None  # after a solve

    def values(self, name: str) -> Sequence[Any]:
        return self.sweep.get(name) or [getattr(self.recipe, name)]

    def with_inputs(self, x: np.ndarray, held_out: np.ndarray) -> Job:
        return replace(self, rows=replace(self.rows, x=x, levels=()), held_out=held_out)

    def random(self, stream: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, stream])


def blocks(n: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    """Slices that cover n rows. No rows give one empty slice, so that results keep a shape."""
    return (slice(start, min(start + size, n)) for start in range(0, max(n, 1), size))

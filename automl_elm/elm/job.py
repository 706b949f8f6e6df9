"""What a solver is given and what it hands back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from automl_elm.encode.codes import Codes
from automl_elm.onnx import Value

if TYPE_CHECKING:  # their modules are built on this one
    from automl_elm.elm.cost import Cost, Shape
    from automl_elm.elm.layers.maps import Layer
    from automl_elm.elm.recipe import Recipe

BLOCK_ROWS = 2048  # a block of hidden outputs this tall stays in the processor's cache

Point = dict[str, int | float]
"""A place on a sweep, as the parameters that lead to it."""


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


class Transform(Protocol):
    """A fitted change of the inputs, in its two forms."""

    def __call__(self, x: np.ndarray) -> np.ndarray: ...

    def emit(self, x: Value) -> Value: ...


class FeatureStep(Protocol):
    """The parameters of a change of the inputs, which is learned inside each fold."""

    def fit(self, job: Job) -> tuple[Transform, Job] | None:
        """With the job on the changed inputs. None if these rows leave nothing to change."""

    def cost(self, shape: Shape) -> tuple[Cost, Shape]: ...


class Sums(Protocol):
    """All that a least-squares solver needs of its rows, so that more can be added later."""

    def plus(self, rows: Rows) -> Sums: ...

    def model(self) -> Predictor: ...


@dataclass(frozen=True)
class Step:
    point: Point
    scores: np.ndarray  # (held-out rows, K)
    build: Callable[[], Predictor]  # still valid after the path has moved on

    @classmethod
    def of(cls, point: Point, model: Predictor, job: Job) -> Step:
        return cls(point, model.scores(job.held_out), lambda: model)


def ignore(*_: object) -> None:
    """A callback that, unlike a lambda, can be pickled."""


@dataclass(frozen=True)
class Job[Params = Any]:
    recipe: Recipe[Params]
    rows: Rows
    held_out: np.ndarray  # (m, d) inputs to score at each step; their labels never come here
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # ascending values by name
    check: Callable[[], None] = ignore  # called between blocks; raises when time is up
    cache: dict[Any, Any] = field(default_factory=dict)  # shared by jobs on the same rows
    iterated: Callable[[int, bool], None] = ignore  # told a solve's rounds, and if it converged
    # From inputs that feature steps have mixed or extended, back to those before.
    inverse: Callable[[np.ndarray], np.ndarray] = np.asarray

    @property
    def params(self) -> Params:
        """The solver's own."""
        return self.recipe.solver_params

    def values(self, name: str) -> Sequence[Any]:
        return self.sweep.get(name) or [self.recipe.param(name)]

    def changed(self, **params: Any) -> Job[Params]:
        sweep = {name: values for name, values in self.sweep.items() if name not in params}
        return replace(self, recipe=self.recipe.changed(**params), sweep=sweep)

    def transformed(self, change: Transform, x: np.ndarray | None = None) -> Job[Params]:
        """`x` takes the place of the changed training inputs, where those are cross-fitted."""
        rows = replace(self.rows, x=change(self.rows.x) if x is None else x, levels=())
        return replace(self, rows=rows, held_out=change(self.held_out))

    def layer(self, **changes: Any) -> Layer:
        """The recipe's hidden layer, for a penalised fit on these rows alone."""
        layer = replace(self.recipe.layer, **changes)
        return layer.draw(self.rows.x, self.recipe.seed, self.inverse).on_span_of(self.rows.x)

    def random(self, stream: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, stream])


def blocks(n: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    """Slices that cover n rows. No rows give one empty slice, so that results keep a shape."""
    return (slice(start, min(start + size, n)) for start in range(0, max(n, 1), size))

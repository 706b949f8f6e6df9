"""Piecewise-linear encoding: each input is spread over a few ramps between its quantiles.

Distances then add up along each input, as they do for trees, and a diagonal metric can stretch
one part of an input's range and flatten another.
"""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.cost import PASS, Cost, Shape
from automl_elm.elm.job import Job
from automl_elm.elm.layers.ramps import RampNodes, knot_candidates
from automl_elm.elm.parameters import NonNegativeInt
from automl_elm.onnx import Value, concat

_MOST_RAMPS = 400


@dataclass(frozen=True)
class PiecewiseLinear:
    ramps: RampNodes

    @classmethod
    def of(cls, x: np.ndarray, n_steps: int) -> PiecewiseLinear | None:
        """None if no input has enough distinct values."""
        ascending = knot_candidates(x.T)
        varied = np.flatnonzero(np.count_nonzero(np.diff(ascending, axis=1), axis=1) > 1)
        n_steps = min(n_steps, _MOST_RAMPS // max(1, len(varied)))
        inputs, lows, highs = list[int](), list[float](), list[float]()
        for column in varied if n_steps > 1 else []:
            values = ascending[column]
            # Half by rows and half by distinct values, so that a spike does not take every knot.
            pooled = np.sort(np.r_[values, np.resize(np.unique(values), len(values))])
            knots = pooled[np.linspace(0, len(pooled) - 1, n_steps + 1).astype(int)]
            knots = knots[np.diff(knots, prepend=-np.inf) > 1e-3]
            inputs += [int(column)] * (len(knots) - 1)
            lows, highs = [*lows, *knots[:-1]], [*highs, *knots[1:]]
        if not inputs:
            return None
        low, high = (np.array(ends, x.dtype)[:, None] for ends in (lows, highs))
        return cls(RampNodes(np.array(inputs)[:, None], 1 / (high - low), -low / (high - low)))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([x, 2 * self.ramps.columns(np.ascontiguousarray(x.T)).T])

    def emit(self, x: Value) -> Value:
        return concat([x, self.ramps.emit(x) * 2])


@dataclass(frozen=True)
class PiecewiseLinearParams:
    steps: NonNegativeInt = 0  # ramps for each input

    def fit(self, job: Job) -> tuple[PiecewiseLinear, Job] | None:
        if not (encoding := PiecewiseLinear.of(job.rows.x, self.steps)):
            return None
        d = job.rows.x.shape[1]
        return encoding, replace(job.transformed(encoding), inverse=lambda x: x[..., :d])

    def cost(self, shape: Shape) -> tuple[Cost, Shape]:
        n_ramps = min(self.steps * (shape.d - shape.n_flags), _MOST_RAMPS)
        sorting = 40 * min(shape.n, 2048) * shape.d * PASS
        return Cost(sorting), replace(shape, d=shape.d + n_ramps)

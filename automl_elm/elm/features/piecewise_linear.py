"""Spreads each input over a few ramps between its quantiles, before a metric is learned.

Distances then add up along each input, as they do for trees, and a diagonal metric can stretch
one part of an input's range and flatten another.
"""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.layers.ramps import RampNodes
from automl_elm.onnx import Value, concat

MOST_RAMPS = 400


@dataclass(frozen=True)
class Steps:
    ramps: RampNodes

    @classmethod
    def of(cls, x: np.ndarray, n_steps: int) -> Steps | None:
        """None if no input has enough distinct values."""
        ascending = np.sort(x[:: len(x) // 2048 + 1].T, axis=1)
        varied = np.flatnonzero(np.count_nonzero(np.diff(ascending, axis=1), axis=1) > 1)
        n_steps = min(n_steps, MOST_RAMPS // max(1, len(varied)))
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

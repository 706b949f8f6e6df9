"""Keeps the inputs that follow the targets most closely, each taken alone.

Where inputs outnumber rows, the few that matter are otherwise lost among the rest.
"""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.cost import PASS, Cost, Shape
from automl_elm.elm.job import Job, Rows
from automl_elm.elm.parameters import NonNegativeInt
from automl_elm.onnx import Value


@dataclass(frozen=True)
class Columns:
    positions: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.positions]

    def emit(self, x: Value) -> Value:
        return x.take(self.positions, axis=1)


@dataclass(frozen=True)
class ScreeningParams:
    max_inputs: NonNegativeInt = 0  # 0 keeps all

    def fit(self, job: Job) -> tuple[Columns, Job] | None:
        if job.rows.x.shape[1] <= self.max_inputs:
            return None
        keep = Columns(np.sort(rank_inputs(job.rows)[: self.max_inputs]))
        return keep, job.transformed(keep)

    def cost(self, shape: Shape) -> tuple[Cost, Shape]:
        cost = Cost(10 * shape.n * shape.d * PASS, 8 * shape.n * shape.d)
        d = min(shape.d, self.max_inputs)
        return cost, replace(shape, d=d, n_flags=shape.n_flags * d // max(1, shape.d))


def rank_inputs(rows: Rows) -> np.ndarray:
    """By the falling share of their variance that the classes, or lines in the targets, explain."""
    weights = rows.weights_or_ones / rows.weights_or_ones.sum()
    if rows.labels is None:
        explaining = rows.targets - weights @ rows.targets
    else:
        explaining = (rows.labels[:, None] == np.arange(rows.n_classes)).astype(weights.dtype)
    centred: np.ndarray = rows.x - weights @ rows.x
    pulls: np.ndarray = (explaining.T * weights) @ centred
    explained = 1 / (weights @ np.square(explaining) + 1e-12) @ np.square(pulls)
    return np.argsort(-explained / (weights @ np.square(centred) + 1e-12), kind="stable")

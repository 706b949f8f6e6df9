"""A pool of nodes on some rows, with the sums that ranking and cutting work on."""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import Job
from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.linalg.cholesky import cholesky, solve_triangle
from automl_elm.elm.linalg.gram import Gram


@dataclass(frozen=True)
class Pool:
    """The layer's leading columns, its constant and direct links, are never pruned."""

    job: Job
    layer: Layer
    gram: Gram
    ridge: float

    def columns(self, nodes: np.ndarray) -> np.ndarray:
        n_leading = self.layer.n_leading
        return np.r_[np.arange(n_leading), n_leading + nodes]

    def take(self, nodes: np.ndarray) -> Pool:
        layer = replace(self.layer, nodes=self.layer.nodes.take(nodes))
        return replace(self, layer=layer, gram=self.gram.take(self.columns(nodes)))

    def beyond_leading(self) -> tuple[np.ndarray, np.ndarray]:
        """HᵀH + λI and HᵀT for the nodes, once the leading columns have explained their part."""
        at, hh, ht = self.layer.n_leading, self.gram.hh, self.gram.ht
        system = hh[at:, at:] + self.ridge * np.eye(len(hh) - at)
        if not at:
            return system, ht
        factor = cholesky(hh[:at, :at], self.ridge)
        overlap = solve_triangle(factor, hh[:at, at:])
        return system - overlap.T @ overlap, ht[at:] - overlap.T @ solve_triangle(factor, ht[:at])

    def errors(self) -> np.ndarray:
        """The penalised squared error with 0, 1, 2, … of the nodes."""
        rows = self.job.rows
        total = rows.weights_or_ones @ np.square(rows.targets, dtype=np.float64).sum(axis=1)
        explained = solve_triangle(cholesky(self.gram.hh, self.ridge), self.gram.ht)
        errors = total - np.r_[0, np.square(explained).sum(axis=1).cumsum()]
        return np.maximum(errors[self.layer.n_leading :], 1e-12 * total + 1e-100)

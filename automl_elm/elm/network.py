"""Fitted models: a hidden layer with its output weights, and ways to combine them."""

from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.job import Predictor, Transform, blocks
from automl_elm.elm.layers.maps import Layer
from automl_elm.onnx import Value

_LARGEST_IN_FLOAT32 = 1e4  # rounding moves a score by some 1e-7 times the weights' norm


@dataclass(frozen=True)
class Network:
    layer: Layer
    beta: np.ndarray  # (layer.width, K)

    @classmethod
    def of(cls, layer: Layer, beta: np.ndarray) -> Network:
        """The network on as many of the layer's nodes as `beta` weighs, in its plainest form."""
        layer = layer.prefix(len(beta) - layer.n_leading)
        if layer.whitening is not None:
            leading, hidden = np.split(beta, [layer.n_leading])
            beta = np.vstack([leading, layer.whitening.T.astype(np.float64) @ hidden])
        if layer.basis is not None:
            constant, direct, hidden = np.split(beta, [int(layer.bias), layer.n_leading])
            beta = np.vstack([constant, layer.basis @ direct, hidden])
        return cls(replace(layer.on_all_inputs(), whitening=None), beta)

    @property
    def stores_rows(self) -> bool:
        return self.layer.nodes.stores_rows

    def _outgrows(self, dtype: np.dtype) -> bool:
        return dtype == np.float32 and np.linalg.norm(self.beta, axis=0).max() > _LARGEST_IN_FLOAT32

    def scores(self, x: np.ndarray) -> np.ndarray:
        if self._outgrows(x.dtype):
            return self.scores(x.astype(np.float64)).astype(x.dtype)
        beta = self.beta.astype(x.dtype, copy=False)
        return np.vstack([self.layer(x[block]) @ beta for block in blocks(len(x), 512)])

    def emit(self, x: Value) -> Value:
        if self._outgrows(x.dtype):
            return self.emit(x.cast(np.float64)).cast(x.dtype)
        if not self.layer.bias:
            return self.layer.emit(x) @ self.beta
        if self.layer.width == 1:  # every node was pruned
            return x.take([0], axis=1) * 0 + self.beta[0]
        return self.layer.emit(x) @ self.beta[1:] + self.beta[0]


@dataclass(frozen=True)
class Chain:
    """A learned change of the inputs, then a model."""

    first: Transform
    then: Predictor

    @property
    def stores_rows(self) -> bool:
        return self.then.stores_rows

    def scores(self, x: np.ndarray) -> np.ndarray:
        return self.then.scores(self.first(x))

    def emit(self, x: Value) -> Value:
        return self.then.emit(self.first.emit(x))


@dataclass(frozen=True)
class Average:
    members: tuple[Predictor, ...]

    @property
    def stores_rows(self) -> bool:
        return any(member.stores_rows for member in self.members)

    def scores(self, x: np.ndarray) -> np.ndarray:
        return np.mean([member.scores(x) for member in self.members], axis=0)

    def emit(self, x: Value) -> Value:
        first, *others = (member.emit(x) for member in self.members)
        return sum(others, first) / len(self.members)

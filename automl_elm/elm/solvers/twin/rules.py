"""From each class's plane to its score. The largest score wins."""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.network import Network
from automl_elm.onnx import Value

RULES = {
    # name: (divides by the plane's norm, keeps the sign)
    "value": (False, False),
    "distance": (True, False),
    "signed_value": (False, True),
    "signed_distance": (True, True),
}
_DIFFERENCE = np.array([[-0.5], [0.5]])  # two classes share one score


@dataclass(frozen=True)
class Planes:
    network: Network
    is_signed: bool

    @classmethod
    def of(cls, layer: Layer, beta: np.ndarray, rule: str) -> Planes:
        is_distance, is_signed = RULES[rule]
        if is_distance:
            # Relative norms keep the scores' size from fold to fold, and a flat plane's finite.
            norms = np.linalg.norm(beta[1:], axis=0) + 1e-12
            beta = beta / np.maximum(norms / norms.max(), 1e-2)
        return cls(Network.of(layer, beta), is_signed)

    @property
    def stores_rows(self) -> bool:
        return self.network.stores_rows

    def scores(self, x: np.ndarray) -> np.ndarray:
        values = self.network.scores(x)
        values = values if self.is_signed else -np.abs(values)
        return values @ _DIFFERENCE.astype(x.dtype) if values.shape[1] == 2 else values

    def emit(self, x: Value) -> Value:
        values = self.network.emit(x)
        values = values if self.is_signed else -values.op("Abs")
        return values @ _DIFFERENCE if self.network.beta.shape[1] == 2 else values

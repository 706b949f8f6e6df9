"""The functions of additive nodes. A row here is known to search spaces, estimators and files."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from automl_elm.onnx import Value


class Activation(NamedTuple):
    apply: Callable[[np.ndarray], object]  # overwrites the array
    emit: Callable[[Value], Value]  # the same function in an ONNX graph


def _sigmoid(h: np.ndarray) -> None:
    h *= 0.5  # through tanh, which is faster than exp and cannot overflow
    np.tanh(h, out=h)
    h *= 0.5
    h += 0.5


def _gaussian(h: np.ndarray) -> None:
    h *= -h
    np.maximum(h, -30, out=h)  # products of smaller numbers are subnormal, and slow
    np.exp(h, out=h)


ACTIVATIONS = {
    "sigmoid": Activation(_sigmoid, lambda h: h.op("Sigmoid")),
    "tanh": Activation(lambda h: np.tanh(h, out=h), lambda h: h.op("Tanh")),
    "relu": Activation(lambda h: np.maximum(h, 0, out=h), lambda h: h.op("Relu")),
    "sine": Activation(lambda h: np.sin(h, out=h), lambda h: h.op("Sin")),
    "gaussian": Activation(_gaussian, lambda h: (-h * h).op("Exp")),
}

"""Rows to learn from, and a model's ONNX form as a function."""

import numpy as np

from automl_elm.elm.job import Rows
from automl_elm.onnx import Graph
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.session import open_session


def in_onnx(emit, x):
    graph = Graph()
    graph.output("y", emit(graph.input("x", x.dtype, ("N", x.shape[1]))), ("N", "K"))
    return open_session(serialize(graph)).run(None, {"x": x})[0]


def numbers(function, n=400, d=4, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    x = random.standard_normal((n, d))
    return Rows(x, (function(x) + noise * random.standard_normal(n))[:, None])


def classes(n_classes, n=400, d=4, seed=0):
    random = np.random.default_rng(seed)
    x = random.standard_normal((n, d))
    labels = (2 * x[:, :n_classes] + random.gumbel(size=(n, n_classes))).argmax(axis=1)
    return Rows.of_classes(x, labels, n_classes)


def error(model, rows):
    return float(np.sqrt(np.mean((model.scores(rows.x) - rows.targets) ** 2)))

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit

from automl_elm.elm.layers.activations import ACTIVATIONS
from automl_elm.elm.layers.kernels import POWERS
from automl_elm.elm.layers.maps import MAPS
from automl_elm.elm.network import Network
from automl_elm.onnx import Graph
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.session import open_session
from tests.elm.forms import in_onnx
from tests.elm.problems import layer_of, numbers

X = numbers().x
FORMULAS = {
    "sigmoid": expit,
    "tanh": np.tanh,
    "relu": lambda z: z.clip(0),
    "sine": np.sin,
    "gaussian": lambda z: np.exp(-(z**2)),
}
EVERY_MAP = [
    *(("additive", name) for name in ACTIVATIONS),
    ("rbf", "gaussian"),
    *((kind, name) for kind in ("reduced", "nystrom") for name in POWERS),
]


@pytest.mark.parametrize("activation", FORMULAS)
def test_additive_layer_is_a_constant_the_inputs_and_the_activated_sums(activation):
    layer = layer_of(X, L=9, activation=activation, direct=True)
    hidden = FORMULAS[activation](X @ layer.nodes.weights + layer.nodes.offsets)
    assert_allclose(layer(X), np.c_[np.ones(len(X)), X, hidden], atol=1e-12)


@pytest.mark.parametrize("d", [2, 500])
def test_nodes_do_not_saturate_with_many_inputs(d):
    x = np.random.default_rng(0).normal(5, 3, (200, d))
    nodes = layer_of(x, L=400).nodes
    assert np.var(x @ nodes.weights, axis=0).mean() == pytest.approx(1, rel=0.2)


def test_rbf_nodes_sit_on_rows_and_differ_in_width():
    layer = layer_of(X, map="rbf", L=9, bias=False)
    squares = cdist(X, layer.nodes.centres, "sqeuclidean")
    assert_allclose(layer(X), np.exp(-layer.nodes.rates * squares), atol=1e-12)
    assert not squares.min(axis=0).any() and len(set(layer.nodes.rates)) == 9


@pytest.mark.parametrize("kernel", POWERS)
def test_nystrom_on_every_row_reproduces_the_kernel(kernel):
    h = layer_of(X, map="nystrom", activation=kernel, L=len(X), bias=False, scale=2)(X)
    distances = 2 * cdist(X, X) / np.sqrt(2 * X.var(axis=0).sum())
    assert_allclose(h @ h.T, np.exp(-(distances ** POWERS[kernel])), atol=1e-6)


@pytest.mark.parametrize("kind", MAPS)
def test_a_small_layer_is_a_prefix_of_a_large_one(kind):
    small, large = (layer_of(X, map=kind, activation="gaussian", L=L) for L in (5, 30))
    assert_allclose(small(X), large(X)[:, :6], atol=1e-9)
    assert_allclose(small(X), large.prefix(5)(X), atol=1e-9)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 3e-4)])
@pytest.mark.parametrize(("kind", "activation"), EVERY_MAP)
def test_graph_equals_the_arrays(kind, activation, dtype, tolerance):
    x = X.astype(dtype)
    layer = layer_of(x, map=kind, activation=activation, L=12, direct=True)
    beta, graph = np.random.default_rng(0).normal(size=(layer.width, 2)), Graph()
    graph.output("y", Network.of(layer, beta).emit(graph.input("x", dtype, ("N", 4))), ("N", 2))
    (got,) = open_session(serialize(graph), 1).run(None, {"x": x})
    assert_allclose(got, layer(x) @ beta, atol=tolerance)


def test_huge_weights_compute_in_float64_in_both_forms():
    x = X.astype(np.float32)
    layer = layer_of(x, L=1)
    twice = replace(layer, nodes=layer.nodes.take(np.array([0, 0])))
    network = Network(twice, np.array([[0], [1e9 + 1], [-1e9]]))  # float32 would give 0
    assert_allclose(network.scores(x), layer(x)[:, 1:], atol=1e-5)
    assert_allclose(in_onnx(network.emit, x), layer(x)[:, 1:], atol=1e-5)

"""One row in layers/activations.py is all that a new activation needs."""

import numpy as np

import automl_elm
from automl_elm.elm.layers.activations import ACTIVATIONS, Activation
from automl_elm.elm.methods import fit
from automl_elm.elm.recipe import Recipe
from automl_elm.search.space.loading import load_space
from tests.elm.forms import in_onnx, numbers

SOFTSIGN = Activation(lambda h: np.divide(h, 1 + np.abs(h), out=h), lambda h: h.op("Softsign"))


def test_a_new_activation_reaches_spaces_files_and_estimators(monkeypatch, tmp_path):
    monkeypatch.setitem(ACTIVATIONS, "softsign", SOFTSIGN)
    space = tmp_path / "space.yaml"
    space.write_text("models: {mine: {family: elm, params: {activation: softsign}}}")
    (activation,) = load_space(str(space)).entries["mine"].params["activation"]

    rows = numbers(lambda x: np.tanh(x[:, 0]))
    x, model = rows.x.astype(np.float32), fit(Recipe.of({"activation": activation}), rows)
    sums = x @ model.layer.nodes.weights + model.layer.nodes.offsets
    wanted = model.beta[0] + sums / (1 + np.abs(sums)) @ model.beta[1:]
    np.testing.assert_allclose(model.scores(x), wanted, atol=1e-4)
    np.testing.assert_allclose(in_onnx(model.emit, x), wanted, atol=1e-4)

    y = rows.targets[:, 0]
    assert automl_elm.ELMRegressor(activation=activation).fit(x, y).score(x, y) > 0.9

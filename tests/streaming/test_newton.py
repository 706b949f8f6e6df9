from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from automl_elm.elm.job import Rows
from automl_elm.elm.methods import fit
from automl_elm.elm.network import Average, Network
from automl_elm.elm.recipe import Recipe
from automl_elm.streaming.chunks import Part
from automl_elm.streaming.newton import (
    Derivatives,
    OutputLayer,
    derivatives_of,
    losses_at,
    output_layers,
    with_networks,
)
from automl_elm.streaming.refit import Refit

N, SAMPLE = 30_000, slice(1000)
RECIPE = Recipe.of({"L": 30, "C": 1.0, "scale": 2})


def rows_of(n_classes, n=N, seed=0):
    random = np.random.default_rng(seed)
    x, weights = random.normal(size=(n, 4)).astype("f4"), random.uniform(0.2, 2, n).astype("f4")
    if not n_classes:
        return Rows(x, (np.sin(2 * x[:, :1]) + random.normal(0, 0.5, (n, 1))).astype("f4"), weights)
    logits = 2 * np.sin(x[:, :n_classes]) - np.arange(n_classes)  # the last classes are rare
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return Rows.of_classes(x, labels, n_classes, weights)


def in_chunks(output, rows, share=1.0):
    chunks = (rows.take(slice(at, at + 7001)) for at in range(0, len(rows), 7001))
    return sum(
        (derivatives_of(output, chunk, share) for chunk in chunks), Derivatives.empty(output)
    )


def test_from_zero_one_step_is_the_ridge_fit_on_all_rows():
    rows = rows_of(0)
    layer = RECIPE.layer.draw(rows.x, 0)
    output = OutputLayer((), layer, np.zeros((layer.width, 1)), False)
    h = layer(rows.x.astype(float))
    oracle = Ridge(2.0, fit_intercept=False).fit(h, rows.targets[:, 0], rows.weights)
    step = in_chunks(output, rows).step(2.0)
    np.testing.assert_allclose(h @ step[:, 0], oracle.predict(h), atol=1e-3)


@pytest.mark.parametrize("share", [1.0, 0.1])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_passes_close_the_gap_between_the_sample_and_all_rows(n_classes, share):
    rows, recipe = rows_of(n_classes), RECIPE.changed(solver="logistic" if n_classes else "ridge")
    (output,) = output_layers(fit(recipe, rows.take(SAMPLE)), bool(n_classes))
    h = output.columns(rows.x).astype(float)
    if n_classes:
        oracle = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
        best = oracle.fit(h, rows.labels, rows.weights).coef_.T / (2 if n_classes == 2 else 1)
    else:
        best = (
            Ridge(0.01, fit_intercept=False).fit(h, rows.targets[:, 0], rows.weights).coef_[:, None]
        )
    refit = Refit(Part(output, [], None), rows_of(n_classes, 8000, seed=1))
    for _ in range(4):
        refit.advance(in_chunks(refit.part.output, rows, share), Derivatives.empty(output))
        if not refit.may_gain:
            break
    sampled, streamed, lowest = losses_at(output, rows, [output.beta, refit.final.beta, best])
    assert streamed - lowest < 0.15 * (sampled - lowest)


def test_held_out_rows_reach_the_final_weights_only():
    rows = rows_of(0, 4000)
    (output,) = output_layers(fit(RECIPE, rows.take(SAMPLE)), False)
    free, refits = derivatives_of(output, rows), []
    for shift in (0, 5):
        refits.append(Refit(Part(output, [], None), rows_of(0, 500, seed=1)))
        refits[-1].advance(
            free, derivatives_of(output, replace(rows, targets=rows.targets + shift))
        )
    np.testing.assert_array_equal(refits[0].checked.beta, refits[1].checked.beta)
    assert (refits[1].final.scores(rows.x) - refits[0].final.scores(rows.x)).mean() > 2


def test_a_model_comes_apart_into_its_output_layers_and_together_again():
    rows = rows_of(0, 300)
    recipes = (
        RECIPE.changed(steps=3),
        RECIPE.changed(solver="grown"),
        RECIPE.changed(map="nystrom", activation="laplace"),
    )
    model = Average(tuple(fit(recipe, rows) for recipe in recipes))
    outputs = output_layers(model, False)
    by_parts = np.mean([each.columns(rows.x) @ each.beta for each in outputs], axis=0)
    np.testing.assert_allclose(by_parts, model.scores(rows.x), atol=1e-3)
    doubled = with_networks(model, [Network(each.layer, 2 * each.beta) for each in outputs])
    np.testing.assert_allclose(doubled.scores(rows.x), 2 * model.scores(rows.x), atol=1e-3)
    cells = fit(Recipe.of({"solver": "kernel", "activation": "laplace", "L": 100}), rows)
    assert output_layers(Average((model, cells)), False) == []

import numpy as np

from automl_elm.elm.job import Rows
from automl_elm.elm.methods import fit
from automl_elm.elm.solvers.cells import Cells
from tests.elm.forms import error, in_onnx, numbers
from tests.elm.problems import recipe_of


def wavy(n, seed):
    return numbers(lambda x: np.sin(3 * x[:, 0]) + np.cos(3 * x[:, 1]), n, 2, seed=seed)


def kernel(most_rows):
    return recipe_of(solver="kernel", activation="laplace", L=most_rows, C=30)


def test_cells_are_nearly_as_good_as_the_exact_kernel_and_beat_a_sample():
    train, test = wavy(1500, 0), wavy(1000, 1)
    cells = fit(kernel(300), train)
    assert isinstance(cells, Cells)
    assert error(cells, test) < 1.1 * error(fit(kernel(1500), train), test)
    assert error(cells, test) < 0.8 * error(fit(kernel(300), train.take(slice(300))), test)


def test_the_graph_routes_any_batch_like_numpy():
    model, x = fit(kernel(100), wavy(500, 0)), wavy(200, 1).x
    for batch in (x, x[:1], 1e3 * x):
        np.testing.assert_allclose(in_onnx(model.emit, batch), model.scores(batch), atol=1e-6)


def test_equal_rows_can_be_cut_into_cells():
    model = fit(kernel(50), Rows(np.ones((300, 2)), np.full((300, 1), 0.5)))
    np.testing.assert_allclose(model.scores(np.ones((1, 2))), 0.5, atol=0.01)

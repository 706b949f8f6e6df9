import numpy as np
from sklearn.preprocessing import TargetEncoder

from automl_elm.learn.job import Job, Rows
from automl_elm.learn.levels import learn_level_means
from automl_elm.learn.recipe import Recipe
from tests.learn.forms import in_onnx


def encoded(codes, y):
    x = np.column_stack([np.ones(len(y)), codes])
    rows = Rows(x, y[:, None], levels=(codes.max() + 2,))
    return x, *learn_level_means(Job(Recipe(), rows, x[:0]))


def test_means_are_scikit_learns_up_to_their_unit():
    random = np.random.default_rng(0)
    codes = random.integers(20, size=500)
    y = np.sin(codes) + random.standard_normal(500)
    x, means, _ = encoded(codes, y)
    wanted = TargetEncoder(smooth=8).fit(codes[:, None], y).transform(codes[:, None])[:, 0]
    assert np.corrcoef(means(x)[:, 1], wanted)[0, 1] > 1 - 1e-9
    assert means(np.array([[1.0, 20]]))[0, 1] == 0  # a level without rows
    np.testing.assert_allclose(in_onnx(means.emit, x), means(x))


def test_a_training_row_does_not_see_its_own_label():
    y = np.random.default_rng(0).standard_normal(3000)
    x, means, training = encoded(np.arange(3000) // 3, y)
    assert np.corrcoef(means(x)[:, 1], y)[0, 1] > 0.5
    assert abs(np.corrcoef(training[:, 1], y)[0, 1]) < 0.06

import numpy as np
from sklearn.preprocessing import TargetEncoder

from automl_elm.elm.features.target_encoding import learn_target_encoding
from automl_elm.elm.job import Job, Rows
from automl_elm.encode.codes import Codes
from tests.elm.forms import in_onnx
from tests.elm.problems import recipe_of


def encoded(codes, y):
    x = np.column_stack([np.ones(len(y)), codes])
    rows = Rows(x, y[:, None], levels=(Codes(codes.max() + 2),))
    return x, *learn_target_encoding(Job(recipe_of(), rows, x[:0]))


def test_means_are_scikit_learns_up_to_their_unit():
    random = np.random.default_rng(0)
    codes = random.integers(20, size=500)
    y = np.sin(codes) / 100 + random.standard_normal(500)  # so weak that it is shrunk the most
    x, means, _ = encoded(codes, y)
    wanted = TargetEncoder(smooth=12).fit(codes[:, None], y).transform(codes[:, None])[:, 0]
    assert np.corrcoef(means(x)[:, 1], wanted)[0, 1] > 1 - 1e-9
    assert means(np.array([[1.0, 20]]))[0, 1] == means(np.array([[1.0, 0]]))[0, 1]  # no rows
    np.testing.assert_allclose(in_onnx(means.emit, x), means(x))


def test_a_training_row_does_not_see_its_own_label():
    y = np.random.default_rng(0).standard_normal(3000)
    x, means, training = encoded(np.arange(3000) // 3 + 1, y)
    assert np.corrcoef(means(x)[:, 1], y)[0, 1] > 0.5
    assert abs(np.corrcoef(training[:, 1], y)[0, 1]) < 0.06


def test_levels_that_differ_much_are_shrunk_little():
    random = np.random.default_rng(0)
    codes = 1 + (random.random(3000) ** 2 * 600).astype(int)
    truth = random.normal(size=601)[codes]
    x, means, _ = encoded(codes, truth + random.normal(0, 0.2, 3000))
    recurs = np.bincount(codes)[codes] > 1
    assert np.corrcoef(means(x)[recurs, 1], truth[recurs])[0, 1] > 0.99


def test_a_level_with_one_training_row_counts_as_unknown():
    x, means, _ = encoded(np.array([0, 0, 0, 1, 1, 2]), np.array([1.0, 2, 0, 5, 6, -9]))
    unknown, pair, single = means(x)[[0, 3, 5], 1]
    assert single == unknown < pair


def test_a_texts_words_add_up_their_means():
    random = np.random.default_rng(0)
    codes, effects = random.integers(300, size=(4000, 3)), np.r_[0, random.normal(size=299)]
    y = effects[codes].sum(axis=1)
    rows = Rows(codes.astype(float), y[:, None], levels=(Codes(300, 3, 5),))
    means, training = learn_target_encoding(Job(recipe_of(), rows, rows.x[:0]))
    assert np.corrcoef(training[:, 0], y)[0, 1] > 0.95
    assert means(np.zeros((1, 3))) == 0
    np.testing.assert_allclose(in_onnx(means.emit, rows.x), means(rows.x))

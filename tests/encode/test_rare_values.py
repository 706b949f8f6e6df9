"""What only a few rows hold cannot be found in a model file, and scores as unseen."""

import numpy as np
import pytest

from automl_elm.runtime.model import Model
from tests.support import load_dataset, small_model

N = 200
NOTES = [f"parcel {i % 7} came late by {i % 11} days" for i in range(N)]


def model_of(cells):
    return Model(small_model(load_dataset({"x": cells, "y": np.arange(N) % 9 + 0.5})))


@pytest.mark.parametrize("others", [["flu"], ["flu", "cold"], [f"d{i}" for i in range(40)]])
def test_a_level_of_one_row(others):
    model = model_of(["Kuru", *np.resize(others, N - 1)])
    assert b"kuru" not in model.content.lower()
    rare, unseen, known = model.predict({"x": ["Kuru", "new", others[0]]})["prediction"]
    assert rare == unseen != known


def test_a_spelling_of_one_row():
    model = model_of(["sORe  THROAT", *["sore  throat"] * 99, *["flu"] * 100])
    assert b"sORe" not in model.content and b"sore  throat" in model.content
    assert model.predict({"x": ["sORe  THROAT", "sore throat"]})["prediction"].nunique() == 1


@pytest.mark.parametrize("n_rows", [2, 4, 5])
def test_a_word_of_fewer_than_five_rows(n_rows):
    cells = [note + " Zebedee, Zebedee <Zebedee>" * (i < n_rows) for i, note in enumerate(NOTES)]
    content = model_of(cells).content
    assert (b"zebedee" in content.lower()) == (b"<Zebedee>" in content) == (n_rows == 5)

"""Attempts to get a training row's cells out of the metadata."""

import base64
import zlib

import numpy as np
import pandas as pd
import pytest

from automl_elm.runtime import overlap
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.runtime.model import Model
from automl_elm.table.options import TableOptions
from tests.support import load_dataset, small_model

OPTIONS = TableOptions("ill", types={"diagnosis": "category", "note": "text"})


def patients(seed=0, n_rows=200):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "weight": random.normal(70, 10, n_rows),
            "diagnosis": ["kuru", *random.choice(["flu", "cold"], n_rows - 1)],
            "note": ["seen by okafor", *random.choice(["rest at home", "come back"], n_rows - 1)],
            "dose": [0.0] * (n_rows - 1) + [1234.5678],
            "ill": random.choice(["no", "yes"], n_rows),
        }
    )


def described(rows, options=OPTIONS):
    return ModelInfo.describe(load_dataset(rows, options))


def test_no_level_of_one_row_is_kept_even_as_a_checksum():
    text = described(patients()).to_json()
    assert str(zlib.crc32(b"flu")) in text
    for secret in "kuru", "okafor", "seen by okafor":
        assert secret not in text and str(zlib.crc32(secret.encode())) not in text


@pytest.mark.parametrize(
    ("name", "guess"), [("diagnosis", "rabies"), ("note", "seen by miller"), ("ill", "no")]
)
def test_the_row_filter_cannot_confirm_a_guess_at_a_cell(name, guess):
    rows = patients()
    rows.loc[0, "ill"] = "yes"
    guessed = rows.copy()
    guessed.loc[0, name] = guess
    true, wrong = (described(each).provenance["row_filters"] for each in (rows, guessed))
    assert true == wrong


def screened(seed, n_rows):
    random = np.random.default_rng(seed)
    cells = {name: random.normal(70, 10, n_rows).round(1) for name in ("age", "weight", "height")}
    secrets = {"hiv": random.choice(["neg", "pos"], n_rows), "y": random.integers(6, size=n_rows)}
    return pd.DataFrame(cells | secrets)


def regression(rows):
    return load_dataset(rows, TableOptions("y", task="regression"))


@pytest.mark.parametrize(("name", "guesses"), [("hiv", ["neg", "pos"]), ("y", range(6))])
def test_who_knows_the_rest_of_a_row_cannot_settle_a_cell_by_the_filter(name, guesses):
    rows = screened(0, 1_000)
    model = Model(small_model(regression(rows)))
    (known,) = model.info.provenance["row_filters"]
    bits = np.unpackbits(np.frombuffer(base64.b64decode(known["bits"]), np.uint8))

    def agrees(guess):
        guessed = overlap._masked(model.labelled(rows.assign(**{name: guess})), model.info.profiles)
        places, votes = overlap._votes(overlap._hashes(guessed), len(bits))
        return bits[places] == votes

    hits = np.array([agrees(guess) for guess in guesses])
    is_true = np.array([rows[name] == guess for guess in guesses])
    # A hit does not double a guess's odds, and a miss does not rule it out.
    assert hits[is_true].mean() < 2 * hits[~is_true].mean()
    assert hits[is_true].mean() < 0.9


@pytest.mark.parametrize("n_rows", [100, 5_000])
def test_a_hundred_training_rows_are_recognised_and_new_rows_are_not(n_rows):
    for seed in range(5):
        rows = screened(seed, n_rows)
        model = Model(small_model(regression(rows)))
        assert model.evaluate(rows.sample(100, random_state=0)).trained_share > 0.6
        assert model.evaluate(screened(seed + 5, 300)).trained_share == 0


def test_the_edges_of_bins_give_no_lone_number_away():
    rows = patients(n_rows=12)
    reference = described(rows).reference
    assert len(reference["weight"]["edges"]) == 1
    assert not np.isclose(2 * np.array(reference["dose"]["edges"]), 1234.5678, rtol=0.01).any()


def test_copied_training_rows_are_recognised_and_new_rows_of_few_values_are_not():
    doubled = described(pd.concat([patients()] * 2))
    assert doubled.trained_share(load_dataset(patients(), OPTIONS)) > 0.9

    def answers(seed):
        cells = np.random.default_rng(seed).integers(4, size=(1_000, 5))
        return load_dataset(pd.DataFrame(cells, columns=list("abcdy")), TableOptions("y"))

    assert ModelInfo.describe(answers(0)).trained_share(answers(1)) == 0

    def factorial(seed):
        cells = pd.DataFrame(list(np.ndindex(6, 6, 6)) * 3, columns=list("abc"))
        outcome = np.random.default_rng(seed).choice(["no", "yes"], len(cells))
        return load_dataset(cells.assign(y=outcome), TableOptions("y"))

    assert ModelInfo.describe(factorial(0)).trained_share(factorial(1)) == 0

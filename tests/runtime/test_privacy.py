"""Attempts to get a training row's cells out of the metadata."""

import base64
import zlib

import numpy as np
import pandas as pd
import pytest

from automl_elm.runtime.metadata import ModelInfo
from automl_elm.table.options import TableOptions
from tests.support import load_dataset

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


def test_the_filter_of_few_rows_has_as_many_false_hits():
    (known,) = described(patients(n_rows=30)).provenance["row_filters"]
    assert np.unpackbits(np.frombuffer(base64.b64decode(known["bits"]), np.uint8)).mean() > 0.09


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

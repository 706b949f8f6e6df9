"""One module in `table/columns/` is all that a new column type takes."""

import json
from pathlib import Path

import numpy as np
import pytest

from automl_elm.errors import InputError
from automl_elm.runtime.model import Model
from automl_elm.table import columns
from automl_elm.table.records import feeds_from_columns
from tests.support import run, small_model
from tests.table.samples import read, save

WINDS = ["N", "NE", "E", "SE", "S", "SW", "W"] * 10
NORTHERLY = np.cos(np.radians(45 * np.arange(7))).tolist() * 10


@pytest.fixture(autouse=True)
def with_the_example_module(monkeypatch):
    folder = str(Path(__file__).with_name("example_types"))
    monkeypatch.setattr(columns, "__path__", [*columns.__path__, folder])


def test_inspect_recognises_it_and_type_names_it(tmp_path):
    path = save(tmp_path, {"wind": WINDS, "gust": ["N", "x", "x", "S", "?"] * 14, "y": NORTHERLY})
    shown = json.loads(run("inspect", path, "--json", "--type", "gust=compass").stdout)["columns"]
    assert [(c["type"], c["values"]) for c in shown[:2]] == [
        ("compass", "0 to 270"),
        ("compass", "0 to 180"),
    ]


def test_files_and_requests_are_read_and_encoded_by_it(tmp_path):
    model = Model(small_model(read({"wind": WINDS, "y": NORTHERLY})[0], ridge=0.01))
    from_file = model.predict(save(tmp_path, {"wind": ["nw", "S"]}))["prediction"]
    np.testing.assert_allclose(from_file, [np.sqrt(0.5), -1], atol=0.05)  # training had no NW
    for sent in ["NW", "s"], [315, 180]:
        feeds = feeds_from_columns(model.info.schema, {"wind": sent})
        assert model.run(feeds)["prediction"].tolist() == from_file.tolist()
    with pytest.raises(InputError, match=r"'up' is not a compass. Send one such as NE"):
        feeds_from_columns(model.info.schema, {"wind": ["up"]})

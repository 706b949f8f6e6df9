"""Columns that arrive all blank or all unseen are named, unless that is ordinary."""

import numpy as np
import pandas as pd
import pytest

from automl_elm.runtime.model import Model
from automl_elm.table.options import TableOptions
from tests.support import load_dataset, run, small_model


def shops(n_rows):
    random = np.random.default_rng(n_rows)
    return pd.DataFrame(
        {
            "area": random.normal(size=n_rows),
            "region": random.choice(["north", "south", "west"], n_rows),
            "code": random.choice(["007", "012", "130"], n_rows),
            "opened": random.choice(pd.date_range("2020", "2024").strftime("%F"), n_rows),
            "rebate": np.where(random.random(n_rows) < 0.9, np.nan, random.random(n_rows)),
            "y": random.normal(size=n_rows),
        }
    )


@pytest.fixture(scope="module")
def model():
    options = TableOptions("y", types={"code": "category"})
    return Model(small_model(load_dataset(shops(400), options)))


def named(model, rows):
    notices = []
    model.predict(rows, notify=notices.append)
    return [notice.split("'")[1] for notice in notices if "scored without" in notice]


@pytest.mark.parametrize("n_rows", [3, 300])
@pytest.mark.parametrize(
    ("name", "cell"),
    [("area", np.nan), ("region", None), ("region", "Atlantis"), ("opened", ""), ("code", "0130")],
)
def test_such_a_column_is_named(model, n_rows, name, cell):
    assert named(model, shops(n_rows).assign(**{name: cell})) == [name]


@pytest.mark.parametrize(
    "rows",
    [
        shops(1).assign(area=np.nan, region="Atlantis"),
        shops(20).assign(rebate=np.nan),
        shops(20).assign(region=["Atlantis"] * 19 + [" NORTH"]),
        shops(20).assign(code=7),
        shops(20)[:0],
    ],
    ids=["one row", "mostly blank in training", "one known level", "lost zeros", "no rows"],
)
def test_ordinary_rows_get_no_notice(model, rows):
    assert named(model, rows) == []


def test_a_mostly_blank_column_is_named_in_enough_rows(model):
    assert named(model, shops(300).assign(rebate=np.nan)) == ["rebate"]


def test_the_command_looks_at_all_blocks_together(model, folder, monkeypatch):
    monkeypatch.setattr("automl_elm.runtime.model.CHUNK_ROWS", 4)
    rows = shops(300).assign(area=np.nan, region=["north"] + [""] * 299)
    rows.to_csv("rows.csv", index=False)
    (folder / "model.onnx").write_bytes(model.content)
    (notice,) = run("predict", "model.onnx", "rows.csv").stderr.splitlines()
    assert notice.startswith("Column 'area' is blank in all 300 rows")


def test_a_level_that_only_the_sample_lacks_is_known():
    whole = {"region": {"north": 900, "south": 900, "west": 900, "east": 2, "pole": 1}}
    model = Model(small_model(load_dataset(shops(400)), level_counts=whole))
    assert named(model, shops(20).assign(region="east")) == []
    assert named(model, shops(20).assign(region="pole")) == ["region"]

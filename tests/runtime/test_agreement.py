"""Bare ONNX Runtime, `predict`, `automl_elm.load`, JSON values and the registry's model agree."""

import io
import json

import mlflow
import numpy as np
import onnx
import pandas as pd
import pytest

import automl_elm
from automl_elm.registry.registration import register
from automl_elm.table.records import feeds_from_columns
from tests.runtime.generated import LABELS, bare_answers, generate
from tests.support import load_dataset, run, small_model
from tests.table.samples import save
from tests.tracking.stores import client


def assert_same(got, expected):
    assert list(got) == list(expected)
    for name, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(np.array(got[name], float), values, atol=1e-5)
        else:
            assert list(map(str, got[name])) == list(map(str, values))


def assert_every_path_agrees(folder, table):
    expected = bare_answers("model.onnx", table)
    assert all(np.isfinite(v).all() for v in expected.values() if v.dtype.kind == "f")
    printed = run("predict", "model.onnx", save(folder, table, "rows.csv")).stdout
    assert_same(pd.read_csv(io.StringIO(printed), dtype=str), expected)
    model, frame = automl_elm.load("model.onnx"), pd.DataFrame(table)
    assert_same(model.predict(frame), expected)
    assert_same(model.columns(model.run(feeds_from_columns(model.info.schema, table))), expected)
    assert_same(automl_elm.load("models:/m/1").predict("rows.csv"), expected)
    registered = mlflow.pyfunc.load_model(client().get_model_version_download_uri("m", "1"))
    assert_same(registered.predict(frame), expected)
    for row in range(0, len(frame), 50):
        alone = {name: values[row : row + 1] for name, values in expected.items()}
        assert_same(model.predict(frame[row : row + 1]), alone)
    return expected


@pytest.mark.parametrize("seed", range(10))
def test_on_training_rows(seed, folder):
    table = generate(seed)
    dataset = load_dataset(save(folder, table))
    kinds = ["number"] * 3 + ["category"] * 3 + ["boolean", "date", "date", "text"]
    assert [column.kind for column in dataset.schema.columns] == kinds
    content = small_model(dataset)
    save(folder, content, "model.onnx")
    register(content, "m")
    answers = assert_every_path_agrees(folder, table)
    if labels := LABELS[seed % len(LABELS)]:
        assert set(map(str, answers["prediction"])) == set(labels)


@pytest.mark.parametrize("seed", [1, 4])
def test_a_tuned_file_on_old_and_new_rows(seed, folder):
    table = generate(seed)
    options = "--trials", 5, "--jobs", 1, "--out", "model.onnx", "--name", "m", "--json"
    assert json.loads(run("tune", save(folder, table), *options).stdout)["model_version"] == 1
    strange = ["1e308", "-inf", "", "new", "new", "new", "maybe", "2999-01-01", "", "other words"]
    for cells, cell in zip(table.values(), [*strange, ""], strict=True):
        cells += [cell, ""]
    assert_every_path_agrees(folder, table)

    # These are the highest versions that ONNX Runtime 1.17 reads.
    model = onnx.load("model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version == 9
    assert {opset.domain: opset.version for opset in model.opset_import} == {
        "": 20,
        "ai.onnx.ml": 2,
    }
    empty = bare_answers("model.onnx", dict.fromkeys(table, ()))
    assert {len(values) for values in empty.values()} == {0}

"""One search of the example table, seen through every interface."""

import contextlib
import io
import json
from types import SimpleNamespace

import mlflow
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import automl_elm
from automl_elm.search.space.definition import FAMILIES
from tests.support import PENGUINS
from tests.tuning.tables import invoke

TABLE = pd.read_csv(PENGUINS, keep_default_na=False, na_values={"year": ""}, dtype=str)


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    folder = tmp_path_factory.mktemp("penguins")
    with contextlib.chdir(folder):
        result = invoke("tune", PENGUINS, "--trials", 8, "--jobs", 2, "--json")
    summary = json.loads(result.stdout)
    return SimpleNamespace(
        **summary,
        folder=folder,
        notices=result.stderr,
        file=folder / summary["model_path"],
        client=mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db"),
    )


def test_it_says_what_it_chose_and_found(search):
    assert "Target: species (classification, 3 classes). Metric: log_loss." in search.notices
    assert (search.model_name, search.model_version) == ("penguins-species", 1)
    assert search.model_path == "penguins-species-v1.onnx"
    assert 0 < search.score_interval[0] < search.score < search.score_interval[1] < 0.3
    assert {row["family"] for row in search.leaderboard} >= set(FAMILIES)


def test_every_trial_is_a_child_run(search):
    parent = search.client.get_run(search.run_id)
    children = search.client.search_runs(
        [parent.info.experiment_id], f"tags.mlflow.parentRunId = '{search.run_id}'"
    )
    assert parent.info.status == "FINISHED"
    assert len(children) == search.n_trials
    finished = [run.data for run in children if run.info.status == "FINISHED"]
    assert all({"accuracy", "loss", "fit_seconds"} <= run.metrics.keys() for run in finished)
    plain = next(run for run in finished if run.params.get("activation") == "relu")
    assert {"family", "L", "activation", "C"} <= plain.params.keys()


def test_the_file_the_command_python_and_the_registry_agree(search, monkeypatch):
    onnx.checker.check_model(search.file, full_check=True)
    session = onnxruntime.InferenceSession(search.file)
    feeds = {
        each.name: pd.to_numeric(TABLE[each.name], errors="coerce").to_numpy(float)
        if each.type == "tensor(double)"
        else TABLE[each.name].to_numpy(object)
        for each in session.get_inputs()
    }
    labels, probabilities = session.run(["prediction", "probabilities"], feeds)
    assert (labels == TABLE["species"]).mean() > 0.98
    monkeypatch.chdir(search.folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", search.client.tracking_uri)
    for answers in (
        pd.read_csv(io.StringIO(invoke("predict", search.file, PENGUINS).stdout)),
        automl_elm.load("models:/penguins-species@champion").predict(PENGUINS),
        mlflow.pyfunc.load_model("models:/penguins-species/1").predict(pd.DataFrame(feeds)),
    ):
        assert list(answers["prediction"]) == list(labels)
        np.testing.assert_allclose(answers.iloc[:, 1:], probabilities, atol=1e-6)

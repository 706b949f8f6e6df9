"""The published algorithms in a search, from the table to MLflow and the file."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

import automl_elm
from automl_elm.elm.presets import PRESETS
from tests.support import PENGUINS

pytestmark = pytest.mark.usefixtures("own_folder")


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_literature_tries_every_algorithm_under_its_name(tmp_path):
    names = {*PRESETS, "PSO-TELM"}
    Path("few.csv").write_text("\n".join(PENGUINS.read_text().splitlines()[::4]))
    command = [Path(sys.executable).with_name("automl-elm"), "tune", "few.csv", "--json"]
    options = ["--target", "species", "--space", "literature", "--trials", str(len(names))]
    summary = json.loads(
        subprocess.run(command + options, stdout=subprocess.PIPE, check=True).stdout
    )
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    experiment = client.get_run(summary["run_id"]).info.experiment_id
    runs = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{summary['run_id']}'")
    tried = {run.info.run_name.split()[1]: run for run in runs}
    statuses = [tried[name].info.status for name in names]
    assert set(statuses) <= {"FINISHED", "KILLED"}  # a hopeless trial is stopped early
    assert statuses.count("FINISHED") >= 28
    assert automl_elm.load(summary["model_path"]).evaluate(PENGUINS).metrics["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("space", "target", "trials"),
    [
        ("pso-telm", "species", 13),
        ("twin", "body_mass_g", 2),
        ("robust", "body_mass_g", 2),
        ("pruned", "species", 2),
    ],
)
def test_a_family_alone_ends_in_a_file_that_predicts(space, target, trials):
    options = {"trials": trials, "jobs": 1, "blend": False, "track": False, "out": "model.onnx"}
    summary = automl_elm.tune(PENGUINS, target=target, space=space, **options)
    metrics = summary.model.evaluate(PENGUINS).metrics
    assert summary.family == space.replace("pso-telm", "twin")
    assert metrics.get("accuracy", metrics.get("r2")) > 0.85

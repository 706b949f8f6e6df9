"""The manual's recipe: one decorated function in metrics.py is a metric everywhere."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import median_absolute_error

import automl_elm

RECIPE = """

@metric("regression", uses_absolute_error=True)
def median_error(answers: Answers) -> float:
    errors = np.abs(answers.predicted - answers.truth)
    return float(np.quantile(errors, 0.5, weights=answers.weights, method="inverted_cdf"))
"""
PROGRAM = """
import json, automl_elm
found = automl_elm.tune("t.csv", metric="median_error", trials=3, jobs=1, track=False, out="m.onnx")
print(json.dumps([found.score, automl_elm.load("m.onnx").evaluate("t.csv").metrics]))
"""


def test_a_new_metric_is_searched_by_and_evaluated(tmp_path):
    package = Path(automl_elm.__file__).parent
    for folder in package, package.with_name("search_spaces"):
        shutil.copytree(folder, tmp_path / folder.name)
    with (tmp_path / "automl_elm" / "metrics.py").open("a") as module:
        module.write(RECIPE)
    x, noise = np.random.default_rng(0).normal(size=(2, 201))
    table = pd.DataFrame({"x": x, "y": 3 * x + noise})
    table.to_csv(tmp_path / "t.csv", index=False)

    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment
    )
    score, metrics = json.loads(printed)
    assert score == pytest.approx(np.median(np.abs(noise)), rel=0.25)
    predicted = automl_elm.load(tmp_path / "m.onnx").predict(table)["prediction"]
    assert metrics["median_error"] == pytest.approx(median_absolute_error(table["y"], predicted))

"""The clients in serving/, which run the bare file."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from automl_elm.runtime.model import Model
from automl_elm.table.options import TableOptions
from tests.programs import required
from tests.support import PENGUINS, load_dataset, small_model

SERVING = Path(__file__).parents[2] / "serving"


@pytest.fixture(params=["species", "grade", "body_mass_g"])
def expected(request):
    """Writes a model with its rows, and gives what `predict` says."""
    frame = pd.read_csv(PENGUINS).rename(columns={"island": "île (nom)", "year": "lower"})
    frame["grade"] = np.where(frame["bill_depth_mm"] > 17, -1, 7)
    frame["seen"] = [
        f"2024-{1 + i % 12:02}-{1 + i % 28:02}" if i % 9 else None for i in frame.index
    ]
    frame.to_csv("rows.csv", index=False)
    frame.to_json("rows.json", orient="records")
    content = small_model(load_dataset("rows.csv", TableOptions(target=request.param)))
    Path("model.onnx").write_bytes(content)
    return Model(content).predict("rows.csv")


@pytest.fixture(scope="module")
def node_client():
    required("node")
    folder = SERVING / "node"
    if not (folder / "node_modules" / "onnxruntime-node").exists():
        subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return ["node", folder / "client.mjs"]


def answers_of(*line):
    done = subprocess.run(line, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return pd.DataFrame(map(json.loads, done.stdout.splitlines()))


def test_the_python_client_agrees_with_predict(expected):
    program = (
        "import runpy, sys; sys.modules.update(automl_elm=None, onnx=None, pandas=None);"
        "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    )
    line = [sys.executable, "-c", program, SERVING / "client.py", "model.onnx", "rows.csv"]
    pd.testing.assert_frame_equal(answers_of(*line), expected, check_dtype=False)


def test_the_node_client_agrees_with_predict(node_client, expected):
    answers = answers_of(*node_client, "model.onnx", "rows.json")
    pd.testing.assert_frame_equal(answers, expected, check_dtype=False)


@pytest.mark.parametrize("expected", ["species"], indirect=True)
def test_the_node_client_names_a_missing_column(node_client, expected):
    Path("rows.json").write_text("[{}]")
    done = subprocess.run([*node_client, "model.onnx", "rows.json"], capture_output=True)
    assert done.returncode == 1
    assert 'Row 1 lacks "île (nom)"' in done.stderr.decode()

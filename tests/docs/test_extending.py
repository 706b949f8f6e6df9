"""The recipes of the architecture page, added to a copy of the source just as they are written."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pandas as pd

from tests.docs.pages import PAGES, ROOT, blocks, module_of

SPACE = "models: {mine: {family: elm, params: {activation: softsign, L: 30, C: 100}}}"
PROGRAM = """
import json, automl_elm
found = automl_elm.tune(
    "winds.csv", space="mine.yaml", metric="median_error", trials=1, track=False, out="m.onnx"
)
print(json.dumps([found.score, [column.kind for column in found.model.info.schema.columns]]))
"""


def test_an_activation_a_metric_and_a_column_type_each_take_one_module(tmp_path):
    for folder in "automl_elm", "search_spaces":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    recipes = [code for _, code in blocks(PAGES["docs/architecture.md"]) if module_of(code)]
    assert len(recipes) == 3
    for code in recipes:
        with (tmp_path / module_of(code)).open("a", encoding="utf-8") as module:
            module.write(code)
    points = np.arange(160) % 8
    winds = np.array(["N", "NE", "E", "SE", "S", "SW", "W", "NW"])[points]
    northerly = np.cos(points * np.pi / 4) + np.random.default_rng(0).normal(0, 0.01, 160)
    pd.DataFrame({"wind": winds, "y": northerly}).to_csv(tmp_path / "winds.csv", index=False)
    (tmp_path / "mine.yaml").write_text(SPACE)

    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", PROGRAM]
    score, kinds = json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))
    assert score < 0.05
    assert kinds == ["compass"]
    assert "Softsign" in {node.op_type for node in onnx.load(tmp_path / "m.onnx").graph.node}

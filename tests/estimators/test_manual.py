import re
import shutil

import numpy as np

from automl_elm.learn.presets import PRESETS
from tests.support import PENGUINS

DOCS = PENGUINS.parent.parent / "docs"


def test_the_examples_run(tmp_path, monkeypatch):
    shutil.copytree(PENGUINS.parent, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names, page = {}, (DOCS / "estimators.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert np.mean(names["stream"].predict(names["X"]) == names["y"]) > 0.95
    assert names["auto"].summary_.score < 0.3


def test_every_preset_is_listed_with_its_tasks():
    page = (DOCS / "algorithms.md").read_text("utf-8").partition("### Variants")[0]
    rows = re.findall(r"^\| ([\w, -]+)(°?)†? \|", page, re.MULTILINE)
    is_for_classes_only = {name: bool(mark) for names, mark in rows for name in names.split(", ")}
    for name, found in PRESETS.items():
        assert is_for_classes_only[name] == ("regression" not in found.tasks), name

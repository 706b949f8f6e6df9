"""Writes today's formats into a new folder: python -m tests.formats.make tests/formats/v3

Run it when a format's version goes up. The earlier folders stay as they are.
"""

import shutil
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from automl_elm import tune
from automl_elm.tracking.location import Store, trial_log_folder
from automl_elm.tracking.outbox import Outbox
from automl_elm.tracking.steps import trial_step
from tests.tracking.stores import trial
from tests.tuning.searches import table

SPACE = """\
format_version: 1
models:
  small:
    family: elm
    tasks: [classification, regression]
    sampler: tpe
    params:
      activation: [tanh, relu]
      L: {low: 8, high: 16, log: true}
      C: 1.0
    sweep:
      C: [0.1, 1]
starts:
  - {model: small, activation: relu, L: 12}
"""
SEARCHES = {"classes": "label", "numbers": "a"}  # name: target


def search(name, **options):
    settings = {"space": "space.yaml", "jobs": 1, "updatable": True, "out": f"{name}.onnx"}
    return tune("data.csv", target=SEARCHES[name], name=name, **settings | options)


def keep_unsent_records():
    """As a search leaves them when its store is away."""
    run = {"search_id": "kept", "experiment": "kept", "run_name": "kept", "started": 0}
    steps = [
        trial_step(trial(0)[0]),
        ("log_files", {"files": {"report.html": b"<p>kept</p>"}}),
        ("close", {"status": "FINISHED", "ended": 1000}),
    ]
    entry = Outbox.current().add(run | {"params": {}, "run_tags": {}}, log=None)
    replace(entry, steps=steps).write()


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        table(60).write_csv("data.csv")
        Path("space.yaml").write_text(SPACE)
        for name in SEARCHES:
            search(name, trials=2).model.predict(table(60)).head(5).write_csv(f"{name}.csv")
        for pattern in ("*.csv", "*.onnx", "*.yaml"):
            for path in Path().glob(pattern):
                shutil.copy(path, folder)
        shutil.copytree(trial_log_folder(), folder / "searches")
        keep_unsent_records()
        shutil.copytree(Store.current().own_folder / "unsent", folder / "unsent")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

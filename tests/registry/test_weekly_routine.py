"""Real searches, taken through the registry as a team would."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

import automl_elm
from automl_elm.cli import main
from tests.tracking.stores import client, runs_of


def run(line):
    result = CliRunner().invoke(main, [*line.split(), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def write_sales(name, n, seed):
    random = np.random.default_rng(seed)
    size, shop = random.uniform(1, 4, n).round(7), random.choice(["Ystad-kiosk", "Zug-kiosk"], n)
    total = 100 * np.sin(3 * size) + 50 * (shop == "Zug-kiosk") + random.normal(0, 5, n)
    pd.DataFrame({"size": size, "shop": shop, "total": total.round(5)}).to_csv(name, index=False)


def test_tune_twice_compare_promote_and_roll_back():
    for seed, (name, n) in enumerate({"few.csv": 30, "many.csv": 600, "later.csv": 300}.items()):
        write_sales(name, n, seed)
    options = "--name sales --family elm --trials 2 --jobs 1"
    first, second = (run(f"tune {data} {options}") for data in ("few.csv", "many.csv"))

    def champion():
        return automl_elm.load("models:/sales@champion").content

    assert champion() == Path(first["model_path"]).read_bytes()
    assert run("models compare sales later.csv")["versions"][1]["verdict"] == "better"
    assert run("models promote sales --data later.csv")["champion"] == 2
    assert champion() == Path(second["model_path"]).read_bytes()
    assert run("models show sales")["run_id"] == second["run_id"]
    assert run("models rollback sales")["champion"] == 1
    assert champion() == Path(first["model_path"]).read_bytes()

    parent, children = runs_of(second["run_id"])
    assert (parent.info.status, len(children)) == ("FINISHED", second["n_trials"])
    assert client().list_artifacts(second["run_id"], "plots")

    # Only the model files may hold anything of the rows.
    files = [Path("mlflow.db"), *Path().glob("*.html"), *Path("mlruns").rglob("*")]
    records = b"".join(f.read_bytes() for f in files if f.is_file() and f.suffix != ".onnx")
    cells = pd.read_csv("many.csv", dtype=str).to_numpy().ravel()
    assert not [cell for cell in set(cells) if len(cell) > 7 and cell.encode() in records]

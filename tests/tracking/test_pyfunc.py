"""The registered model under MLflow's own loader and server gives the answers of `predict`."""

import io
import json
import os
import pkgutil
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import mlflow
import numpy as np
import pandas as pd
import psutil
import pytest

from automl_elm.registry.registration import register
from automl_elm.runtime.model import Model
from automl_elm.table.options import TableOptions
from automl_elm.tracking.packaging import REQUIREMENTS, carried_sources, imported_names
from tests.support import load_dataset, small_model
from tests.tracking.stores import client

HEADER = "code,region,visits,paid,since,size (m²),label"


def table(labels):
    """Codes like numbers, a level like a missing value, blanks, booleans and dates."""
    random = np.random.default_rng(0)
    cells = ["007", "07", "1.50", "300"], ["NA", "EU", "", "None"], range(9), ["true", "false"]
    cells += (
        ["2020-01-31", "2021-06-01T10:00:00Z", "2022-03-04", ""],
        ['"1,5"', "", '"2,25"', "7"],
    )
    rows = [",".join(str(random.choice(c)) for c in (*cells, labels)) for _ in range(120)]
    Path("rows.csv").write_text("\n".join([HEADER, *rows]), "utf-8")
    return "rows.csv"


def registered(labels, task="classification"):
    content = small_model(load_dataset(table(labels), TableOptions(task=task)))
    version = register(content, "m")
    return Model(content), client().get_model_version_download_uri("m", version)


def as_text(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("labels", [["true", "false"], ["01", "02"], ["-1", "7"], [">50K", "<50K"]])
def test_labels_come_back_as_spelled(labels):
    model, location = registered(labels)
    loaded = mlflow.pyfunc.load_model(location)
    answers = loaded.predict(as_text("rows.csv"))
    pd.testing.assert_frame_equal(answers, model.predict("rows.csv"))
    assert set(answers["prediction"].astype(str)) == set(labels)
    assert loaded.metadata.get_output_schema().input_names() == list(answers)
    assert loaded.metadata.get_input_schema().input_names() == HEADER.split(",")[:-1]


def test_a_frame_may_have_any_types_and_index():
    model, location = registered(["1.5", "2.5", "9.25"], "regression")
    frame = as_text("rows.csv").set_axis(range(500, 620))
    types = {"visits": "Int64", "region": "category", "code": object}
    typed = frame.astype(types).assign(paid=frame["paid"] == "true")
    typed["since"] = pd.to_datetime(frame["since"], format="ISO8601", utc=True)
    typed.loc[500, "visits"], frame.loc[500, "visits"] = pd.NA, ""
    answers = mlflow.pyfunc.load_model(location).predict(typed)
    assert list(answers) == ["prediction", "lower", "upper"]
    pd.testing.assert_frame_equal(answers, model.predict(frame))


def test_the_version_needs_no_automl_elm_and_holds_no_rows():
    model, location = registered(["a", "b"])
    folder = Path(mlflow.artifacts.download_artifacts(location))
    assert "automl" not in (folder / "requirements.txt").read_text()
    assert mlflow.models.Model.load(folder).saved_input_example_info is None
    assert mlflow.onnx.load_model(location).SerializeToString() == model.content
    names = zipfile.ZipFile(folder / "code" / "automl_elm.zip").namelist()
    assert not [name for name in names if "/search/" in name or "/registry/" in name]
    # Without `site`, the path has the libraries but no editable install of this package.
    libraries = str(Path(mlflow.__file__).parent.parent)
    code = (
        f"import sys; sys.path[:0] = [{str(folder / 'code' / 'automl_elm.zip')!r}, {libraries!r}]\n"
        f"import mlflow; model = mlflow.pyfunc.load_model({location!r})\n"
        "import automl_elm, pandas; assert '.zip' in automl_elm.__file__\n"
        "rows = pandas.read_csv('rows.csv', dtype=str, keep_default_na=False)\n"
        "print(model.predict(rows).to_csv(index=False))"
    )
    printed = subprocess.check_output([sys.executable, "-S", "-c", code], text=True)
    expected = model.predict("rows.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected, check_dtype=False)


@pytest.fixture
def served():
    """A model, and a function that posts to `mlflow models serve`."""
    model, _ = registered(["01", "02"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "models:/m@champion"]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    server = psutil.Popen(command, env=os.environ | {"PATH": path})

    def post(body, kind):
        request = Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": kind})
        with urlopen(request) as reply:
            return pd.DataFrame(json.load(reply)["predictions"])

    try:
        while server.poll() is None:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/ping"):
                break
            time.sleep(0.1)
        yield model, post
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def test_mlflow_models_serve_answers_alike_or_names_the_level_that_it_lost(served):
    model, post = served
    frame = as_text("rows.csv")
    frame.loc[0, "visits"] = ""
    expected = model.predict(frame)
    typed = frame.replace("", None).astype(object)
    typed["visits"] = pd.Series([int(v) if v else None for v in frame["visits"]], dtype=object)
    records = json.loads(typed.to_json(orient="records"))
    split = json.loads(typed.to_json(orient="split"))
    for body in {"dataframe_records": records}, {"dataframe_split": split}:
        answers = post(json.dumps(body).encode(), "application/json")
        pd.testing.assert_frame_equal(answers, expected, check_dtype=False)
    for region in "", "NA":  # JSON's null, and the level
        row = frame.index[frame["region"] == region][0]
        alone = post(json.dumps({"dataframe_records": [records[row]]}).encode(), "application/json")
        pd.testing.assert_frame_equal(alone.set_axis([row]), expected.loc[[row]], check_dtype=False)
    european = frame["region"] == "EU"
    answers = post(frame[european].to_csv(index=False).encode(), "text/csv")
    expected = expected[european].reset_index(drop=True)
    pd.testing.assert_frame_equal(answers, expected, check_dtype=False)
    with pytest.raises(HTTPError, match="400") as refusal:
        post(frame.to_csv(index=False).encode(), "text/csv")
    assert "'region'" in json.load(refusal.value)["message"]
    for bad in b"code\n007", b"a,b\n1,2,3", b"":
        with pytest.raises(HTTPError, match="400"):
            post(bad, "text/csv")


def test_a_model_that_lists_no_fragile_levels_is_guarded_too(monkeypatch):
    """As those of the first release."""
    monkeypatch.setattr("automl_elm.table.dataset.fragile_levels", lambda words: ())
    loaded = mlflow.pyfunc.load_model(registered(["a", "b"])[1])
    with pytest.raises(mlflow.MlflowException, match="Column 'region'"):
        loaded.predict(pd.read_csv("rows.csv"))


def test_the_loader_of_a_stored_version_finds_its_function():
    assert callable(pkgutil.resolve_name("automl_elm.tracking.pyfunc:load_pyfunc"))


def test_the_requirements_cover_what_the_carried_source_imports():
    names = {name.partition(".")[0] for path in carried_sources() for name in imported_names(path)}
    assert names - set(sys.stdlib_module_names) - {"automl_elm"} <= set(REQUIREMENTS)


def test_mlflow_evaluates_the_column_of_predictions():
    model, location = registered(["a", "b", "c"])
    rows = as_text("rows.csv")
    rows["prediction"] = mlflow.pyfunc.load_model(location).predict(rows)["prediction"]
    result = mlflow.models.evaluate(
        data=rows, targets="label", predictions="prediction", model_type="classifier"
    )
    expected = model.evaluate("rows.csv").metrics["accuracy"]
    assert result.metrics["accuracy_score"] == pytest.approx(expected)

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import automl_elm
from automl_elm.errors import InputError
from automl_elm.registry.loading import find, resolve
from automl_elm.registry.names import check_model_name, model_name
from automl_elm.registry.registration import register
from automl_elm.runtime.model import Model
from automl_elm.tracking.client.ui_links import pages
from automl_elm.tracking.location import Store
from tests.tracking.models import penguin_model
from tests.tracking.stores import client, models, recording, runs_of, trial


def aliases(name):
    return {k: int(v) for k, v in client().get_registered_model(name).aliases.items()}


def test_the_first_version_is_champion_and_the_newest_challenger(either_store, name):
    assert [register(penguin_model(ridge), name) for ridge in (1, 2, 3)] == [1, 2, 3]
    assert aliases(name) == {"champion": 1, "challenger": 3}
    for which, version in {"@champion": 1, "@challenger": 3, "/2": 2, "/latest": 3}.items():
        assert resolve(f"models:/{name}{which}").version == version
        assert automl_elm.load(f"models:/{name}{which}").content == penguin_model(version)


def test_a_version_carries_its_origin(either_store, name):
    register(penguin_model(), name, print, {"score": 0.9}, {"parent_version": 7})
    version, info = client().get_model_version(name, "1"), Model(penguin_model()).info
    assert version.tags["data_hash"] == info.provenance["data_hash"]
    assert (float(version.tags["score"]), version.tags["parent_version"]) == (info.score, "7")
    assert json.loads(version.tags["schema"])["island"] == "category"
    assert json.loads(version.tags["params"]) == {"L": 8, "C": 1}
    assert json.loads(version.tags["versions"])["automl-elm"] == automl_elm.__version__
    parent = runs_of(version.run_id)[0]
    assert parent.data.metrics == {"score": 0.9}
    logged = client().get_logged_model(parent.outputs.model_outputs[0].model_id)
    assert (logged.status, logged.params) == ("READY", {"L": "8", "C": "1.0"})


def test_a_resumed_search_registers_the_same_graph_once(either_store, name):
    def finish(content):
        with recording(name, resume=True) as search:
            return search.register(content, {}, {}, True)

    assert finish(penguin_model()) == 1
    client().delete_registered_model_alias(name, "champion")  # as a kill just before it would
    assert finish(penguin_model().replace(b'"family":"elm"', b'"family":"ELM"')) == 1
    assert aliases(name) == {"champion": 1}
    assert finish(penguin_model(2)) == 2


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("models:/{}x@champion", "Did you mean"),
        ("models:/{}@challenger", "no @challenger. Choose from @champion, 1"),
        ("models:/{}/2", "no version 2"),
        ("models:/{}", "Write models:/NAME@champion"),
    ],
)
def test_a_wrong_address_gets_the_right_ones(either_store, name, address, words):
    register(penguin_model(), name)
    with pytest.raises(InputError, match=words):
        automl_elm.load(address.format(name))


def test_reading_creates_no_store(no_store, folder):
    with pytest.raises(InputError, match="no MLflow store"):
        resolve("models:/m@champion")
    assert not list(folder.iterdir())


def test_a_deleted_version_is_not_the_latest():
    for ridge in 1, 2:
        register(penguin_model(ridge), "m")
    client().delete_model_version("m", "2")
    assert resolve("models:/m/latest").version == 1


def test_a_lost_or_damaged_file_is_named():
    register(penguin_model(), "m")
    (file,) = Path("mlruns").rglob("model.onnx")
    file.write_bytes(b"junk")
    with pytest.raises(InputError, match=r"m version 1: .*damaged"):
        automl_elm.load("models:/m/1")
    file.unlink()
    with pytest.raises(InputError, match=r"Cannot read model\.onnx of m version 1"):
        find("m", 1).content()


def test_loading_from_the_registry_does_not_import_mlflow(either_store, name):
    register(penguin_model(), name)
    code = (
        f"import sys, automl_elm; model = automl_elm.load('models:/{name}@champion');"
        "print(model.info.target, 'mlflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "species False\n"


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_folder_finds_its_own_models(folder, monkeypatch, move):
    import mlflow

    with recording("m") as search:
        search.register(penguin_model(), {}, {"report.html": b"<p>"}, True)
    before = sorted(folder.rglob("*"))
    monkeypatch.chdir(move(folder, folder.with_name("50% größer? #2")))
    with recording("m") as later:
        later.log_trial(*trial(0))
        assert later.register(penguin_model(2), {}, {"report.html": b"<b>"}, True) == 2
    assert sorted(folder.rglob("*")) == (before if move is shutil.copytree else [])
    shutil.rmtree(folder, ignore_errors=True)
    assert list(folder.parent.iterdir()) == [Path.cwd()]
    for version, run, report in (1, search, "<p>"), (2, later, "<b>"):
        assert automl_elm.load(f"models:/m/{version}").content == penguin_model(version)
        assert Path.from_uri(pages(Store.current(), None, later.run_id, [])["Report"]).exists()
        assert Path("mlruns/m", run.run_id, "artifacts/report.html").read_text() == report
    location = client().get_model_version_download_uri("m", 2)
    assert mlflow.pyfunc.load_model(location).get_raw_model().content == penguin_model(2)


def test_a_model_that_was_deleted_and_created_again_is_another_version():
    register(penguin_model(), "m")
    before = resolve("models:/m@champion")
    assert before == resolve("models:/m/1")
    client().delete_registered_model("m")
    register(penguin_model(2), "m")
    after = resolve("models:/m@champion")
    assert after != before and (after.version, after.content()) == (1, penguin_model(2))


def test_only_a_version_that_beats_a_constant_becomes_the_first_champion():
    register(penguin_model(), "m", (notices := []).append, beats_constant=False)
    assert aliases("m") == {"challenger": 1} and "constant guess" in notices[0]
    assert "no @champion" in models("show", "m").stderr
    register(penguin_model(2), "m")
    assert aliases("m") == {"champion": 2}
    client().delete_registered_model_alias("m", "champion")
    register(penguin_model(3), "m")
    assert aliases("m") == {"challenger": 3}


@pytest.mark.parametrize(
    ("text", "legal"),
    [
        ("sales 2024-price (€)", "sales-2024-price"),
        ("../a/b@c:d", "a-b-c-d"),
        ("größe_2.x", "größe_2.x"),
        ("???", "model"),
        ("語" * 200, "語" * 66),
    ],
)
def test_any_text_gives_a_name_that_mlflow_takes(text, legal):
    assert model_name(text) == legal
    check_model_name(legal)
    register(penguin_model(), legal)
    assert resolve(f"models:/{legal}@champion").name == legal


def test_an_illegal_name_is_refused_with_a_legal_one():
    with pytest.raises(InputError, match="such as 'a-b'"):
        check_model_name("a@b")

"""Files of each released format, which every later release must open."""

import json
import pickle
import shutil
import struct
import zlib
from pathlib import Path

import onnx
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import automl_elm
from automl_elm import InputError
from automl_elm.search.space.loading import load_space
from automl_elm.tracking.location import Store, trial_log_folder
from automl_elm.tracking.trial_log import TrialLog
from automl_elm.updating.state import detach_state
from tests.formats.make import SEARCHES, search
from tests.tuning.searches import Watcher, client, table


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("v*")), ids=lambda p: p.name)
def stored(request, folder):
    shutil.copytree(request.param, folder, dirs_exist_ok=True)
    shutil.copytree("searches", trial_log_folder())


class Trap:
    """Leaves a file if it is ever unpickled."""

    def __reduce__(self):
        return open, ("sprung", "w")


def frame_of(body):
    return struct.pack("<QI", len(body), zlib.crc32(body)) + body


def with_metadata(change):
    model = onnx.load("classes.onnx")
    (entry,) = [each for each in model.metadata_props if each.key == "automl_elm"]
    entry.value = change(entry.value)
    onnx.save(model, "changed.onnx")
    return "changed.onnx"


@pytest.mark.parametrize("name", SEARCHES)
def test_a_model_predicts_as_it_did_and_takes_more_rows(name):
    model = automl_elm.load(f"{name}.onnx")
    assert model.info.target == SEARCHES[name]
    predicted = model.predict(pl.read_csv("data.csv").head(5))
    assert_frame_equal(predicted, pl.read_csv(f"{name}.csv"), abs_tol=1e-4, check_dtypes=False)
    assert automl_elm.update(f"{name}.onnx", table(20, seed=1)).n_rows == 80


def test_a_search_space_loads():
    space = load_space("space.yaml")
    assert space.entries["small"].params["activation"] == ["tanh", "relu"]
    assert space.starts[0].params["L"] == 12


@pytest.mark.parametrize("name", SEARCHES)
def test_a_trial_log_is_resumed(name):
    watcher = Watcher()
    assert search(name, trials=3, resume=True, observer=watcher).n_trials == 3
    assert watcher.said("Resuming after 2 trials")


def test_a_logged_trial_is_scored_on_the_same_rows_today():
    """Resumed trials compete with new ones, so a change to the validation plan is a new format."""
    resumed = search("numbers", trials=2, resume=True, out="resumed.onnx")
    afresh = search("numbers", trials=2, out="afresh.onnx")
    assert resumed.score == pytest.approx(afresh.score, rel=1e-3)


def test_kept_records_are_sent():
    shutil.copytree("unsent", Store.current().own_folder / "unsent")
    search("numbers", trials=1)
    store = client()
    runs = store.search_runs([store.get_experiment_by_name("kept").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 2
    assert {run.data.metrics.get("loss") for run in runs} == {0.5, None}


def test_a_trial_log_opens_and_is_refused_once_its_space_has_changed():
    for path in trial_log_folder().iterdir():
        trials = TrialLog.open(path).trials()
        assert [fields["outcome"]["state"] for fields, _ in trials] == ["finished"] * 2
    with pytest.raises(InputError, match=r"These changed: the search space\."):
        search("classes", trials=3, resume=True, space="elm")


def test_newer_formats_ask_for_an_upgrade():
    Path("space.yaml").write_text("format_version: 99\nsomething: new")
    Path("new.log").write_bytes(frame_of(b'{"format_version": 99}\n') + frame_of(b"{}\n"))
    newer = with_metadata(lambda text: json.dumps(json.loads(text) | {"format_version": 99}))
    for load in (
        lambda: load_space("space.yaml"),
        lambda: TrialLog.open(Path("new.log")),
        lambda: automl_elm.load(newer),
    ):
        with pytest.raises(InputError, match=r"99.*Upgrade automl-elm"):
            load()
    model = onnx.load("classes.onnx")
    model.training_info[0].algorithm.name = "automl-elm update state 99"
    with pytest.raises(InputError, match="the version that wrote it"):
        detach_state(model, "classes.onnx")


def test_loading_runs_no_code_from_a_file():
    trap = pickle.dumps(Trap(), 0)
    Path("space.yaml").write_text("models: !!python/object/apply:builtins.open [sprung, w]")
    Path("trap.log").write_bytes(frame_of(trap))
    model = onnx.load("classes.onnx")
    for tensor in model.training_info[0].algorithm.initializer:
        tensor.raw_data = trap
    for load in (
        lambda: load_space("space.yaml"),
        lambda: TrialLog.open(Path("trap.log")),
        lambda: automl_elm.load(with_metadata(lambda _: trap.decode())),
        lambda: detach_state(model, "classes.onnx"),
    ):
        with pytest.raises(InputError):
            load()
    assert not Path("sprung").exists()

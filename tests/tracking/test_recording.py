import math
import os
import socket
from pathlib import Path

import numpy as np
import psutil
import pytest

from automl_elm.errors import InputError
from automl_elm.tracking import tags
from automl_elm.tracking.location import trial_log_folder
from tests.tracking.models import penguin_model
from tests.tracking.stores import STARTED, client, recording, runs_of, trial


def test_each_trial_is_a_child_run_in_its_true_state(either_store, name):
    path = {"path_loss": [0.9, math.inf, 0.5, 0.7], "path_L": [8, 8, 16, 16]}
    with recording(name) as search:
        search.log_trial(*trial(0, path=path))
        search.log_trial(*trial(1, "pruned"))
        search.log_trial(*trial(2, "failed", note="singular matrix"))
        search.log_trial(*trial(3, "stopped", seconds=np.float32(1), metrics={"r2": np.nan}))
        search.register(
            penguin_model(), {}, {"report.html": b"<p>", "plots/a.svg": b"<svg/>"}, True
        )
    parent, children = runs_of(search.run_id)
    assert (parent.info.status, parent.info.run_name) == ("FINISHED", name)
    assert parent.data.params == {"seed": "0"}
    assert [run.info.status for run in children] == ["FINISHED", "KILLED", "FAILED", "KILLED"]
    assert children[1].data.tags[tags.STATE] == "pruned"
    assert children[2].data.tags["mlflow.note.content"] == "singular matrix"
    assert children[3].data.metrics == {"fit_seconds": 1}
    first = children[0]
    assert (first.info.start_time, first.info.end_time) == (STARTED * 1000, STARTED * 1000 + 250)
    expected = {"family": "elm", "L": "64", "activation": "tanh", "C": "100.0", "log10_C": "2"}
    assert first.data.params == expected
    assert (first.data.metrics["accuracy"], first.data.metrics["path_loss"]) == (0.8, 0.7)
    history = client().get_metric_history(first.info.run_id, "path_loss")
    assert sorted((point.step, point.value) for point in history) == [(0, 0.9), (2, 0.5), (3, 0.7)]
    assert [file.path for file in client().list_artifacts(search.run_id, "plots")] == [
        "plots/a.svg"
    ]


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, "KILLED"), (OSError, "FAILED")])
def test_the_parent_ends_as_the_search_did(error, status):
    with pytest.raises(error), recording("e") as search:
        search.log_trial(*trial(0))
        raise error
    parent, children = runs_of(search.run_id)
    assert (parent.info.status, len(children)) == (status, 1)


def test_a_search_that_handles_ctrl_c_itself_ends_as_killed():
    with recording("e") as search:
        search.mark_interrupted()
    assert runs_of(search.run_id)[0].info.status == "KILLED"


def test_a_resumed_search_logs_nothing_twice_and_leaves_nothing_running(either_store, name):
    with recording(name) as first:
        first.log_trial(*trial(0))
    experiment = runs_of(first.run_id)[0].info.experiment_id
    for number in "12":  # as a kill leaves them
        marks = {"mlflow.parentRunId": first.run_id, tags.TRIAL: number}
        client().create_run(experiment, tags=marks, run_name=f"00{number}")
    with recording(name, resume=True, params={"seed": 1, "trials": 3}, plan_seconds=9) as second:
        assert (second.earlier, second.plan_seconds) == ([trial(0)], 30)
        for number in 1, 3, 3:
            second.log_trial(*trial(number))
    parent, children = runs_of(first.run_id)
    assert second.run_id == first.run_id
    assert [run.info.status for run in children] == ["FINISHED", "FINISHED", "KILLED", "FINISHED"]
    assert children[1].data.params["L"] == "65"
    assert parent.data.params == {"seed": "0", "trials": "3"}
    assert parent.data.tags["resumed.seed"] == "1"


def test_a_record_that_mlflow_refuses_does_not_hold_up_the_others(cable, name):
    notices = []
    with recording(name, notices) as search:
        search.log_trial(*trial(0, params={"not a *key*": 1}))
        search.log_trial(*trial(1))
    assert [run.info.status for run in runs_of(search.run_id)[1]] == ["KILLED", "FINISHED"]
    assert "refused" in notices[0]


def refusal(experiment="e"):
    with pytest.raises(InputError) as caught, recording(experiment) as search:
        search.log_trial(*trial(0))
    return str(caught.value)


def test_a_server_that_is_down_at_the_start_is_named_without_its_password(monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@{host}")
        message = refusal()
    assert host in message and "refused" in message and "MLFLOW_TRACKING_URI" in message
    assert "secret" not in message


def test_an_unknown_kind_of_store_is_refused(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nonsense://store")
    assert "nonsense://store" in refusal()


def test_a_deleted_experiment_is_refused_with_the_way_back():
    with recording("gone") as search:
        pass
    client().delete_experiment(runs_of(search.run_id)[0].info.experiment_id)
    assert "mlflow experiments restore" in refusal("gone")


def test_a_damaged_database_is_refused_and_left_alone():
    Path("mlflow.db").write_text("not a database " * 100)
    assert "not a database" in refusal()
    assert Path("mlflow.db").read_text() == "not a database " * 100


def test_a_folder_that_cannot_hold_the_store_is_refused(no_store):
    Path("mlruns").touch()
    assert "Cannot write" in refusal()
    assert not Path("mlflow.db").exists()


def test_an_untracked_search_leaves_nothing(no_store, folder):
    with recording("e", track=False) as search:
        search.log_trial(*trial(0))
        assert search.register(penguin_model(), {}, {}, True) is None
    assert (search.run_id, list(folder.iterdir())) == ("", [])


def test_a_search_is_resumed_only_if_it_is_the_same_and_has_ended():
    with recording("e"), pytest.raises(InputError, match="still running"):
        recording("e", resume=True).__enter__()
    with pytest.raises(InputError, match=r"changed: the seed; the experiment\."):
        recording("e", resume=True, identity={"seed": 1}, experiment="other").__enter__()
    with recording("e", notices := [], resume=True):
        assert notices == ["Resuming after 0 trials."]


def test_a_log_that_is_torn_keeps_its_whole_trials_and_takes_more():
    with recording("e") as search:
        for number in range(2):
            search.log_trial(*trial(number))
    (path,) = trial_log_folder().iterdir()
    whole = path.read_bytes()
    start = whole.rindex(b'{"number"') - 12
    for end in start, start + 5, start + 12, start + 90, len(whole) - 1:
        path.write_bytes(whole[:end])
        with recording("e", resume=True) as search:
            assert search.earlier == [trial(0)]
            search.log_trial(*trial(1))
        assert path.read_bytes() == whole


def test_no_open_file_is_renamed_or_deleted(no_store, monkeypatch):
    """Windows would refuse."""

    def refusing(operation):
        def checked(*paths, **options):
            in_use = {file.path for file in psutil.Process().open_files()}
            assert not in_use & {os.path.realpath(path) for path in paths}
            return operation(*paths, **options)

        return checked

    for operation in "replace", "rename", "unlink":
        monkeypatch.setattr(os, operation, refusing(getattr(os, operation)))
    with recording("e") as first:
        first.log_trial(*trial(0))
        with recording("e") as second:
            second.log_trial(*trial(5))
        first.log_trial(*trial(1))
    with recording("e", resume=True) as resumed:
        assert resumed.earlier == [trial(5)]
    assert len(runs_of(first.run_id)[1]) == 2 and len(list(trial_log_folder().iterdir())) == 1

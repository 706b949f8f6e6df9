"""The shortcut into the embedded store, with MLflow's own client as the oracle."""

import re
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import pytest

from automl_elm.tracking import database, file_writer
from automl_elm.tracking.location import Store
from automl_elm.tracking.recorder import open_writer
from tests.tracking.models import penguin_model
from tests.tracking.stores import client, runs_of, tracker, trial

EXPERIMENT = "größe 50%"


def a_search_resumed_and_another():
    path = {"path_loss": [0.9, 0.5, 0.7], "path_L": [8, 8, 16]}
    with tracker(EXPERIMENT, long="x" * 7_000) as search:
        search.log_trial(trial(0, path=path))
        search.log_trial(trial(1, "failed", note="it's singular"))
        search.log_files({"report.html": b"<p>", "plots/a.svg": b"<svg/>"})
        assert search.register(penguin_model(), "m", {"score": 0.5}) == 1
    client().delete_model_version("m", "1")
    with tracker(EXPERIMENT, seed=1, long="y" * 9_000) as search:
        search.log_trial(trial(1))
        search.log_trial(trial(2, "pruned"))
        search.log_files({"report.html": b"<b>"})
        for ridge, version in (1, 2), (1, 2), (2, 3):
            assert search.register(penguin_model(ridge), "m", {"score": 0.25}) == version
    with tracker(EXPERIMENT, search_id="next") as search:
        assert search.register(penguin_model(), "other", {}) == 1


def records(folder):
    """Every row of every table, and every file, without what is random or of the moment."""
    numbers = {}

    def steady(value):
        text = re.sub(r"\b(?!1700000)\d{13}\b", "NOW", str(value).replace(folder.as_uri(), ""))
        return re.sub(
            r"\b[0-9a-f]{32}\b", lambda m: numbers.setdefault(m[0], f"#{len(numbers)}"), text
        )

    with closing(sqlite3.connect(folder / "mlflow.db")) as connection:
        assert not connection.execute("PRAGMA foreign_key_check").fetchall()
        names = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"
        tables = ["runs", "logged_models", *(name for (name,) in connection.execute(names))]
        found = {
            table: sorted(
                map(steady, connection.execute(f'SELECT * FROM "{table}" ORDER BY rowid'))
            )
            for table in tables
        }
    files = (path for path in folder.glob("mlruns/gr*/**/*") if path.is_file())
    return found | {steady(path.relative_to(folder)): steady(path.read_bytes()) for path in files}


def test_the_shortcut_leaves_the_records_that_mlflow_leaves(tmp_path, monkeypatch):
    database.prepare(Store.current())
    with closing(sqlite3.connect("mlflow.db")) as connection:
        assert file_writer.layout(connection) in file_writer.KNOWN_LAYOUTS
    found = []
    for way, layouts in ("shortcut", file_writer.KNOWN_LAYOUTS), ("client", ()):
        monkeypatch.setattr(file_writer, "KNOWN_LAYOUTS", layouts)
        (tmp_path / way).mkdir()
        with chdir(tmp_path / way):
            a_search_resumed_and_another()
            assert file_writer.can_write(Store.current(), EXPERIMENT) == (way == "shortcut")
        found.append(records(tmp_path / way))
    assert found[0] == found[1]
    assert all(found[0][table] for table in file_writer.TABLES)


def add_a_column(monkeypatch):
    with database.connected(Store.current().database) as connection:
        connection.execute("ALTER TABLE runs ADD COLUMN novelty TEXT")


def keep_artifacts_elsewhere(monkeypatch):
    client().create_experiment("e", Path("elsewhere").absolute().as_uri())


def keep_the_registry_elsewhere(monkeypatch):
    registry = Store.at(Path("registry.db").absolute())
    database.prepare(registry)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry.uri)


@pytest.mark.parametrize(
    "change", [add_a_column, keep_artifacts_elsewhere, keep_the_registry_elsewhere]
)
def test_an_unusual_store_is_left_to_mlflow(change, monkeypatch):
    database.prepare(Store.current())
    change(monkeypatch)
    assert not isinstance(open_writer(Store.current(), "e"), file_writer.FileWriter)
    with tracker("e") as search:
        search.log_trial(trial(0))
        assert search.register(penguin_model(), "m", {}) == 1
    assert [run.info.status for run in runs_of(search.run_id)[1]] == ["FINISHED"]
    assert client().get_model_version_by_alias("m", "champion").run_id == search.run_id

"""Writes MLflow's own rows straight into the embedded SQLite store.

MLflow's client takes a second of CPU to load and 12 ms for each trial: a fifth of a short search.
This shortcut is taken only if the tables are exactly those that it is tested against.
"""

import hashlib
import sqlite3
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from automl_elm.tracking import database
from automl_elm.tracking.location import Store
from automl_elm.tracking.writer import (
    EXPERIMENT_TAGS,
    Files,
    KnownRun,
    LoggedModel,
    Point,
    Texts,
    now,
    write_files,
)

TABLES = (
    *("experiments", "experiment_tags", "runs", "params", "tags", "metrics", "latest_metrics"),
    *("inputs", "logged_models", "logged_model_params", "logged_model_metrics"),
    *("registered_models", "registered_model_aliases", "model_versions", "model_version_tags"),
)
# To follow a change in MLflow, make tests/tracking/test_writers.py pass and add the new digest.
KNOWN_LAYOUTS = {"d07db323d3e0a36f"}  # MLflow 3.19
_LONGEST_NAME, _LONGEST_PARAM, _LONGEST_TAG = 250, 6_000, 8_000
_MODEL_IS_READY = 2
_HERE = "workspace = 'default'"


def layout(connection: sqlite3.Connection) -> str:
    """A digest of the tables' columns. Most releases of MLflow change only other tables."""
    query = 'SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_info(?) ORDER BY name'
    columns = [connection.execute(query, [table]).fetchall() for table in TABLES]
    return hashlib.sha256(repr(columns).encode()).hexdigest()[:16]


def can_write(store: Store, experiment: str) -> bool:
    """False for all that is unusual, which MLflow then handles or explains."""
    if not (store.database and store.is_plain and 0 < len(experiment) <= _LONGEST_NAME):
        return False
    with suppress(sqlite3.Error), closing(database.connect(store.database)) as connection:
        if layout(connection) in KNOWN_LAYOUTS:
            found = _experiment(connection, experiment)
            folder = f"{store.artifacts.as_uri()}/"
            return not found or (found[2] == "active" and str(found[1]).startswith(folder))
    return False


def _experiment(connection: sqlite3.Connection, name: str) -> tuple[int, str, str]:
    columns = "experiment_id, artifact_location, lifecycle_stage"
    query = f"SELECT {columns} FROM experiments WHERE name = ? AND {_HERE}"
    return connection.execute(query, [name]).fetchone()


class FileWriter:
    def __init__(self, store: Store, experiment: str) -> None:
        assert store.database
        self._store, self._connection = store, database.connect(store.database)
        with self.step():
            if not _experiment(self._connection, experiment):
                self._create_experiment(experiment)
            self._experiment_id, self._location, _ = _experiment(self._connection, experiment)

    @contextmanager
    def step(self) -> Iterator[None]:
        """One transaction: a trial or a version appears whole, and searches take turns."""
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def release(self) -> None:
        self._connection.close()

    def runs_tagged(self, key: str, value: str) -> list[KnownRun]:
        runs = self._rows(
            "SELECT run_uuid, status FROM runs JOIN tags USING (run_uuid) WHERE key = ? AND "
            "value = ? AND experiment_id = ? AND lifecycle_stage = 'active' "
            "ORDER BY start_time DESC",
            *(key, value, self._experiment_id),
        )
        return [
            KnownRun(run_id, status, self._texts("params", run_id), self._texts("tags", run_id))
            for run_id, status in runs
        ]

    def create_run(self, name: str, started: int, tags: Texts) -> str:
        run_id = uuid.uuid4().hex
        self._insert(
            "runs",
            run_uuid=run_id,
            name=name,
            experiment_id=self._experiment_id,
            artifact_uri=self._artifacts_of(run_id),
            status="RUNNING",
            start_time=started,
            lifecycle_stage="active",
            user_id=tags.get("mlflow.user", "unknown"),
            source_type="UNKNOWN",
            **dict.fromkeys(("source_name", "source_version", "entry_point_name"), ""),
        )
        self.log(run_id, {}, {**tags, "mlflow.runName": name}, [])
        return run_id

    def log(self, run_id: str, params: Texts, tags: Texts, points: Sequence[Point]) -> None:
        self._put("params", "key, value", _cut(params, _LONGEST_PARAM), run_uuid=run_id)
        self._put("tags", "key, value", _cut(tags, _LONGEST_TAG), run_uuid=run_id)
        latest = {p.key: p for p in sorted(points, key=lambda point: point.step)}.values()
        for table, rows in ("metrics", points), ("latest_metrics", latest):
            self._put(table, "key, value, timestamp, step", rows, run_uuid=run_id, is_nan=False)

    def set_status(self, run_id: str, status: str, ended: int | None) -> None:
        change = "UPDATE runs SET status = ?, end_time = coalesce(?, end_time) WHERE run_uuid = ?"
        self._rows(change, status, ended, run_id)

    def log_files(self, run_id: str, files: Files) -> None:
        write_files(self._folder(self._artifacts_of(run_id)), files)

    def log_model(
        self, run_id: str, files_of: Callable[[str], Files], params: Texts, points: Sequence[Point]
    ) -> LoggedModel:
        model_id = f"m-{uuid.uuid4().hex}"
        location = self._artifacts_of(f"models/{model_id}")
        write_files(self._folder(location), files_of(model_id))
        model = {"model_id": model_id, "experiment_id": self._experiment_id}
        self._insert(
            "logged_models",
            name="model",
            artifact_location=location,
            source_run_id=run_id,
            status=_MODEL_IS_READY,
            lifecycle_stage="active",
            **model | dict.fromkeys(("creation_timestamp_ms", "last_updated_timestamp_ms"), now()),
        )
        self._put("logged_model_params", "param_key, param_value", params.items(), **model)
        columns = "metric_name, metric_value, metric_timestamp_ms, metric_step"
        self._put("logged_model_metrics", columns, points, run_id=run_id, **model)
        self._insert(
            "inputs",
            input_uuid=uuid.uuid4().hex,
            source_type="RUN_OUTPUT",
            source_id=run_id,
            destination_type="MODEL_OUTPUT",
            destination_id=model_id,
        )
        self.log(run_id, {}, {}, points)
        return LoggedModel(model_id, location)

    def versions_by_tag(self, name: str, run_id: str, key: str) -> dict[str, int]:
        query = (  # deleting a version blanks its run
            "SELECT value, version FROM model_versions JOIN model_version_tags USING "
            f"(workspace, name, version) WHERE name = ? AND run_id = ? AND key = ? AND {_HERE}"
        )
        return dict(self._rows(query, name, run_id, key))

    def create_version(self, name: str, run_id: str, model: LoggedModel, tags: Texts) -> int:
        moment = now()
        self._rows(
            "INSERT INTO registered_models (name, creation_time, last_updated_time) "
            "VALUES (?, ?, ?) ON CONFLICT (workspace, name) "
            "DO UPDATE SET last_updated_time = excluded.last_updated_time",
            *(name, moment, moment),
        )
        query = f"SELECT coalesce(max(version), 0) FROM model_versions WHERE name = ? AND {_HERE}"
        version = self._rows(query, name)[0][0] + 1
        self._insert(
            "model_versions",
            name=name,
            version=version,
            run_id=run_id,
            source=model.location,
            storage_location=model.location,
            creation_time=moment,
            last_updated_time=moment,
            current_stage="None",
            status="READY",
        )
        self._put("model_version_tags", "key, value", tags.items(), name=name, version=version)
        return version

    def aliases(self, name: str) -> dict[str, int]:
        query = f"SELECT alias, version FROM registered_model_aliases WHERE name = ? AND {_HERE}"
        return dict(self._rows(query, name))

    def set_alias(self, name: str, alias: str, version: int) -> None:
        self._put("registered_model_aliases", "alias, version", [(alias, version)], name=name)

    def _create_experiment(self, name: str) -> None:
        self._insert(
            "experiments",
            name=name,
            artifact_location=self._store.experiment_folder(name).as_uri(),
            lifecycle_stage="active",
            **dict.fromkeys(("creation_time", "last_update_time"), now()),
        )
        number = _experiment(self._connection, name)[0]
        self._put("experiment_tags", "key, value", EXPERIMENT_TAGS.items(), experiment_id=number)

    def _artifacts_of(self, owner: str) -> str:
        return f"{self._location.rstrip('/')}/{owner}/artifacts"

    def _folder(self, location: str) -> Path:
        root = self._store.artifacts
        return root / unquote(location.removeprefix(f"{root.as_uri()}/"))

    def _texts(self, table: str, run_id: str) -> Texts:
        return dict(self._rows(f"SELECT key, value FROM {table} WHERE run_uuid = ?", run_id))

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall()

    def _insert(self, table: str, **row: object) -> None:
        marks = ", ".join("?" * len(row))
        self._rows(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())

    def _put(self, table: str, columns: str, rows: Iterable[tuple], **shared: object) -> None:
        """Add or replace rows that have the values `shared` in common."""
        names = [*columns.split(", "), *shared]
        self._connection.executemany(
            f"REPLACE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
            [(*row, *shared.values()) for row in rows],
        )


def _cut(texts: Texts, length: int) -> list[tuple[str, str]]:
    return [(key, text[:length]) for key, text in texts.items()]

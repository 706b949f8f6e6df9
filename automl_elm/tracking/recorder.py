"""Writes one search into MLflow. Every step may be repeated after a failure or a kill.

Arguments are plain values: they cross a process boundary, and may wait in a file.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from mlflow.entities import LoggedModelOutput, Metric, Param, Run, RunTag
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID
from mlflow.utils.time import get_current_time_millis

from automl_elm.errors import InputError
from automl_elm.tracking import database, tags
from automl_elm.tracking.client import (
    cause,
    every_page,
    experiment_id,
    has_code,
    open_client,
)
from automl_elm.tracking.location import Store
from automl_elm.tracking.names import CHALLENGER, CHAMPION

_REFUSALS = ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED")


class Recorder:
    is_open = False

    def perform(self, step: str, arguments: Mapping[str, Any]) -> Any:
        """Raises InputError if the store refuses, and ConnectionError if it may work later."""
        try:
            return getattr(self, step)(**arguments)
        except InputError:
            raise
        except Exception as error:
            if has_code(error, *_REFUSALS) and step != "open":
                raise InputError(cause(error)) from error
            self.is_open = False
            raise ConnectionError(cause(error)) from error

    def open(
        self,
        uri: str,
        search_id: str,
        experiment: str,
        run_name: str,
        params: dict[str, str],
        run_tags: dict[str, str],
        started: int,
    ) -> str:
        """Start the search's parent run, or take it up again, and return its id."""
        self.store = Store(uri)
        self.client = open_client(self.store, create=True)
        self.experiment_id = experiment_id(self.client, self.store, experiment)
        earlier = self._runs_tagged(tags.SEARCH, search_id)
        run = next(iter(earlier), None) or self.client.create_run(
            self.experiment_id, started, {tags.SEARCH: search_id}, run_name
        )
        self.run_id: str = run.info.run_id
        self.is_open = True
        children = self._runs_tagged(MLFLOW_PARENT_RUN_ID, self.run_id) if earlier else []
        self.logged = {child.data.tags.get(tags.TRIAL) for child in children}
        self.half_logged = {
            child.data.tags.get(tags.TRIAL): child.info.run_id
            for child in children
            if child.info.status == "RUNNING"
        }
        self.logged -= self.half_logged.keys()
        if earlier:
            self.client.update_run(self.run_id, "RUNNING")
        # A param cannot change, so what a resumed search sets anew becomes a tag.
        known = run.data.params
        changed = {f"resumed.{k}": v for k, v in params.items() if known.get(k, v) != v}
        self.client.log_batch(
            self.run_id,
            params=[Param(key, value) for key, value in params.items() if key not in known],
            tags=[RunTag(*tag) for tag in (run_tags | changed).items()],
        )
        return self.run_id

    def log_trial(
        self,
        number: str,
        run_name: str,
        status: str,
        started: int,
        ended: int,
        params: dict[str, str],
        run_tags: dict[str, str],
        series: dict[str, list[tuple[int, float]]],
    ) -> None:
        if number in self.logged:
            return
        if number not in self.half_logged:
            run_tags = run_tags | {MLFLOW_PARENT_RUN_ID: self.run_id, tags.TRIAL: number}
            run = self.client.create_run(self.experiment_id, started, run_tags, run_name)
            self.half_logged[number] = run.info.run_id
        run_id = self.half_logged[number]
        points = [[(key, value, ended, step) for step, value in series[key]] for key in series]
        history = [point for steps in points for point in steps[:-1]]
        file = self.store.database
        if history and file and database.add_history(file, run_id, history):
            history = []
        metrics = [Metric(*point) for point in history + [steps[-1] for steps in points]]
        self.client.log_batch(run_id, metrics, [Param(*param) for param in params.items()])
        self.client.set_terminated(run_id, status, ended)
        self.logged.add(number)
        del self.half_logged[number]

    def log_files(self, files: dict[str, bytes]) -> None:
        with _folder_of(files) as folder:
            self.client.log_artifacts(self.run_id, folder)

    def register(
        self,
        name: str,
        files: dict[str, bytes],
        manifest: dict[str, Any],
        params: dict[str, str],
        version_tags: dict[str, str],
        metrics: dict[str, float],
    ) -> int:
        """Log the model and make it a version, unless this search has done so before."""
        try:
            self.client.create_registered_model(name)
        except MlflowException as error:
            if not has_code(error, "RESOURCE_ALREADY_EXISTS"):
                raise
        for version in self.client.search_model_versions(f"run_id = '{self.run_id}'"):
            if version.name == name and version.tags.get(tags.GRAPH) == version_tags[tags.GRAPH]:
                break
        else:
            model = self._log_model(files, manifest, params, metrics)
            version = self.client.create_model_version(
                name, model.artifact_location, self.run_id, version_tags, model_id=model.model_id
            )
        self._give_alias(version)
        return int(version.version)

    def close(self, status: str, ended: int | None = None) -> None:
        for run_id in self.half_logged.values():
            self.client.set_terminated(run_id, "KILLED", ended)
        self.client.set_terminated(self.run_id, status, ended)
        self.is_open = False

    def abandon(self) -> None:
        """End the runs of a search whose process is gone."""
        if self.is_open:
            with suppress(Exception):
                self.close("KILLED")

    def _runs_tagged(self, key: str, value: str) -> list[Run]:
        return every_page(
            self.client.search_runs, [self.experiment_id], f"tags.`{key}` = '{value}'"
        )

    def _log_model(
        self,
        files: dict[str, bytes],
        manifest: dict[str, Any],
        params: dict[str, str],
        metrics: dict[str, float],
    ) -> Any:
        model = self.client.create_logged_model(
            self.experiment_id, "model", self.run_id, params=params
        )
        ids = {"model_id": model.model_id, "model_uuid": model.model_id, "run_id": self.run_id}
        with _folder_of(files | {"MLmodel": yaml.safe_dump(manifest | ids).encode()}) as folder:
            self.client.log_model_artifacts(model.model_id, folder)
        self.client.finalize_logged_model(model.model_id, "READY")
        self.client.log_outputs(self.run_id, [LoggedModelOutput(model.model_id, 0)])
        now = get_current_time_millis()
        scores = [Metric(k, v, now, 0, model_id=model.model_id) for k, v in metrics.items()]
        self.client.log_batch(self.run_id, scores)
        return model

    def _give_alias(self, version: ModelVersion) -> None:
        """The first version is the champion, the newest after it the challenger."""
        number = int(version.version)
        aliases = self.client.get_registered_model(version.name).aliases
        holders = {alias: int(aliases.get(alias, 0)) for alias in (CHAMPION, CHALLENGER)}
        if number > max(holders.values()) or (number == 1 and not holders[CHAMPION]):
            alias = CHAMPION if number == 1 else CHALLENGER
            self.client.set_registered_model_alias(version.name, alias, str(number))


@contextmanager
def _folder_of(files: Mapping[str, bytes]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        yield folder

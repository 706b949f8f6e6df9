"""Writes one search into MLflow.

Every step may be repeated after a failure or a kill, and then adds only what is missing.
"""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import LifecycleStage, LoggedModelOutput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError
from automl_elm.tracking import helper, tags
from automl_elm.tracking.client import (
    aliases_of,
    every_page,
    has_code,
    ignoring,
    open_client,
    versions_of,
    with_tags,
)
from automl_elm.tracking.location import Store, cause, slug
from automl_elm.tracking.steps import now

type Texts = dict[str, str]

_REFUSALS = ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED")
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_current: list[Recorder] = []


def begin(store: Store, search: dict[str, Any], is_live: bool) -> tuple[str, set[str]]:
    """Start or take up a search's parent run. Returns its id and the trials that it has."""
    helper.at_exit.clear()
    _current[:] = [recorder := Recorder(store, **search)]
    if is_live:
        helper.at_exit.append(recorder.close)
        recorder.reopen()
    return recorder.run_id, recorder.logged


def has_search(store: Store, search: dict[str, Any]) -> bool:
    client, query = open_client(store, True), f"tags.`{tags.SEARCH}` = '{search['search_id']}'"
    experiment = client.get_experiment_by_name(search["experiment"])
    return bool(experiment and client.search_runs([experiment.experiment_id], query))


def perform(step: str, arguments: Mapping[str, Any]) -> Any:
    if not _current:
        raise ConnectionError("the process that runs MLflow's client has died")
    try:
        return getattr(_current[0], step)(**arguments)
    except MlflowException as error:
        if has_code(error, *_REFUSALS):
            raise InputError(cause(error)) from error
        raise


class Recorder:
    def __init__(
        self,
        store: Store,
        search_id: str,
        experiment: str,
        run_name: str,
        params: Texts,
        run_tags: Texts,
        started: int,
        experiment_id: str | None = None,
    ) -> None:
        self._store, self._client = store, open_client(store, may_create=True)
        client = self._client
        if not store.has_own_registry:  # better to fail before the search than after it
            client.search_registered_models(max_results=1)
        self._experiment = _experiment(client, store, experiment, experiment_id)
        self._half_logged: Texts = {}
        self.logged: set[str] = set()
        if earlier := self._runs_tagged(tags.SEARCH, search_id):
            run = earlier[0]
            for child in self._runs_tagged(tags.PARENT, run.info.run_id):
                if (number := child.data.tags.get(tags.TRIAL)) is None:
                    continue
                if child.info.status == "RUNNING":
                    self._half_logged[number] = child.info.run_id
                else:
                    self.logged.add(number)
        else:
            run = self._create_run(run_name, started, run_tags | {tags.SEARCH: search_id})
        self.run_id, known = run.info.run_id, run.data.params
        self._artifacts, self._is_running = run.info.artifact_uri, run.info.status == "RUNNING"
        # A param cannot change, so what a resumed search sets anew becomes a tag.
        changed = {f"resumed.{k}": v for k, v in params.items() if known.get(k, v) != v}
        client.log_batch(
            self.run_id,
            params=[Param(key, value) for key, value in params.items() if key not in known],
            tags=[RunTag(*tag) for tag in (run_tags | changed).items()],
        )

    def reopen(self) -> None:
        if not self._is_running:
            self._client.update_run(self.run_id, "RUNNING")
        self._is_running = True

    def log_trial(
        self,
        number: str,
        run_name: str,
        status: str,
        started: int,
        ended: int,
        params: Texts,
        run_tags: Texts,
        series: dict[str, list[tuple[int, float]]],
    ) -> None:
        if number in self.logged:
            return
        if number not in self._half_logged:
            run_tags = run_tags | {tags.PARENT: self.run_id, tags.TRIAL: number}
            self._half_logged[number] = self._create_run(run_name, started, run_tags).info.run_id
        run_id = self._half_logged[number]
        points = [Metric(key, value, ended, step) for key in series for step, value in series[key]]
        self._client.log_batch(run_id, points, [Param(*param) for param in params.items()])
        self._client.set_terminated(run_id, status, ended)
        self.logged.add(number)
        del self._half_logged[number]

    def log_files(self, files: dict[str, bytes]) -> None:
        self._upload(files, self._artifacts, partial(self._client.log_artifacts, self.run_id))

    def register(
        self,
        name: str,
        files: dict[str, bytes],
        params: Texts,
        version_tags: Texts,
        metrics: dict[str, float],
    ) -> int:
        """Log the model and make it a version, unless this search has done so before."""
        client = self._client
        with ignoring("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
            client.create_registered_model(name)
        version = self._registered(name, version_tags[tags.GRAPH])
        if version is None:
            experiment_id, run_id = self._experiment.experiment_id, self.run_id
            model_id, source = self._log_model(client, experiment_id, run_id, files, params)
            client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
            points = [Metric(*score, now(), 0, model_id=model_id) for score in metrics.items()]
            client.log_batch(run_id, points)
            if (holder := self._store.model_holder) != self._store:
                client, version_tags = open_client(holder), version_tags | {tags.SOURCE_RUN: run_id}
                experiment_id = _experiment(client, holder, self._experiment.name).experiment_id
                model_id, source = self._log_model(client, experiment_id, None, files, params)
            known_run = run_id if holder == self._store else None
            made = client.create_model_version(
                name, source, known_run, version_tags, model_id=model_id
            )
            version = int(made.version)
        self._give_alias(name, version)
        return version

    def close(self, status: str | None = None, ended: int | None = None) -> None:
        """Without a status, a run that nobody ended has lost its process."""
        for run_id in self._half_logged.values():
            self._client.set_terminated(run_id, "KILLED", ended)
        if status or self._is_running:
            self._client.set_terminated(self.run_id, status or "KILLED", ended)
        self._is_running = False
        helper.at_exit.clear()

    def _runs_tagged(self, key: str, value: str) -> list[Run]:
        query = f"tags.`{key}` = '{value}'"
        return every_page(self._client.search_runs, [self._experiment.experiment_id], query)

    def _create_run(self, name: str, started: int, run_tags: Texts) -> Run:
        return self._client.create_run(self._experiment.experiment_id, started, run_tags, name)

    def _registered(self, name: str, graph: str) -> int | None:
        for found in versions_of(self._client, name):
            if found.run_id in (self.run_id, "", None):
                known = with_tags(self._client, self._store, found).tags
                made_by = found.run_id or known.get(tags.SOURCE_RUN)
                if (made_by, known.get(tags.GRAPH)) == (self.run_id, graph):
                    return int(found.version)
        return None

    def _log_model(
        self,
        client: MlflowClient,
        experiment_id: str,
        run_id: str | None,
        files: dict[str, bytes],
        params: Texts,
    ) -> tuple[str, str]:
        """The logged model's id, and where its files are."""
        model = client.create_logged_model(experiment_id, "model", run_id, params=params)
        ids = f"model_id: {model.model_id}\nmodel_uuid: {model.model_id}\nrun_id: '{self.run_id}'\n"
        files = files | {"MLmodel": files["MLmodel"] + ids.encode()}
        upload = partial(client.log_model_artifacts, model.model_id)
        location = self._upload(files, model.artifact_location, upload)
        client.finalize_logged_model(model.model_id, "READY")
        return model.model_id, location

    def _upload(self, files: dict[str, bytes], location: str, upload: Callable[[str], None]) -> str:
        """Returns where the files went: in a moved project, not to its former folder."""
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                path = Path(folder, name)
                if not path.resolve().is_relative_to(Path(folder).resolve()):
                    raise InputError(f"{name!r} cannot name an artifact")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            if moved := self._store.moved(location):
                shutil.copytree(folder, moved, dirs_exist_ok=True)
                shutil.copymode(moved.parent, moved)  # a temporary folder is private
                return moved.as_uri()
            upload(folder)
        return location

    def _give_alias(self, name: str, version: int) -> None:
        """The first version to beat a constant is the champion; else the newest is challenger."""
        aliases = aliases_of(self._client, name)
        if tags.CHAMPION not in aliases and version == self._first_to_beat_constant(name):
            self._client.set_registered_model_alias(name, tags.CHAMPION, str(version))
            if aliases.get(tags.CHALLENGER, version) < version:
                self._client.delete_registered_model_alias(name, tags.CHALLENGER)
        elif version > max(aliases.get(tags.CHAMPION, 0), aliases.get(tags.CHALLENGER, 0)):
            self._client.set_registered_model_alias(name, tags.CHALLENGER, str(version))

    def _first_to_beat_constant(self, name: str) -> int | None:
        for version in reversed(versions_of(self._client, name)):
            if (
                with_tags(self._client, self._store, version).tags.get(tags.BEATS_CONSTANT)
                != "false"
            ):
                return int(version.version)
        return None


def _experiment(
    client: MlflowClient, store: Store, name: str, experiment_id: str | None = None
) -> Any:
    if experiment_id is None and client.get_experiment_by_name(name) is None:
        location = None
        if store.database:
            folder = store.artifacts / slug(name)
            folder.mkdir(parents=True, exist_ok=True)  # `Store.moved` goes by it
            location = folder.as_uri()
        with ignoring("RESOURCE_ALREADY_EXISTS"):  # another search may be quicker
            client.create_experiment(name, location, _EXPERIMENT_TAGS)
    experiment = None
    with ignoring("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
        if experiment_id is None:
            experiment = client.get_experiment_by_name(name)
        else:
            experiment = client.get_experiment(experiment_id)
    if experiment is None:
        raise InputError(
            f"{store} has no experiment with the id {experiment_id!r}. Unset "
            "MLFLOW_EXPERIMENT_ID, or choose an experiment with --experiment."
        )
    if experiment.lifecycle_stage != LifecycleStage.ACTIVE:
        raise InputError(
            f"The MLflow experiment {experiment.name!r} was deleted. Choose another with "
            "--experiment, or run `mlflow experiments restore --experiment-id "
            f"{experiment.experiment_id}`."
        )
    return experiment

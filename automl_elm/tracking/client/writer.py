"""Writes one search into MLflow.

Every step may be repeated after a failure or a kill, and then adds only what is missing.
"""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from mlflow.entities import Experiment, LoggedModelOutput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError
from automl_elm.tracking import helper, tags
from automl_elm.tracking.client import EXISTS, NOT_FOUND, Client, every_page, ignoring
from automl_elm.tracking.location import Store, cause, slug
from automl_elm.tracking.steps import now

type Texts = dict[str, str]

_REFUSALS = ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED")
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_current: list[Writer] = []


def begin(store: Store, search: dict[str, Any], is_live: bool) -> tuple[str, set[str]]:
    """Start or take up a search's parent run. Returns its id and the trials that it has."""
    helper.at_exit.clear()
    _current[:] = [writer := Writer(Client(store, may_create=True), search, is_live)]
    if is_live:
        helper.at_exit.append(writer.close)
    return writer.run_id, writer.logged


def write(step: str, arguments: Mapping[str, Any]) -> Any:
    if not _current:
        raise ConnectionError(helper.DIED)
    try:
        return getattr(_current[0], step)(**arguments)
    except MlflowException as error:
        if error.error_code in _REFUSALS:
            raise InputError(cause(error)) from error
        raise


class Writer:
    """Its public methods are the steps. `search` comes from `steps.search_fields`."""

    def __init__(self, client: Client, search: dict[str, Any], is_live: bool) -> None:
        self._client = client
        if not client.store.has_own_registry:  # better to fail before the search than after it
            client.search_registered_models(max_results=1)
        self._experiment = _experiment(client, search["experiment"], search.get("experiment_id"))
        run_tags = search["run_tags"] | {tags.SEARCH: search["search_id"]}
        self._half_logged: Texts = {}
        self.logged: set[str] = set()
        if earlier := self._runs_tagged(tags.SEARCH, search["search_id"]):
            run = earlier[0]
            for child in self._runs_tagged(tags.PARENT, run.info.run_id):
                if (number := child.data.tags.get(tags.TRIAL)) is None:
                    continue
                if child.info.status == "RUNNING":
                    self._half_logged[number] = child.info.run_id
                else:
                    self.logged.add(number)
        else:
            run = self._create_run(search["run_name"], search["started"], run_tags)
        self.run_id, self._artifacts = run.info.run_id, run.info.artifact_uri
        self._is_running = is_live or run.info.status == "RUNNING"
        if is_live and run.info.status != "RUNNING":
            client.update_run(self.run_id, "RUNNING")
        # A param cannot change, so what a resumed search sets anew becomes a tag.
        params, known = search["params"], run.data.params
        changed = {f"resumed.{k}": v for k, v in params.items() if known.get(k, v) != v}
        client.log_batch(
            self.run_id,
            params=[Param(key, value) for key, value in params.items() if key not in known],
            tags=[RunTag(*tag) for tag in (run_tags | changed).items()],
        )

    def log_trial(self, number: str, series: dict[str, list[Any]], ended: int, **run: Any) -> None:
        """The arguments come from `steps.trial_step`."""
        if number in self.logged:
            return
        if number not in self._half_logged:
            run_tags = run["run_tags"] | {tags.PARENT: self.run_id, tags.TRIAL: number}
            child = self._create_run(run["run_name"], run["started"], run_tags)
            self._half_logged[number] = child.info.run_id
        run_id = self._half_logged[number]
        points = [Metric(key, value, ended, step) for key in series for step, value in series[key]]
        self._client.log_batch(run_id, points, [Param(*param) for param in run["params"].items()])
        self._client.set_terminated(run_id, run["status"], ended)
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
        with ignoring(*EXISTS):
            client.create_registered_model(name)
        if (version := self._registered(name, version_tags[tags.GRAPH])) is None:
            model_id, source = self._log_model(client, self._experiment, files, params)
            client.log_outputs(self.run_id, [LoggedModelOutput(model_id, 0)])
            points = [Metric(*score, now(), 0, model_id=model_id) for score in metrics.items()]
            client.log_batch(self.run_id, points)
            run_id: str | None = self.run_id
            if client.store.model_holder != client.store:
                client = Client(client.store.model_holder)
                run_id, version_tags = None, version_tags | {tags.SOURCE_RUN: self.run_id}
                experiment = _experiment(client, self._experiment.name)
                model_id, source = self._log_model(client, experiment, files, params)
            new = client.create_model_version(name, source, run_id, version_tags, model_id=model_id)
            version = int(new.version)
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
        for found in self._client.versions(name):
            if found.run_id in (self.run_id, "", None):
                known = self._client.tags_of(found)
                made_by = found.run_id or known.get(tags.SOURCE_RUN)
                if (made_by, known.get(tags.GRAPH)) == (self.run_id, graph):
                    return int(found.version)
        return None

    def _log_model(
        self, client: Client, experiment: Experiment, files: dict[str, bytes], params: Texts
    ) -> tuple[str, str]:
        """The logged model's id, and where its files are."""
        run_id = self.run_id if client is self._client else None  # another server lacks the run
        model = client.create_logged_model(experiment.experiment_id, "model", run_id, params=params)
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
            if moved := self._client.store.moved(location):
                shutil.copytree(folder, moved, dirs_exist_ok=True)
                shutil.copymode(moved.parent, moved)  # a temporary folder is private
                return moved.as_uri()
            upload(folder)
        return location

    def _give_alias(self, name: str, version: int) -> None:
        """The first version to beat a constant is the champion; else the newest is challenger."""
        client, aliases = self._client, self._client.aliases(name)
        if tags.CHAMPION not in aliases and version == self._first_to_beat_constant(name):
            client.set_registered_model_alias(name, tags.CHAMPION, str(version))
            if aliases.get(tags.CHALLENGER, version) < version:
                client.delete_registered_model_alias(name, tags.CHALLENGER)
        elif version > max(aliases.get(tags.CHAMPION, 0), aliases.get(tags.CHALLENGER, 0)):
            client.set_registered_model_alias(name, tags.CHALLENGER, str(version))

    def _first_to_beat_constant(self, name: str) -> int | None:
        for version in reversed(self._client.versions(name)):
            if self._client.tags_of(version).get(tags.BEATS_CONSTANT) != "false":
                return int(version.version)
        return None


def _experiment(client: Client, name: str, experiment_id: str | None = None) -> Experiment:
    store, experiment = client.store, None
    if experiment_id:
        with ignoring(*NOT_FOUND):
            experiment = client.get_experiment(experiment_id)
    elif not (experiment := client.get_experiment_by_name(name)):
        folder = store.artifacts / slug(name) if store.database else None
        if folder:
            folder.mkdir(parents=True, exist_ok=True)  # `Store.moved` goes by it
        with ignoring(*EXISTS):  # another search may be quicker
            client.create_experiment(name, folder.as_uri() if folder else None, _EXPERIMENT_TAGS)
        experiment = client.get_experiment_by_name(name)
    if experiment is None:
        raise InputError(
            f"{store} has no experiment with the id {experiment_id!r}. Unset "
            "MLFLOW_EXPERIMENT_ID, or choose an experiment with --experiment."
        )
    if experiment.lifecycle_stage != "active":
        raise InputError(
            f"The MLflow experiment {experiment.name!r} was deleted. Choose another with "
            "--experiment, or run `mlflow experiments restore --experiment-id "
            f"{experiment.experiment_id}`."
        )
    return experiment

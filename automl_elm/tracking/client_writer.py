"""Writes through MLflow's client, which reaches every kind of store."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mlflow.entities import LifecycleStage, LoggedModelOutput, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError
from automl_elm.tracking.client import every_page, has_code, open_client
from automl_elm.tracking.location import Store, cause
from automl_elm.tracking.writer import (
    EXPERIMENT_TAGS,
    Files,
    KnownRun,
    LoggedModel,
    Point,
    Texts,
    write_files,
)

_REFUSALS = ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED")


class ClientWriter:
    def __init__(self, store: Store, experiment: str) -> None:
        self._client = open_client(store)
        self._experiment_id = self._experiment(store, experiment)

    @contextmanager
    def step(self) -> Iterator[None]:
        try:
            yield
        except MlflowException as error:
            if has_code(error, *_REFUSALS):
                raise InputError(cause(error)) from error
            raise

    def release(self) -> None:
        """MLflow keeps its connections for the life of the process."""

    def runs_tagged(self, key: str, value: str) -> list[KnownRun]:
        query = f"tags.`{key}` = '{value}'"
        runs = every_page(self._client.search_runs, [self._experiment_id], query)
        return [KnownRun(r.info.run_id, r.info.status, r.data.params, r.data.tags) for r in runs]

    def create_run(self, name: str, started: int, tags: Texts) -> str:
        return self._client.create_run(self._experiment_id, started, dict(tags), name).info.run_id

    def log(self, run_id: str, params: Texts, tags: Texts, points: Sequence[Point]) -> None:
        self._client.log_batch(
            run_id,
            [Metric(*point) for point in points],
            [Param(*param) for param in params.items()],
            [RunTag(*tag) for tag in tags.items()],
        )

    def set_status(self, run_id: str, status: str, ended: int | None) -> None:
        if ended is None:
            self._client.update_run(run_id, status)
        else:
            self._client.set_terminated(run_id, status, ended)

    def log_files(self, run_id: str, files: Files) -> None:
        with _folder_of(files) as folder:
            self._client.log_artifacts(run_id, folder)

    def log_model(
        self, run_id: str, files_of: Callable[[str], Files], params: Texts, points: Sequence[Point]
    ) -> LoggedModel:
        client = self._client
        model = client.create_logged_model(
            self._experiment_id, "model", run_id, params=dict(params)
        )
        with _folder_of(files_of(model.model_id)) as folder:
            client.log_model_artifacts(model.model_id, folder)
        client.finalize_logged_model(model.model_id, "READY")
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
        client.log_batch(run_id, [Metric(*point, model_id=model.model_id) for point in points])
        return LoggedModel(model.model_id, model.artifact_location)

    def versions_by_tag(self, name: str, run_id: str, key: str) -> dict[str, int]:
        versions = self._client.search_model_versions(f"run_id = '{run_id}'")
        return {v.tags[key]: int(v.version) for v in versions if v.name == name and key in v.tags}

    def create_version(self, name: str, run_id: str, model: LoggedModel, tags: Texts) -> int:
        with _unless_it_exists():
            self._client.create_registered_model(name)
        version = self._client.create_model_version(
            name, model.location, run_id, dict(tags), model_id=model.id
        )
        return int(version.version)

    def aliases(self, name: str) -> dict[str, int]:
        return {k: int(v) for k, v in self._client.get_registered_model(name).aliases.items()}

    def set_alias(self, name: str, alias: str, version: int) -> None:
        self._client.set_registered_model_alias(name, alias, str(version))

    def _experiment(self, store: Store, name: str) -> str:
        if self._client.get_experiment_by_name(name) is None:
            folder = store.experiment_folder(name).as_uri() if store.database else None
            with _unless_it_exists():  # another search may be quicker
                return self._client.create_experiment(name, folder, EXPERIMENT_TAGS)
        experiment = self._client.get_experiment_by_name(name)
        assert experiment is not None
        if experiment.lifecycle_stage != LifecycleStage.ACTIVE:
            raise InputError(
                f"The MLflow experiment {name!r} was deleted. Choose another with --experiment, or "
                f"run `mlflow experiments restore --experiment-id {experiment.experiment_id}`."
            )
        return experiment.experiment_id


@contextmanager
def _unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if not has_code(error, "RESOURCE_ALREADY_EXISTS"):
            raise


@contextmanager
def _folder_of(files: Files) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        yield folder

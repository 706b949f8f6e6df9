"""What the registry holds, through MLflow's client."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from automl_elm.errors import InputError
from automl_elm.tracking import tags
from automl_elm.tracking.client import cause, every_page, explained, has_code, open_client
from automl_elm.tracking.location import Store
from automl_elm.tracking.names import (
    CHALLENGER,
    CHAMPION,
    MODEL_FILE,
    no_such_model,
    no_such_version,
)


@contextmanager
def opened_catalogue() -> Iterator["Catalogue"]:
    store = Store.current()
    with explained(store):
        yield Catalogue(store)


class Catalogue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._client = open_client(store)

    def names(self) -> list[str]:
        return [model.name for model in every_page(self._client.search_registered_models)]

    def aliases(self, name: str) -> dict[str, int]:
        return {alias: int(number) for alias, number in self._model(name).aliases.items()}

    def versions(self, name: str) -> list[dict[str, Any]]:
        """Every version, newest first."""
        aliases = self.aliases(name)
        quoted = f'"{name}"' if "'" in name else f"'{name}'"
        found = every_page(self._client.search_model_versions, f"name = {quoted}")
        described = [_described(version, aliases) for version in found]
        return sorted(described, key=lambda version: -version["version"])

    def number(self, name: str, which: str) -> int:
        """The version meant by digits, `latest` or an alias."""
        aliases = self.aliases(name)
        if which in aliases:
            return aliases[which]
        numbers = [version["version"] for version in self.versions(name)]
        if not numbers:
            raise no_such_model(name, self.names(), self._store)
        if which == "latest":
            return numbers[0]
        if which not in map(str, numbers):
            raise no_such_version(name, which, numbers, aliases)
        return int(which)

    def details(self, name: str, number: int) -> dict[str, Any]:
        """A version with its parameters, and the search that it came from."""
        version = self._client.get_model_version(name, str(number))
        details = _described(version, self.aliases(name))
        try:
            run = self._client.get_run(version.run_id) if version.run_id else None
        except MlflowException as error:
            if not has_code(error, "RESOURCE_DOES_NOT_EXIST"):
                raise
            run = None
        return details | {
            "tags": version.tags,
            "experiment_id": run and run.info.experiment_id,
            "search": run and run.data.params,
        }

    def content(self, name: str, number: int) -> bytes:
        location = self._client.get_model_version_download_uri(name, str(number))
        artifacts = get_artifact_repository(location, tracking_uri=self._store.uri)
        with tempfile.TemporaryDirectory() as folder:
            try:
                return Path(artifacts.download_artifacts(MODEL_FILE, folder)).read_bytes()
            except (MlflowException, OSError) as error:
                raise InputError(
                    f"Cannot read {MODEL_FILE} of {name} version {number} in {location}: "
                    f"{cause(error)}. Restore the file, or choose a version made by automl-elm."
                ) from error

    def former_champions(self, name: str) -> list[int]:
        return json.loads(self._model(name).tags.get(tags.FORMER_CHAMPIONS, "[]"))

    def set_former_champions(self, name: str, numbers: list[int]) -> None:
        kept = json.dumps(numbers[-500:])  # a tag's length is limited
        self._client.set_registered_model_tag(name, tags.FORMER_CHAMPIONS, kept)

    def set_champion(self, name: str, number: int) -> None:
        self._client.set_registered_model_alias(name, CHAMPION, str(number))
        if self.aliases(name).get(CHALLENGER) == number:
            self._client.delete_registered_model_alias(name, CHALLENGER)

    def _model(self, name: str) -> RegisteredModel:
        try:
            return self._client.get_registered_model(name)
        except MlflowException as error:
            if has_code(error, "RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise no_such_model(name, self.names(), self._store) from None
            raise


def _described(version: ModelVersion, aliases: dict[str, int]) -> dict[str, Any]:
    number, known = int(version.version), version.tags
    created = datetime.fromtimestamp(version.creation_timestamp // 1000, UTC)
    return {
        "name": version.name,
        "version": number,
        "aliases": sorted(alias for alias, holder in aliases.items() if holder == number),
        "created": created.isoformat(),
        "family": known.get("family"),
        "metric": known.get("metric"),
        "score": _parsed(known.get("score"), float),
        "bytes": _parsed(known.get("bytes"), int),
        "data_hash": known.get("data_hash"),
        "run_id": version.run_id or None,
    }


def _parsed(text: str | None, kind: type) -> Any:
    """Tags can be edited in the UI, and versions can come from other tools."""
    try:
        return kind(text)
    except (TypeError, ValueError):
        return None

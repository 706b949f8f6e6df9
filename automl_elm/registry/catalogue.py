"""What the registry holds, through MLflow's client."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from automl_elm.errors import InputError
from automl_elm.registry.loading import Version
from automl_elm.registry.names import (
    CHALLENGER,
    CHAMPION,
    MODEL_FILE,
    no_such_model,
    no_such_version,
)
from automl_elm.tracking import tags
from automl_elm.tracking.client import every_page, explained, has_code, open_client
from automl_elm.tracking.location import Store, cause, ui_page

if TYPE_CHECKING:
    from automl_elm.runtime.model import Model


@contextmanager
def opened_catalogue() -> Iterator[Catalogue]:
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
        return {alias: int(number) for alias, number in self._registered(name).aliases.items()}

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
        """All that a version and its file say, and the way to the search that made it."""
        version, model = self._client.get_model_version(name, str(number)), self.model(name, number)
        info = model.info
        return _described(version, self.aliases(name)) | {
            "bytes": len(model.content),
            "task": info.task,
            "target": info.target,
            "classes": info.classes,
            "score_interval": info.score_interval,
            "params": info.params,
            "schema": {column.name: column.kind for column in info.schema.columns},
            "n_rows": info.provenance["n_rows"],
            "stores_rows": info.stores_rows,
            "versions": _parsed(version.tags.get("versions"), json.loads) or {},
            "search_link": self._search_link(version.run_id),
        }

    def model(self, name: str, number: int) -> Model:
        return Version(name, number).open(self.content(name, number))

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
        return json.loads(self._registered(name).tags.get(tags.FORMER_CHAMPIONS, "[]"))

    def set_former_champions(self, name: str, numbers: list[int]) -> None:
        kept = json.dumps(numbers[-500:])  # a tag's length is limited
        self._client.set_registered_model_tag(name, tags.FORMER_CHAMPIONS, kept)

    def set_champion(self, name: str, number: int) -> None:
        self._client.set_registered_model_alias(name, CHAMPION, str(number))
        if self.aliases(name).get(CHALLENGER) == number:
            self._client.delete_registered_model_alias(name, CHALLENGER)

    def _search_link(self, run_id: str | None) -> str | None:
        if not self._store.is_server:
            return run_id and f"automl-elm ui --run {run_id}"
        with suppress(MlflowException):  # the run may be gone
            experiment_id = self._client.get_run(run_id or "").info.experiment_id
            return str(self._store).rstrip("/") + ui_page(
                f"experiments/{experiment_id}/runs/{run_id}"
            )
        return None

    def _registered(self, name: str) -> RegisteredModel:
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


def _parsed(text: str | None, parse: Callable[[Any], Any]) -> Any:
    """Tags can be edited in the UI, and versions can come from other tools."""
    try:
        return parse(text)
    except TypeError, ValueError:
        return None

"""What the registry holds. Runs in the helper process, where `loading.ask_registry` reaches it."""

import json
import shlex
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError, suggest
from automl_elm.tracking import tags
from automl_elm.tracking.client import NOT_FOUND, Client, every_page, ignoring
from automl_elm.tracking.location import Store, cause, local_path, ui_page
from automl_elm.tracking.tags import CHALLENGER, CHAMPION, MODEL_FILE


def answer(store: Store, method: str, *arguments: Any) -> Any:
    return getattr(Catalogue(store), method)(*arguments)


class Catalogue:
    def __init__(self, store: Store) -> None:
        # Those who share a registry need no tracking database of their own.
        lacks_runs = store.database and not store.database.exists()
        self._store = store.registry if lacks_runs else store
        self._client = Client(self._store)

    def names(self) -> list[str]:
        return [model.name for model in every_page(self._client.search_registered_models)]

    def aliases(self, name: str) -> dict[str, int]:
        with ignoring(*NOT_FOUND):
            return self._client.aliases(name)
        raise self._no_such_model(name)

    def versions(self, name: str) -> list[dict[str, Any]]:
        """Every version, newest first."""
        aliases = self.aliases(name)
        return [self._described(each, aliases) for each in self._client.versions(name)]

    def find(self, name: str, which: str) -> tuple[int, int]:
        """The number and creation time of the version meant by digits, `latest` or an alias."""
        aliases = self.aliases(name)
        if (number := aliases.get(which)) is None:
            numbers = [str(version.version) for version in self._client.versions(name)]
            if not numbers:
                raise self._no_such_model(name)
            if which != "latest" and which not in numbers:
                wanted = f"version {which}" if which.isdigit() else f"@{which}"
                known = [f"@{alias}" for alias in aliases] + numbers
                listed = ", ".join(known[:12]) + (", ..." if len(known) > 12 else "")
                raise InputError(f"The model {name!r} has no {wanted}. Choose from {listed}.")
            number = int(numbers[0] if which == "latest" else which)
        return number, self._client.get_model_version(name, str(number)).creation_timestamp

    def details(self, name: str, number: int) -> dict[str, Any]:
        """All that a version's record says, and the way to the search that made it."""
        version = self._client.get_model_version(name, str(number))
        facts = self._described(version, self.aliases(name))
        return facts | {
            "versions": _parsed(version.tags.get("versions"), json.loads) or {},
            "search_link": self._search_link(facts["run_id"]),
        }

    def content(self, name: str, number: int) -> bytes:
        location = self._client.get_model_version_download_uri(name, str(number))
        try:
            for folder in self._store.moved(location), local_path(location):
                if folder and (folder / MODEL_FILE).exists():
                    return (folder / MODEL_FILE).read_bytes()
            with tempfile.TemporaryDirectory() as scratch:
                # Unity Catalog grants access to a version, not to its location.
                source = f"models:/{name}/{number}" if self._store.has_unity_catalog else location
                path = download_artifacts(
                    f"{source}/{MODEL_FILE}",
                    dst_path=scratch,
                    tracking_uri=self._store.model_holder.uri,
                    registry_uri=self._store.registry_uri,
                )
                return Path(path).read_bytes()
        except (MlflowException, OSError) as error:
            raise InputError(
                f"Cannot read {MODEL_FILE} of {name} version {number} in {location}: "
                f"{cause(error)}. Restore the file, or choose a version made by automl-elm."
            ) from error

    def former_champions(self, name: str) -> list[int]:
        known = self._client.get_registered_model(name).tags
        kept = known.get(tags.FORMER_CHAMPIONS) or known.get(tags.OLD_FORMER_CHAMPIONS)
        return json.loads(kept or "[]")

    def set_former_champions(self, name: str, numbers: list[int]) -> None:
        kept = json.dumps(numbers[-500:])  # a tag's length is limited
        self._client.set_registered_model_tag(name, tags.FORMER_CHAMPIONS, kept)

    def set_champion(self, name: str, number: int) -> None:
        self._client.set_registered_model_alias(name, CHAMPION, str(number))
        if self.aliases(name).get(CHALLENGER) == number:
            self._client.delete_registered_model_alias(name, CHALLENGER)

    def _search_link(self, run_id: str | None) -> str | None:
        if not self._store.is_server:
            return run_id and f"automl-elm ui --run {shlex.quote(run_id)}"
        with suppress(MlflowException):  # the run may be gone
            experiment_id = self._client.get_run(run_id or "").info.experiment_id
            page = ui_page(f"experiments/{experiment_id}/runs/{run_id}")
            return self._store.identity + page
        return None

    def _described(self, version: ModelVersion, aliases: dict[str, int]) -> dict[str, Any]:
        number, known = int(version.version), self._client.tags_of(version)
        return {
            "name": version.name,
            "version": number,
            "aliases": sorted(alias for alias, holder in aliases.items() if holder == number),
            "created": datetime.fromtimestamp(version.creation_timestamp // 1000, UTC).isoformat(),
            "family": known.get("family"),
            "metric": known.get("metric"),
            "score": _parsed(known.get("score"), float),
            "bytes": _parsed(known.get("bytes"), int),
            "data_hash": known.get("data_hash"),
            "run_id": version.run_id or known.get(tags.SOURCE_RUN),
        }

    def _no_such_model(self, name: str) -> InputError:
        others, store = [other for other in self.names() if other != name], self._store.registry
        fix = suggest(name, others) if others else "Register one with `automl-elm tune`."
        return InputError(f"The registry in {store} has no version of a model {name!r}. {fix}")


def _parsed(text: str | None, parse: Callable[[Any], Any]) -> Any:
    """Tags can be edited in the UI, and versions can come from other tools."""
    try:
        return parse(text)
    except TypeError, ValueError:
        return None

"""MLflow's client for a store. Only the helper process imports this package."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from automl_elm.tracking.location import Store

NOT_FOUND = "RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE", "NOT_FOUND"
EXISTS = "RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"


class Client(MlflowClient):
    def __init__(self, store: Store, may_create: bool = False) -> None:
        for each in {Store(store.uri), store.registry}:
            if each.is_sql:
                from automl_elm.tracking.client import database  # mlflow-skinny has no SQLAlchemy

                database.prepare(each, may_create)
        super().__init__(store.uri, store.registry_uri)
        self.store = store

    def versions(self, name: str) -> list[ModelVersion]:
        """Newest first. Unity Catalog searches by name alone."""
        quoted = f'"{name}"' if "'" in name else f"'{name}'"
        found = every_page(self.search_model_versions, f"name = {quoted}")
        return sorted(found, key=lambda version: -int(version.version))

    def tags_of(self, version: ModelVersion) -> dict[str, str]:
        if self.store.has_unity_catalog:  # it leaves the tags out of a search's results
            version = self.get_model_version(version.name, version.version)
        return version.tags

    def aliases(self, name: str) -> dict[str, int]:
        return {alias: int(to) for alias, to in self.get_registered_model(name).aliases.items()}


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code not in codes:
            raise


def every_page(search: Callable[..., Any], *args: Any) -> list[Any]:
    pages = [search(*args)]
    while pages[-1].token:
        pages.append(search(*args, page_token=pages[-1].token))
    return [found for page in pages for found in page]

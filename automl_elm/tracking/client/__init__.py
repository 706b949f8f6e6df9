"""MLflow's client for a store. Only the helper process imports this package."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from automl_elm.tracking.location import Store


def open_client(store: Store, may_create: bool = False) -> MlflowClient:
    for each in {Store(store.uri), store.registry}:
        if each.is_sql:
            from automl_elm.tracking.client import database  # mlflow-skinny has no SQLAlchemy

            database.prepare(each, may_create)
    return MlflowClient(store.uri, store.registry_uri)


def has_code(error: BaseException, *codes: str) -> bool:
    return isinstance(error, MlflowException) and error.error_code in codes


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if not has_code(error, *codes):
            raise


def every_page(search: Callable[..., Any], *args: Any, **options: Any) -> list[Any]:
    pages = [search(*args, **options)]
    while pages[-1].token:
        pages.append(search(*args, **options, page_token=pages[-1].token))
    return list(itertools.chain.from_iterable(pages))


def versions_of(client: MlflowClient, name: str) -> list[ModelVersion]:
    """Newest first. Unity Catalog searches by name alone."""
    quoted = f'"{name}"' if "'" in name else f"'{name}'"
    found = every_page(client.search_model_versions, f"name = {quoted}")
    return sorted(found, key=lambda version: -int(version.version))


def with_tags(client: MlflowClient, store: Store, found: ModelVersion) -> ModelVersion:
    """Unity Catalog leaves the tags out of a search's results."""
    return client.get_model_version(found.name, found.version) if store.has_unity_catalog else found


def aliases_of(client: MlflowClient, name: str) -> dict[str, int]:
    return {alias: int(to) for alias, to in client.get_registered_model(name).aliases.items()}

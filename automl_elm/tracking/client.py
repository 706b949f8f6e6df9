"""An MLflow client for a store, and MLflow's errors in words that a user can act on."""

import itertools
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from automl_elm.tracking import database
from automl_elm.tracking.location import Store, cause

# By default MLflow waits four minutes for a server that is down, and prints two lines a run.
# It would also send a request again that may have arrived, and so create a run twice.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "5")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
logging.getLogger("mlflow.store").setLevel(logging.CRITICAL)  # we report what it raises


def open_client(store: Store) -> MlflowClient:
    if store.database:
        store.check_exists()
        database.follow_move(store.database)
    elif not store.is_server:
        import mlflow.store.db.utils as databases

        databases.MAX_RETRY_COUNT = 1  # else a database that is down is tried for 100 seconds
    try:
        return MlflowClient(store.uri, os.environ.get("MLFLOW_REGISTRY_URI") or store.uri)
    except MlflowException:
        raise
    except Exception as error:  # database drivers raise errors of their own
        raise MlflowException(str(error)) from error


@contextmanager
def explained(store: Store) -> Iterator[None]:
    try:
        yield
    except (MlflowException, OSError, sqlite3.Error) as error:
        raise store.unusable(cause(error)) from error


def has_code(error: BaseException, *codes: str) -> bool:
    return isinstance(error, MlflowException) and error.error_code in codes


def every_page(search: Callable[..., Any], *args: Any, **options: Any) -> list[Any]:
    pages = [search(*args, **options)]
    while pages[-1].token:
        pages.append(search(*args, **options, page_token=pages[-1].token))
    return list(itertools.chain.from_iterable(pages))

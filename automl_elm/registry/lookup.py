"""Reads the registry without importing MLflow, which takes a second and 150 MB.

These shortcuts only read, and only for plain stores. Whatever they cannot answer goes to MLflow.
"""

import json
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import url2pathname, urlopen

from automl_elm.errors import InputError
from automl_elm.registry.names import MODEL_FILE, no_such_model, no_such_version
from automl_elm.tracking import database
from automl_elm.tracking.location import Store, cause

_TIMEOUT_SECONDS = 5


class Reader(Protocol):
    def number(self, name: str, which: str) -> int: ...

    def content(self, name: str, number: int) -> bytes: ...


class NeedsMlflow(Exception):
    pass


def ask[T](question: Callable[[Reader], T]) -> T:
    store = Store.current()
    obstacle = "only MLflow's client can read it"
    if store.is_plain:
        try:
            if store.database:
                store.check_exists()
                return question(_FileReader(store.database))
            if store.is_server:
                return question(_ServerReader(store))
        except (NeedsMlflow, sqlite3.Error) as error:
            obstacle = cause(error)
    if not find_spec("mlflow"):  # as in the container of serving/
        raise InputError(
            f"Cannot get the model from {store}: {obstacle}. Check its name and alias. "
            "If they are right, run: pip install mlflow-skinny"
        )
    from automl_elm.registry.catalogue import opened_catalogue

    with opened_catalogue() as catalogue:
        return question(catalogue)


class _FileReader:
    _VERSIONS = "FROM model_versions WHERE name = ? AND current_stage != 'Deleted_Internal'"

    def __init__(self, file: Path) -> None:
        self._file = file

    def number(self, name: str, which: str) -> int:
        aliases = dict(
            self._rows("SELECT alias, version FROM registered_model_aliases WHERE name = ?", name)
        )
        numbers = [number for (number,) in self._rows(f"SELECT version {self._VERSIONS}", name)]
        if not numbers:
            names = [known for (known,) in self._rows("SELECT name FROM registered_models")]
            raise no_such_model(name, names, Store.at(self._file))
        known = aliases | {str(number): number for number in numbers} | {"latest": max(numbers)}
        if which not in known:
            raise no_such_version(name, which, numbers, aliases)
        return int(known[which])

    def content(self, name: str, number: int) -> bytes:
        query = f"SELECT storage_location {self._VERSIONS} AND version = ?"
        for (location,) in self._rows(query, name, number):
            former = database.former_artifacts(self._file) + "/"
            if location and location.startswith(former):
                folder = url2pathname(location.removeprefix(former))
                with suppress(OSError):
                    return (Store.at(self._file).artifacts / folder / MODEL_FILE).read_bytes()
        raise NeedsMlflow(f"the file of version {number} is not in mlruns/")

    def _rows(self, query: str, *values: object) -> list[Any]:
        with database.connected(self._file, "ro") as connection:
            return connection.execute(query, values).fetchall()


class _ServerReader:
    _API = "api/2.0/mlflow"

    def __init__(self, store: Store) -> None:
        self._store = store

    def number(self, name: str, which: str) -> int:
        if which.isdigit():
            reply = self._get(f"{self._API}/model-versions/get", name=name, version=which)
        else:  # the server knows `latest` as an alias
            reply = self._get(f"{self._API}/registered-models/alias", name=name, alias=which)
        try:
            return int(json.loads(reply)["model_version"]["version"])
        except (ValueError, KeyError, TypeError) as error:
            raise NeedsMlflow from error

    def content(self, name: str, number: int) -> bytes:
        return self._get("model-versions/get-artifact", name=name, version=number, path=MODEL_FILE)

    def _get(self, route: str, **query: object) -> bytes:
        import http.client
        import ssl

        address = f"{self._store.uri.rstrip('/')}/{route}?{urlencode(query)}"
        try:
            with urlopen(address, timeout=_TIMEOUT_SECONDS) as reply:
                return reply.read()
        except HTTPError as error:
            if error.code not in (502, 503, 504):  # MLflow knows credentials, and what is missing
                raise NeedsMlflow from error
            raise self._unreachable(error) from error
        except (OSError, http.client.HTTPException) as error:
            reason = error.reason if isinstance(error, URLError) else error
            if isinstance(reason, ssl.SSLError):  # MLflow has settings for certificates
                raise NeedsMlflow from error
            raise self._unreachable(reason) from error

    def _unreachable(self, reason: object) -> InputError:
        return self._store.unusable(getattr(reason, "strerror", None) or str(reason))

"""Where the records are kept. Nothing here imports MLflow or touches the store."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlencode, urlsplit

from automl_elm.errors import InputError
from automl_elm.registry.names import model_name

_SQLITE = "sqlite:///"
# MLflow takes only numbered folders in mlruns/ for its own.
_OWN_FOLDER = ".automl-elm"


@dataclass(frozen=True)
class Store:
    uri: str

    @classmethod
    def current(cls) -> Store:
        """The store named by MLFLOW_TRACKING_URI, or else ./mlflow.db."""
        store = cls(os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db")
        return cls.at(store.database.resolve()) if store.database else store

    @classmethod
    def at(cls, database: Path) -> Store:
        return cls(_SQLITE + quote(database.as_posix(), safe="/:"))

    @property
    def database(self) -> Path | None:
        """The SQLite file, if the store is simply that."""
        is_file = self.uri.startswith(_SQLITE) and "?" not in self.uri
        return Path(unquote(self.uri.removeprefix(_SQLITE))) if is_file else None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def is_plain(self) -> bool:
        """Whether the registry is in this store too, and needs no workspace and no password."""
        is_one = (os.environ.get("MLFLOW_REGISTRY_URI") or self.uri) == self.uri
        has_password = "@" in urlsplit(self.uri).netloc
        return is_one and not has_password and not os.environ.get("MLFLOW_WORKSPACE")

    @property
    def artifacts(self) -> Path:
        return (self.database.parent if self.database else Path.cwd()) / "mlruns"

    @property
    def own_folder(self) -> Path:
        """For what we keep beside MLflow's records. It may not exist yet."""
        return self.artifacts / _OWN_FOLDER

    def experiment_folder(self, experiment: str) -> Path:
        return self.artifacts / model_name(experiment)

    def check_exists(self) -> None:
        if self.database and not self.database.exists():
            raise InputError(
                f"There is no MLflow store at {self}. Run this in the folder where you ran "
                "`automl-elm tune`, or set MLFLOW_TRACKING_URI."
            )

    def unusable(self, cause: str) -> InputError:
        fix = (
            "Check that it is an MLflow database, and that it and its folder can be written."
            if self.database
            else "Check that it is up, or unset MLFLOW_TRACKING_URI to use ./mlflow.db."
        )
        return InputError(f"Cannot use the MLflow store {self}: {cause}. {fix}")

    def __str__(self) -> str:
        return str(self.database or without_passwords(self.uri))


def ui_page(path: str, **query: str) -> str:
    """What follows the address of MLflow's UI."""
    # Without this a fresh browser opens the view for language models, which shows no runs.
    query["workflowType"] = "machine_learning"
    return f"/#/{path}?{urlencode(query, quote_via=quote, safe=',')}"


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def cause(error: BaseException) -> str:
    """The root of an error, on one line and without passwords."""
    root = error
    while inner := root.__cause__ or root.__context__:
        root = inner
    text = root.strerror or str(root) if isinstance(root, OSError) else str(error)
    return without_passwords(" ".join(text.split()))[:400].rstrip(".")


def trial_log_folder() -> Path:
    """The folder for the logs that searches resume from. It may not exist yet."""
    return Store.current().own_folder / "searches"

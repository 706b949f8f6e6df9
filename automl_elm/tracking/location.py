"""Where the records are kept. Nothing here imports MLflow or touches the store."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlencode, urlsplit

from automl_elm.errors import InputError

_SQLITE = "sqlite:///"
_ARTIFACTS = "mlruns"
_OWN_FOLDER = ".automl-elm"  # MLflow takes only numbered folders in mlruns/ for its own
_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class Store:
    uri: str
    registry_uri: str | None = None  # None leaves it to MLflow, which then follows `uri`

    @classmethod
    def current(cls) -> Store:
        """As MLflow's variables say, which its `set_tracking_uri` sets too. Else ./mlflow.db."""
        uri = _absolute(os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db")
        registry = os.environ.get("MLFLOW_REGISTRY_URI")
        return cls(uri, _absolute(registry) if registry else None)

    @classmethod
    def at(cls, database: Path) -> Store:
        return cls(_SQLITE + quote(database.as_posix(), safe="/:"))

    @property
    def registry(self) -> Store:
        return Store(self.registry_uri or self.uri)

    @property
    def has_own_registry(self) -> bool:
        return self.registry.uri.rstrip("/") == self.uri.rstrip("/")

    @property
    def model_holder(self) -> Store:
        """A registry server takes only versions of models that were logged on it."""
        return self.registry if self.registry.is_server and not self.has_own_registry else self

    @property
    def has_unity_catalog(self) -> bool:
        """With Databricks as the tracking store, that is MLflow's default registry."""
        if self.registry_uri:
            return self.registry_uri.startswith(("databricks-uc", "uc:"))
        return self.uri.partition(":")[0] == "databricks"

    @property
    def database(self) -> Path | None:
        """The SQLite file, if the store is simply that."""
        is_file = self.uri.startswith(_SQLITE) and "?" not in self.uri
        return Path(unquote(self.uri.removeprefix(_SQLITE))) if is_file else None

    @property
    def is_sql(self) -> bool:
        return bool(re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", self.uri))

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def identity(self) -> str:
        """Has no password, and stays the same when the folder moves."""
        return self.database.name if self.database else str(self).rstrip("/")

    @property
    def artifacts(self) -> Path:
        return (self.database.parent if self.database else Path.cwd()) / _ARTIFACTS

    @property
    def own_folder(self) -> Path:
        """For what we keep beside MLflow's records. It may not exist yet."""
        return self.artifacts / _OWN_FOLDER

    def moved(self, location: str) -> Path | None:
        """Where a stored location is now, if the project's folder was moved or copied.

        MLflow stores absolute paths, and has no call that changes them.
        """
        path = local_path(location)
        if self.database and path and not path.is_relative_to(self.artifacts):
            for former in path.parents:
                inside = path.relative_to(former)
                if former.name == _ARTIFACTS and (self.artifacts / inside.parts[0]).is_dir():
                    return self.artifacts / inside
        return None

    def check_name(self, model: str) -> None:
        if self.has_unity_catalog and not re.fullmatch(r"[^.]+\.[^.]+\.[^.]+", model):
            raise InputError(
                f"The registry is Unity Catalog, where {model!r} cannot name a model. Give --name "
                f"three parts, such as CATALOG.SCHEMA.{re.sub(r'[.-]', '_', model)}."
            )

    def unusable(self, cause: str) -> InputError:
        if self.database:
            fix = "Check that it is an MLflow database, and that it and its folder can be written."
        else:
            fix = "Check that it is up, or unset MLFLOW_TRACKING_URI to use ./mlflow.db."
        if self.has_own_registry:
            return InputError(f"Cannot use the MLflow store {self}: {cause}. {fix}")
        return InputError(
            f"Cannot use the MLflow store {self} with the registry {self.registry}: {cause}. "
            "Check MLFLOW_TRACKING_URI and MLFLOW_REGISTRY_URI, and that both stores are up."
        )

    def __str__(self) -> str:
        return str(self.database or without_passwords(self.uri))


def chosen_experiment(name: str | None, default: str) -> dict[str, str]:
    """`name`, or else the experiment that MLflow's own `start_run` would take."""
    if name is None:
        # `mlflow.set_experiment` sets the variable for the id, and outranks that for the name.
        known = active_run()[1] or os.environ.get("MLFLOW_EXPERIMENT_ID")
        if known:
            return {"experiment": f"id {known}", "experiment_id": known}
    return {"experiment": name or os.environ.get("MLFLOW_EXPERIMENT_NAME") or default}


def active_run() -> tuple[str | None, str | None]:
    """The ids of the caller's run and its experiment. `mlflow run` gives only the first."""
    if "mlflow" in sys.modules and (run := sys.modules["mlflow"].active_run()):
        return run.info.run_id, run.info.experiment_id
    return os.environ.get("MLFLOW_RUN_ID"), None


def local_path(location: str) -> Path | None:
    """An artifact location on this machine's disk: MLflow writes paths and file: URIs."""
    if urlsplit(location).scheme == "file":
        return Path.from_uri(location)
    return Path(location) if Path(location).is_absolute() else None


def slug(text: str) -> str:
    """Letters, digits, `_`, `.` and `-`, with no mark at either end: safe as a file's name."""
    name = re.sub(r"\.{2,}", ".", re.sub(r"[^\w.-]+", "-", text))
    return name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").strip(".-") or "model"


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


def _absolute(uri: str) -> str:
    database = Store(uri).database
    return Store.at(database.resolve()).uri if database else uri

"""What must be settled before MLflow's client opens a database."""

import functools
import shlex
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

import sqlalchemy
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from mlflow import MlflowClient

from automl_elm.errors import InputError
from automl_elm.tracking.location import Store, without_passwords
from automl_elm.tracking.locks import lock

_CREATION_WAIT_SECONDS = 600


def prepare(store: Store, may_create: bool) -> None:
    """Unasked, the client would create any database that it opens, or migrate an older one."""
    if store.database and not store.database.exists():
        if not may_create:
            raise _absent(store)
        _create(store)
    with sqlalchemy.create_engine(store.uri, poolclass=sqlalchemy.NullPool).connect() as database:
        revision = MigrationContext.configure(database).get_current_revision()
        has_records = sqlalchemy.inspect(database).has_table("experiments")
    if not has_records:
        if not may_create:
            raise _absent(store)
    elif revision != _revisions()[0]:
        if revision and revision not in _revisions():
            raise InputError(f"A newer MLflow has written {store}. Run: pip install -U mlflow")
        raise InputError(
            f"An older MLflow has written {store}, and could not open it after an upgrade. "
            f"Back it up, then run: mlflow db upgrade {shlex.quote(without_passwords(store.uri))}"
        )


@functools.cache
def _revisions() -> list[str]:
    """Those that the installed MLflow knows, newest first."""
    scripts = ScriptDirectory(str(files("mlflow") / "store" / "db_migrations"))
    return [script.revision for script in scripts.walk_revisions()]


def _create(store: Store) -> None:
    """Make the file appear whole. MLflow's own creation survives neither a race nor a kill."""
    assert store.database
    with lock(store.own_folder, "database", _CREATION_WAIT_SECONDS):
        if store.database.exists():
            return
        for leftover in store.own_folder.glob("draft-*"):
            shutil.rmtree(leftover)
        # The client builds the tables only the first time that it meets a path.
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=store.own_folder), "mlflow.db")
        MlflowClient(Store.at(draft).uri)
        shutil.move(draft, store.database)
        shutil.rmtree(draft.parent)


def _absent(store: Store) -> InputError:
    return InputError(
        f"There is no MLflow store at {store}. Run this in the folder where you ran "
        "`automl-elm tune`, or set MLFLOW_TRACKING_URI."
    )

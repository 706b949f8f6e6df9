"""A light MLflow UI, and links into it that open on the right view."""

import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError, suggest
from automl_elm.metrics import METRICS
from automl_elm.tracking import tags
from automl_elm.tracking.client import every_page, explained, has_code, open_client
from automl_elm.tracking.location import Store, ui_page

_HOST = "127.0.0.1"
_USUAL_PORT = 5000
_COMPARED_TRIALS = 10


def pages(store: Store, experiment: str | None, run_id: str | None) -> dict[str, str]:
    """The pages of a search, by default the latest, as what follows the UI's address."""
    with explained(store):
        client = open_client(store)
        search = _search(client, run_id) if run_id else _latest_search(client, experiment)
        if search is None:
            return {}
        experiment_id, run_id = search.info.experiment_id, search.info.run_id
        trials = f"tags.`{tags.PARENT}` = '{run_id}'"
        best = client.search_runs(
            [experiment_id],
            # A blend has no L, activation or C, and MLflow would draw it at their maxima.
            f"{trials} and attributes.status = 'FINISHED' and params.family != 'blend'",
            max_results=_COMPARED_TRIALS,
            order_by=["metrics.loss ASC"],
        )
        order = {"searchFilter": trials, "orderByKey": "metrics.`loss`", "orderByAsc": True}
        view = _saved_view(client, search, order, _columns(best))
    runs = f"experiments/{experiment_id}/runs"
    found = {"Leaderboard": ui_page(runs, **view)}
    if len(best) > 1:
        found["Best trials"] = ui_page(
            "compare-runs",
            runs=json.dumps([run.info.run_id for run in best], separators=(",", ":")),
            experiments=json.dumps([experiment_id]),
        )
    return found | {"Report": ui_page(f"{runs}/{run_id}/artifacts/report.html")}


def _saved_view(
    client: MlflowClient, search: Run, order: dict[str, object], columns: list[str]
) -> dict[str, str]:
    """The query of a link. It can choose columns only through a view, which is a tag."""
    key, view = f"leaderboard-{search.info.run_id}", order | {"selectedColumns": columns}
    try:
        client.set_experiment_tag(
            search.info.experiment_id, f"mlflow.sharedViewState.{key}", json.dumps(view)
        )
    except MlflowException:  # a user who may only read
        return {name: str(value) for name, value in order.items()} | {"orderByAsc": "true"}
    return {"viewStateShareKey": key}


def _columns(best: list[Run]) -> list[str]:
    scores = [name for name in METRICS if any(name in run.data.metrics for run in best)]
    metrics = [f"metrics.`{name}`" for name in scores]
    return metrics + [f"params.`{key}`" for key in ("family", "L", "activation", "C")]


def _search(client: MlflowClient, run_id: str) -> Run:
    try:
        return client.get_run(run_id)
    except MlflowException as error:
        if not has_code(error, "RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        raise InputError(f"There is no run {run_id!r}. Leave out --run for the latest.") from None


def _latest_search(client: MlflowClient, experiment: str | None) -> Run | None:
    known = {found.name: found.experiment_id for found in every_page(client.search_experiments)}
    if experiment is not None and experiment not in known:
        raise InputError(f"There is no experiment {experiment!r}. {suggest(experiment, known)}")
    ids = [known[experiment]] if experiment else list(known.values())
    for trial in client.search_runs(ids, f"tags.`{tags.TRIAL}` != ''", max_results=1):
        return client.get_run(trial.data.tags[tags.PARENT])
    return None


@contextmanager
def running_ui(store: Store, port: int | None) -> Iterator[tuple[str, psutil.Popen]]:
    """MLflow's server on loopback: its address once it answers, and its process."""
    port = _free_port(port)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", _HOST, "--port", str(port), "--uvicorn-opts", "--log-level warning"]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # a command line would show its password to all
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # nine processes for language models
        "MLFLOW_LOGGING_LEVEL": "WARNING",
    }
    log = store.own_folder / "ui.log"  # MLflow prints long tracebacks for harmless requests
    with explained(store):
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as output:
            server = psutil.Popen(command, env=os.environ | settings, stdout=output, stderr=output)
    try:
        while not _answers(port):
            if server.poll() is not None:
                raise InputError(f"The MLflow UI did not start. Its message is in {log}.")
            time.sleep(0.1)
        yield f"http://{_HOST}:{port}", server
    finally:
        with suppress(psutil.NoSuchProcess):
            family = [*server.children(recursive=True), server]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
            for process in psutil.wait_procs(family, timeout=5)[1]:
                process.kill()


def _free_port(wanted: int | None) -> int:
    for port in [_USUAL_PORT, 0] if wanted is None else [wanted]:
        with suppress(OSError), socket.create_server((_HOST, port)) as listener:
            return listener.getsockname()[1]
    raise InputError(f"Port {wanted} is taken or not allowed. Choose another with --port.")


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((_HOST, port), timeout=1):
        return True
    return False

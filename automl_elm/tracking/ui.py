"""A light MLflow UI on this machine."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from automl_elm.errors import InputError
from automl_elm.tracking.helper import QUIET
from automl_elm.tracking.location import Store, cause

_HOST = "127.0.0.1"
_USUAL_PORT = 5000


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
    if store.registry.is_sql:
        settings["MLFLOW_REGISTRY_STORE_URI"] = store.registry.uri
    log = store.own_folder / "ui.log"  # MLflow prints long tracebacks for harmless requests
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as output:
            env = QUIET | os.environ | settings
            server = psutil.Popen(command, env=env, stdout=output, stderr=output)
    except OSError as error:
        raise store.unusable(cause(error)) from error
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

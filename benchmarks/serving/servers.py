"""Models and servers of our own, in the current folder and on loopback."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.measure import ROOT, run_measured

BIN = Path(sys.executable).parent
PENGUINS = ROOT / "examples" / "penguins.csv"
CHAMPION = "models:/penguins@champion"
PENGUIN = {
    "island": "Dream",
    "bill_length_mm": 44.1,
    "bill_depth_mm": 18.2,
    "flipper_length_mm": 196,
    "body_mass_g": 3900,
    "sex": "female",
    "year": 2008,
}
BODY = json.dumps({"dataframe_records": [PENGUIN]})
ENVIRONMENT = os.environ | {
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
}


def automl_elm(*arguments):
    command = ["automl-elm", *map(str, arguments), "--json"]
    return json.loads(run_measured(command, env=ENVIRONMENT).stdout)


def tune_penguins(*options):
    return automl_elm("tune", PENGUINS, "--target", "species", "--name", "penguins", *options)


@contextmanager
def serving(*command):
    """Yields the port, the process id and the seconds until the first reply."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    line, started = [*command, "--host", "127.0.0.1", "--port", str(port)], time.perf_counter()
    with subprocess.Popen(line, env=ENVIRONMENT, start_new_session=True, **quiet) as process:
        try:
            while not _is_up(port):
                if process.poll() is not None or time.perf_counter() > started + 90:
                    raise RuntimeError(f"{line} did not start")
                time.sleep(0.02)
            yield port, process.pid, time.perf_counter() - started
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def connect(port):
    return http.client.HTTPConnection("127.0.0.1", port, timeout=30)


def invoke(connection):
    connection.request("POST", "/invocations", BODY.encode(), {"Content-Type": "application/json"})
    reply = connection.getresponse()
    return reply.status, json.loads(reply.read())


def _is_up(port):
    with suppress(OSError):
        connection = connect(port)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False

"""Real MLflow stores for tests, and trials to put into them."""

import functools
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from click.testing import CliRunner
from mlflow import MlflowClient

from automl_elm.cli import main
from automl_elm.tracking.location import Store
from automl_elm.tracking.recording import Recording

STARTED = 1_700_000_000


@functools.cache
def empty_database():
    """Copying it saves each test the second that MLflow takes to create one."""
    with tempfile.TemporaryDirectory() as folder:
        MlflowClient(Store.at(Path(folder, "mlflow.db")).uri)
        return Path(folder, "mlflow.db").read_bytes()


def trial(number, state="finished", params=None, **outcome):
    """The arguments of `Recording.log_trial`."""
    scores = {"loss": 0.5 - number / 100, "log_loss": 0.5 - number / 100, "accuracy": 0.8}
    params = params or {"family": "elm", "L": 64 + number, "activation": "tanh", "C": 100.0}
    usual = {"spec": {"name": "elm-dense", "params": params}, "state": state, "seconds": 0.25}
    usual |= {"note": "", "metrics": scores if state == "finished" else {}, "path": {}}
    fields = {"number": number, "index": number, "started_at": STARTED + number}
    return fields | {"outcome": usual | outcome}, bytes([number]) * 40


def recording(name, notices=None, **options):
    """A search for the model `name`, by default in the experiment `name`."""
    usual = {"identity": {"seed": 0}, "plan_seconds": 30, "params": {"seed": 0}, "experiment": name}
    usual |= {"resume": False, "track": True}
    notify = print if notices is None else notices.append
    return Recording(name=name, notify=notify, **usual | options)


def client():
    store = Store.current()
    return MlflowClient(store.uri, store.registry_uri)


def models(*arguments, **options):
    words = ["models", *map(str, arguments)]
    return CliRunner().invoke(main, words, catch_exceptions=False, **options)


def runs_of(run_id):
    """A parent run, and its children in the order of their trials."""
    parent = client().get_run(run_id)
    children = client().search_runs(
        [parent.info.experiment_id], f"tags.`mlflow.parentRunId` = '{run_id}'"
    )
    return parent, sorted(children, key=lambda run: run.info.run_name)


class Cable:
    """A loopback relay to a test's server that can be pulled, or can lose a reply."""

    def __init__(self, port):
        self.plugged = True
        self.loses_reply_to = None
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.plugged = False
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                losing = threading.Event()
                for end in near, far:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for ends in (near, far), (far, near):
                    arguments = (*ends, losing, ends[0] is far)
                    threading.Thread(target=self._relay, args=arguments, daemon=True).start()

    def _relay(self, source, sink, losing, is_reply):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and self.plugged:
                if is_reply and losing.is_set():
                    break
                if self.loses_reply_to and self.loses_reply_to in data:
                    self.loses_reply_to = None
                    losing.set()
                sink.sendall(data)
        for end in source, sink:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

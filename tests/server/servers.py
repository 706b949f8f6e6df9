"""Real servers on loopback: in a thread for most tests, as a command where that matters."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import requests

from automl_elm.runtime.model import Model
from automl_elm.server.access import Access
from automl_elm.server.app import App
from automl_elm.server.limits import Limits
from automl_elm.server.live import Live, Served
from automl_elm.server.running import make_server

PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 46.1,
    "bill_depth_mm": 13.2,
    "flipper_length_mm": 211,
    "body_mass_g": 4500,
    "sex": "female",
    "year": 2007,
}
LIMITS = Limits(body_bytes=200_000, rows=400)


@dataclass
class Caller:
    address: str
    notices: list = field(default_factory=list)

    @property
    def port(self):
        return int(self.address.rpartition(":")[2])

    def request(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            return session.request(method, self.address + path, timeout=20, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, body, kind="application/json", **headers):
        """`body` is text or bytes to send as they are, or else data to send as JSON."""
        given = {"json": body} if isinstance(body, dict | list) else {"data": body}
        headers = {"Content-Type": kind} | headers
        return self.request("POST", "/invocations", headers=headers, **given)

    def score(self, *records):
        reply = self.post({"dataframe_records": list(records)})
        assert reply.status_code == 200, reply.text
        return reply.json()


def live_model(content):
    return Live(Served(Model(content), "penguins", "1"))


@contextmanager
def running(live, access=None, limits=LIMITS):
    access = access or Access()
    with access.listen("127.0.0.1", 0) as listener:
        caller = Caller(f"http://127.0.0.1:{listener.getsockname()[1]}")
        server = make_server(App(live, access, limits, caller.notices.append))
        server.config.timeout_lame_duck = 0
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield caller
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def command(*arguments, prelude=""):
    """`automl-elm serve` as a process. Yields it with a caller."""
    program = f"{prelude}\nfrom automl_elm.cli import main; main()"
    line = [sys.executable, "-c", program, "serve", "--port", "0", *arguments]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            announced = child.stdout.readline()
            assert " at http://127.0.0.1:" in announced, child.stderr.read()
            yield child, Caller(announced.split()[-1])
        finally:
            child.kill()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)

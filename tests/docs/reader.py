"""A user who types in a page's blocks from top to bottom, in the current folder.

Sizes and addresses differ from the page. A search has one trial or a few, and a cluster one worker.
Every address becomes that of a process started here, on a free port of loopback. A line that the
reader does not know fails.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from automl_elm.cli import serve
from tests.docs.pages import blocks, module_of, shell_lines
from tests.programs import required
from tests.server.servers import Caller
from tests.support import run
from tests.tuning.searches import read_until, started, wait_until

SCRIPTS = Path(sys.executable).parent
USUAL_PORT = next(param.default for param in serve.command.params if param.name == "port")
PAGE_HOST, PAGE_SCHEDULER = "10.0.0.5", "tcp://10.0.0.5:8786"
NO_DASHBOARD = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Reader(ExitStack):
    """Leaving it ends the processes that the page left running."""

    def __init__(self, not_run=()):
        super().__init__()
        self.not_run = tuple(not_run)  # beginnings of shell lines
        self.names = {}  # of the Python blocks
        self.printed = []  # by each command that has ended
        self._server = self._scheduler = None
        self.enter_context(patch.dict(os.environ))  # a page may set variables

    def follow(self, text):
        for language, code in blocks(text):
            assert hasattr(self, f"_read_{language}"), f"nothing runs this block:\n{code}"
            getattr(self, f"_read_{language}")(code)

    def _read_sh(self, code):
        for line in shell_lines(code):
            if not line.startswith(self.not_run):
                self._type(line)

    def _read_console(self, code):
        """A command after `$ `, and exactly what it prints."""
        line, _, shown = code.partition("\n")
        assert line.startswith("$ "), f"commands without their output go in an sh block:\n{code}"
        self._type(line.removeprefix("$ "))
        assert self.printed[-1] == shown

    def _read_python(self, code):
        if module_of(code):
            return  # test_extending.py adds it to a copy of the source
        # MLflow would go on with the store of an earlier test's folder.
        with patch.dict(os.environ, MLFLOW_TRACKING_URI=f"sqlite:///{Path.cwd()}/mlflow.db"):
            exec(code, self.names)

    def _read_yaml(self, code):
        """A file, which its first line names."""
        Path(re.match(r"# (\S+\.yaml)\n", code)[1]).write_text(code, "utf-8")

    def _read_json(self, code):
        """What the last command printed, with other values."""
        assert _shape(json.loads(code)) == _shape(json.loads(self.printed[-1]))

    def _read_text(self, code):
        """A sample of output."""
        assert not re.match(r"\$ |automl-elm ", code), f"nothing runs this block:\n{code}"

    def _type(self, line):
        match shlex.split(line, comments=True):
            case ["automl-elm", "tune", *words]:
                self._tune(words, is_killed="# killed" in line)
            case ["automl-elm", "serve", *words]:
                self._serve(words)
            case ["automl-elm", "ui", *words]:
                self._ui(words)
            case ["automl-elm", *words, "<", file]:
                self._command(*words, input=Path(file).read_bytes())
            case ["automl-elm", *words]:
                self._command(*words)
            case ["curl", address, *_]:
                self._curl(line, address)
            case ["dask", "scheduler", "--host", host] if host == PAGE_HOST:
                self._start_scheduler()
            case ["dask", "worker", address, *words]:
                own = self._own_scheduler(address)
                self._dask("worker", own, *words, "--nworkers", "1", "--local-directory", ".")
            case ["export", assignment, *_]:
                name = assignment.partition("=")[0]
                os.environ[name] = _shell(f'{line}\nprintf %s "${name}"')
            case ["grep", *_]:
                _shell(line)
            case ["python", script, *words] if script.endswith(".py"):
                self.printed.append(_shell(shlex.join([sys.executable, script, *words])))
            case _:
                raise AssertionError(f"nothing runs this line, and NOT_RUN lacks it: {line}")

    def _command(self, *words, **options):
        result = run(*words, **options)
        assert result.exit_code == 0, f"{words}: {result.stderr}"
        self.printed.append(result.stdout)

    def _tune(self, words, is_killed):
        _change(words, "--scheduler", self._own_scheduler)
        _change(words, "--trials", lambda count: max(1, int(count) // 50))
        words += [] if "--trials" in words else ["--trials", 1]
        if is_killed:
            with started(*words) as process:
                read_until(process, "trial ")
        else:
            self._command("tune", *words)

    def _serve(self, words):
        here = "--host", "127.0.0.1", "--port", "0"
        process = self._start("automl-elm", "serve", *words, *here)
        self._server = Caller(_own_address(process.stdout))
        assert self._server.get("/health").json() == {"status": "ok", "stale": False}

    def _ui(self, words):
        process = self._start("automl-elm", "ui", *words, "--port", "0")
        assert "<title>MLflow" in Caller(_own_address(process.stdout)).get("/").text
        process.terminate()
        assert process.wait() == 0

    def _curl(self, line, address):
        usual = f"localhost:{USUAL_PORT}/"
        assert self._server and address.startswith(usual), f"no server for this line: {line}"
        required("curl")
        line = line.replace(usual, f"localhost:{self._server.port}/")
        self.printed.append(_shell(line.replace("curl", "curl --fail --noproxy '*'", 1)))

    def _start_scheduler(self):
        file = Path("scheduler.json")
        process = self._dask("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: process.poll() or (file.exists() and file.read_text().endswith("}")))
        self._scheduler = json.loads(file.read_text())["address"]

    def _own_scheduler(self, address):
        assert self._scheduler and address == PAGE_SCHEDULER, f"no scheduler at {address}"
        return self._scheduler

    def _dask(self, *words):
        return self._start("dask", *words, "--host", "127.0.0.1", *NO_DASHBOARD)

    def _start(self, program, *words):
        """As in a terminal of its own. Of an option that is given twice, the later one counts."""
        process = subprocess.Popen([SCRIPTS / program, *words], stdout=subprocess.PIPE, text=True)
        self.enter_context(process)
        self.callback(process.terminate)
        return process


def _change(words, option, function):
    if option in words:
        at = words.index(option) + 1
        words[at] = function(words[at])


def _own_address(lines):
    for line in lines:
        if found := re.search(r"http://127\.0\.0\.1:\d+", line):
            return found[0]
    raise AssertionError("the server did not start")


def _shell(code):
    return subprocess.check_output(["bash", "-eu", "-c", code], encoding="utf-8")


def _shape(value):
    if isinstance(value, dict):
        return {key: _shape(each) for key, each in value.items()}
    return [_shape(each) for each in value] if isinstance(value, list) else type(value)

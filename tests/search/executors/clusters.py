"""A real Dask scheduler and worker processes on loopback."""

import json
import subprocess
import sys
import time

_QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Processes:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self):
        options = "--nthreads", "1", "--no-nanny", "--local-directory", self.folder
        self.workers.append(self._start("worker", self.address, *options))

    def _start(self, *words):
        command = [sys.executable, "-m", "dask", *map(str, words), *_QUIET]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=self.folder)

    def close(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()

"""What the benchmarks share: their folders, and the time and memory of a command."""

import contextlib
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
CACHE = Path.home() / ".cache" / "automl-elm-benchmarks"


@dataclass(frozen=True)
class Measured:
    stdout: str
    seconds: float
    megabytes: int  # peak resident memory, summed over the process tree


def tree_megabytes(pid):
    total = 0
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return total // 10**6


def run_measured(command, **options):
    started, peak = time.perf_counter(), 0
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        while True:
            try:
                stdout, stderr = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, tree_megabytes(process.pid))
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{stderr}")
    return Measured(stdout, time.perf_counter() - started, peak)


def saved(name):
    """The results so far, for a benchmark that can be run in pieces."""
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(name, results, show=True):
    text = json.dumps(results, indent=1) + "\n"
    (RESULTS / f"{name}.json").write_text(text)
    if show:
        print(text, end="")

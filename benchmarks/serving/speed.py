"""Single-row requests against `mlflow models serve`, with the same registered version."""

import json
import subprocess
from pathlib import Path

from benchmarks.measure import tree_megabytes
from benchmarks.serving.servers import BODY, CHAMPION, connect, invoke, serving, tune_penguins

SECONDS = 5
MLFLOW = ["mlflow", "models", "serve", "--env-manager", "local", "--model-uri", CHAMPION]
SERVERS = {
    "automl-elm serve": ["automl-elm", "serve", CHAMPION],
    "mlflow models serve": MLFLOW,
    "mlflow models serve --workers 2": [*MLFLOW, "--workers", "2"],
}
SCRIPT = f"""
wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", [==[{BODY}]==], "application/json"
function done(summary, latency)
  local e = summary.errors
  print(string.format(
    '{{"per_second": %.0f, "p50_ms": %.2f, "p99_ms": %.2f, "failed": %d}}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def load(port, connections, seconds):
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "-s", "request.lua"]
    command = ["wrk", *options, f"http://127.0.0.1:{port}/invocations"]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def speed():
    tuned = tune_penguins("--trials", 20)
    Path("request.lua").write_text(SCRIPT)
    results, answers = {"family": tuned["family"]}, []
    for name, command in SERVERS.items():
        with serving(*command) as (port, pid, start_seconds):
            answers.append(invoke(connect(port))[1]["predictions"])
            load(port, 16, 2)  # to warm up
            results[name] = {
                **{f"{n} at a time": load(port, n, SECONDS) for n in (1, 16)},
                "megabytes": tree_megabytes(pid),
                "start_seconds": round(start_seconds, 2),
            }
    assert all(answer == answers[0] for answer in answers), answers
    return results

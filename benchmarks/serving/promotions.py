"""100,000 requests across three promotions and a rollback, each checked against its version."""

import itertools
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from automl_elm.runtime.model import Model
from benchmarks.measure import tree_megabytes
from benchmarks.serving import servers

CALLERS, REQUESTS = 8, 100_000
STEPS = [("promote", "2"), ("promote", "3"), ("rollback",), ("promote", "3")]


def promotions():
    expected = {}
    for options in ["--family", "elm"], ["--family", "kernel"], ["--updatable", "--seed", 1]:
        tuned = servers.tune_penguins("--trials", 2, *options)
        answer = Model(tuned["model_path"]).predict(pl.DataFrame([servers.PENGUIN]))
        expected[str(tuned["model_version"])] = answer.to_dicts()
    assert len(set(map(str, expected.values()))) == len(expected)
    outcomes, steps_left, deadline = [], list(STEPS), time.monotonic() + 100

    def call(port):
        """Goes on past the count until the last step has been taken, so that none is unloaded."""
        connection, versions = servers.connect(port), []
        while (len(outcomes) < REQUESTS or steps_left) and time.monotonic() < deadline:
            try:
                status, reply = servers.invoke(connection)
                versions.append(reply["model_version"])
                is_right = status == 200 and reply["predictions"] == expected[versions[-1]]
            except Exception:
                connection, is_right = servers.connect(port), False
            outcomes.append(versions[-1] if is_right else "failed")
        return [version for version, _ in itertools.groupby(versions)]

    with (
        servers.serving("automl-elm", "serve", servers.CHAMPION) as (port, pid, _),
        ThreadPoolExecutor(CALLERS) as pool,
    ):
        callers, megabytes = [pool.submit(call, port) for _ in range(CALLERS)], []
        for action, *version in STEPS:
            before = servers.invoke(servers.connect(port))[1]["model_version"]
            servers.automl_elm("models", action, "penguins", *version)
            while outcomes[-1] == before and time.monotonic() < deadline:
                time.sleep(0.1)
            megabytes.append(tree_megabytes(pid))
            steps_left.pop()
        orders = {" ".join(caller.result()) for caller in callers}
    counts = Counter(outcomes)
    return {
        "requests": len(outcomes),
        "failed": counts.pop("failed", 0),
        "by_version": counts,
        "versions_in_the_order_each_caller_saw": sorted(orders),
        "megabytes_after_each_step": megabytes,
    }

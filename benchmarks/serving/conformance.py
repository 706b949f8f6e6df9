"""Schemathesis against the server's own OpenAPI document, for classes and for numbers."""

import re
import subprocess

import numpy as np
import polars as pl

from benchmarks.serving.servers import ENVIRONMENT, automl_elm, serving, tune_penguins

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance,unsupported_method"
)


def every_kind_of_column(n=300):
    random = np.random.default_rng(0)
    words = np.array(
        ["late", "parcel", "broken", "fine", "quick", "box", "torn", "again", "thanks"]
    )
    size = random.normal(size=n)
    table = {
        "size (m²)": size,
        "day": np.datetime64("2024-01-01") + random.integers(500, size=n),
        "city": random.choice(["Oslo", "Lima", "007"], n),
        "member": random.choice(["yes", "no"], n),
        "note": [" ".join(random.choice(words, 8)) for _ in range(n)],
        "price": size + random.normal(size=n),
    }
    pl.DataFrame(table).write_csv("orders.csv")
    return automl_elm("tune", "orders.csv", "--trials", 1, "--type", "note=text")


def conformance():
    results = {}
    for tuned in tune_penguins("--trials", 1), every_kind_of_column():
        with serving("automl-elm", "serve", tuned["model_path"]) as (port, _, _):
            options = ["--checks", CHECKS, "--max-time", "25", "--seed", "0", "--no-color"]
            command = ["schemathesis", "run", f"http://127.0.0.1:{port}/openapi.json", *options]
            done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
        print(done.stdout)
        results[tuned["task"]] = {
            "cases": re.findall(r"Test cases:\s+(.+)", done.stdout),
            "passed": done.returncode == 0,
        }
    return results

"""Every feature and interface on five shapes of table: `python -m benchmarks.interfaces`.

Give shapes as arguments to time only those.
"""

import contextlib
import json
import sys
import tempfile

import pandas as pd

from benchmarks.accuracy.report import markdown
from benchmarks.interfaces.calls import CALLS, scoring
from benchmarks.interfaces.shapes import SHAPES, tables
from benchmarks.measure import ROOT, run_measured, save, saved, tree_megabytes
from benchmarks.serving.servers import ENVIRONMENT, connect, serving

COMMANDS = {
    "--help": "--help",
    "inspect": "inspect table.csv",
    "tune": "tune table.csv --name model --out model.onnx",
    "tune --updatable": "tune table.csv --name model --out online.onnx --updatable --time 4",
    "predict": "predict model.onnx new.csv --out answers.csv",
    "evaluate": "evaluate model.onnx new.csv",
    "update": "update online.onnx new.csv",
    "models compare": "models compare model new.csv",
    "models promote": "models promote model",
    "models rollback": "models rollback model",
}


def over_http():
    rows = pd.read_csv("new.csv").drop(columns="target")[:200]
    bodies = (
        f'{{"dataframe_split": {part.to_json(orient="split", index=False)}}}'.encode()
        for part in (rows[:1], rows)
    )
    with serving("automl-elm", "serve", "model.onnx") as (port, process, _):
        connection = connect(port)

        def post(body):
            connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            if reply.status != 200:
                raise RuntimeError(reply.read())
            reply.read()

        return scoring(post, *bodies, len(rows)) | {"megabytes": tree_megabytes(process)}


def measure(shape):
    results = {}
    for name, rows in zip(("table.csv", "new.csv"), tables(shape), strict=True):
        rows.to_csv(name, index=False)
    for name, line in COMMANDS.items():
        budget = ["--time", "10"] if name == "tune" and shape != "small" else []
        run = run_measured(["automl-elm", *line.split(), *budget], env=ENVIRONMENT)
        results[f"`{name}`"] = {"seconds": run.seconds, "megabytes": run.megabytes}
    results["HTTP"] = over_http()
    for name in CALLS:
        command = [sys.executable, "-m", "benchmarks.interfaces.calls", name]
        run = run_measured(command, env=ENVIRONMENT | {"PYTHONPATH": str(ROOT)})
        results[f"Python: {name}"] = json.loads(run.stdout) | {"megabytes": run.megabytes}
    return results


def cell(result):
    forms = {"seconds": "{:.2f} s", "row_ms": "{:.3g} ms", "rows_a_second": "{:,.0f}/s"}
    parts = [form.format(result[key]) for key, form in forms.items() if key in result]
    return ", ".join(parts + [f"{result['megabytes']} MB"] * bool(result["megabytes"]))


def main(shapes):
    results = saved("interfaces")
    for shape in shapes or SHAPES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            results[shape] = measure(shape)
        save("interfaces", results)
    names = next(iter(results.values()))
    rows = [[name, *(cell(each[name]) for each in results.values())] for name in names]
    print(markdown(["", *results], rows))


if __name__ == "__main__":
    main(sys.argv[1:])

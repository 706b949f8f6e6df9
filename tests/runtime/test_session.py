"""ONNX Runtime's threads, forks, wide tables and old releases."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from automl_elm.onnx import Graph, concat
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.session import open_session

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and affinity")

FORK = """
import os, signal, sys, pandas, polars, automl_elm
from automl_elm.runtime.model import Model
model = Model("model.onnx", threads=2)
sources = ["orders.csv", polars.read_csv("orders.csv", infer_schema=False)]
sources += [pandas.read_csv("orders.csv", dtype=str), sources[1].head(2)]
def results():
    tables = [model.predict(source)["prediction"].to_list() for source in sources]
    return tables, model.evaluate("orders.csv").metrics
expected = results()
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(60)
assert results() == expected
try:
    model.predict("absent.csv")
except automl_elm.InputError:
    del model
    print("done")
"""
IMPORT_AFTER_FORK = """
import os, signal, sys, polars
rows = polars.read_csv("orders.csv", infer_schema=False)
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(60)
import automl_elm
print(len(automl_elm.load("model.onnx").predict("orders.csv")) == len(rows))
"""
AFFINITY = """
import os
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import automl_elm
model = automl_elm.load("model.onnx")
model.predict("orders.csv")
print({len(os.sched_getaffinity(int(task)) | os.sched_getaffinity(0))
       for task in os.listdir("/proc/self/task")})
"""


@pytest.mark.parametrize(
    ("program", "output"),
    [(FORK, "done"), (IMPORT_AFTER_FORK, "True"), (AFFINITY, "{1}")],
    ids=["fork", "import after fork", "affinity"],
)
def test_prediction_in_a_process_of_the_callers_making(program, output, trained):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, output), done.stderr


def test_very_many_inputs_give_numbers_and_labels_call_after_call():
    graph, random = Graph(), np.random.default_rng(0)
    matrix = concat([graph.input(f"x{i}", np.float64).reshape(-1, 1) for i in range(600)])
    graph.output("doubled", matrix * 2, ("N", 600))
    graph.output("label", graph.constant(list(map(str, range(600))), object).take(matrix.argmax(1)))
    session = open_session(serialize(graph))

    def run(cells):
        return session.run(None, {f"x{i}": column for i, column in enumerate(cells.T)})

    tables = [random.normal(size=(n_rows, 600)) for n_rows in [1, 1, 1, 0, 7, 7] * 5]
    with ThreadPoolExecutor(3) as pool:
        results = [*map(run, tables), *pool.map(run, tables)]
    for cells, (doubled, labels) in zip(tables * 2, results, strict=True):
        np.testing.assert_array_equal(doubled, cells * 2)
        assert labels.tolist() == list(map(str, cells.argmax(1)))


def test_every_node_has_a_name_of_its_own_as_onnx_runtime_1_18_needs(trained):
    nodes = onnx.load(trained).graph.node
    assert len({node.name for node in nodes} - {""}) == len(nodes)
    assert not any(field.HasField("g") for node in nodes for field in node.attribute)

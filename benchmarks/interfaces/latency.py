"""One raw row through tuned models, beside FLAML: `python -m benchmarks.interfaces.latency`."""

import contextlib
import json
import math
import tempfile
from pathlib import Path

import onnx
import pandas as pd

from benchmarks.accuracy import runs
from benchmarks.accuracy.tables import TABLES
from benchmarks.interfaces import calls
from benchmarks.measure import ROOT, run_measured, save
from benchmarks.serving.servers import automl_elm

NAMES = ("credit_data", "concrete", "satimage")
WINNERS = {
    "default": [],
    "one kernel": ["--family", "kernel", "--no-blend", "--time", "4"],
    "--space fast": ["--space", "fast", "--time", "4"],
}
FLAML = """
import sys, timeit, pandas as pd
from benchmarks.accuracy.peers import flaml
x = pd.read_csv(sys.argv[1])
model = flaml(x, x.pop(sys.argv[2]), sys.argv[3], 15, None)
print(1000 * sorted(timeit.repeat(lambda: model.predict(x[:1]), number=1, repeat=101))[50])
"""


def float64_share(path):
    """Of the weights in the graph's matrix products."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    tensors = {each.name: (each.data_type, math.prod(each.dims)) for each in graph.initializer}
    for each in graph.value_info:  # an axis as long as the batch counts as 0
        kind = each.type.tensor_type
        tensors[each.name] = kind.elem_type, math.prod(axis.dim_value for axis in kind.shape.dim)
    products = (node for node in graph.node if node.op_type == "MatMul")
    weights = [tensors[name] for node in products for name in node.input]
    doubles = sum(size for kind, size in weights if kind == onnx.TensorProto.DOUBLE)
    return round(doubles / sum(size for _, size in weights), 2)


def measure(name):
    source, train = TABLES[name], runs.DATA / f"{name}-train.csv"
    peer = [runs.PEER_PYTHON, "-c", FLAML, train, source.target_name, source.task]
    results = {"flaml_row_ms": json.loads(run_measured(peer, cwd=ROOT).stdout)}
    rows = pd.read_csv(runs.DATA / f"{name}-test.csv").drop(columns=source.target_name)
    for winner, options in WINNERS.items():
        summary = automl_elm("tune", train, "--target", source.target_name, *options)
        path = summary["model_path"]
        results[winner] = calls.bare(rows, path) | {
            "family": summary["family"],
            "python_row_ms": calls.load(rows, path)["row_ms"],
            "float64_share": float64_share(path),
            "kilobytes": Path(path).stat().st_size // 1000,
        }
    return results


def main():
    runs.prepare(NAMES)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        save("latency", {name: measure(name) for name in NAMES})


if __name__ == "__main__":
    main()

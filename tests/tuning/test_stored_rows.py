"""Tries to read training rows back from a file, as someone would who has only the file."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx import numpy_helper
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist

from automl_elm import InputError, tune
from automl_elm.search.space.definition import FAMILIES

N = 120
INPUTS = ["age", "weight", "pressure", "glucose"]
USUAL = np.array([55, 80, 130, 100.0])


def patients():
    random = np.random.default_rng(0)
    x = USUAL + random.normal(size=(N, 4)) * [15, 14, 18, 20]
    risk = np.sin(x[:, 0] / 9) + (x[:, 1] - 80) * (x[:, 2] - 130) / 250 + x[:, 3] / 40
    return pd.DataFrame(x, columns=INPUTS).assign(risk=risk + random.normal(0, 0.05, N))


def recovered(path):
    """For each centre of each kernel, the raw row that the file's own graph maps onto it."""
    model = onnx.load(path)
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Cast" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
    products = [
        (node.input[0], constants[node.input[1]].T / -2)  # from ‖x‖² − 2x·c + ‖c‖²
        for node in model.graph.node
        if node.op_type == "MatMul" and constants.get(node.input[1], np.empty(0)).ndim == 2
        if constants[node.input[1]].shape[1] >= N
    ]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in dict(products))
    session = onnxruntime.InferenceSession(model.SerializeToString())

    def offset(row, name, centre):
        return session.run([name], dict(zip(INPUTS, row[:, None], strict=True)))[0][0] - centre

    return [
        least_squares(offset, USUAL, diff_step=1e-2, x_scale=15, max_nfev=40, args=(name, centre)).x
        for name, centres in products
        for centre in centres[:30].astype(float)
    ]


def n_found(path):
    rows = recovered(path)
    assert rows
    return int((cdist(rows, patients()[INPUTS], "chebyshev").min(axis=1) < 0.1).sum())


@pytest.mark.parametrize(("stored_rows", "least", "most"), [(True, 15, 30), (False, 0, 0)])
def test_a_kernel_gives_rows_back_only_where_that_was_allowed(stored_rows, least, most):
    search = {"family": "kernel", "trials": 1, "jobs": 1, "track": False, "out": "model.onnx"}
    summary = tune(patients(), **search | ({"stored_rows": True} if stored_rows else {}))
    assert summary.stores_rows == stored_rows
    assert least <= n_found("model.onnx") <= most


def test_by_default_all_families_are_tried_and_nothing_written_spells_a_person(folder):
    random = np.random.default_rng(1)
    table = patients().assign(
        ward=["Kuru ward", *random.choice(["north", "south", "east"], N - 1)],
        mail=[f"person{at % 20}@clinic.example" for at in range(N)],
        note=[
            " ".join(random.choice(["pain", "at", "rest", "mild", "cough", "since", "may"], 6))
            + " Zebedee" * (at < 4)
            for at in range(N)
        ],
    )
    summary = tune(table, target="risk", trials=6, jobs=1)
    assert {row["family"] for row in summary.leaderboard} >= set(FAMILIES)
    assert not summary.stores_rows
    written = b"".join(path.read_bytes().lower() for path in folder.rglob("*") if path.is_file())
    assert b"cough" in written and b"north" in written
    assert not [word for word in (b"kuru", b"zebedee", b"clinic.example") if word in written]


def test_a_space_of_exact_kernels_alone_is_refused_with_the_flag_that_allows_it():
    params = "{solver: kernel, activation: laplace}"
    Path("exact.yaml").write_text(f"models: {{exact: {{family: kernel, params: {params}}}}}")
    with pytest.raises(InputError, match="--stored-rows"):
        tune(patients(), space="exact.yaml", jobs=1)

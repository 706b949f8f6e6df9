"""The command line in this process, and a quick, real model that needs no search."""

from pathlib import Path

import numpy as np
from click.testing import CliRunner

from automl_elm.cli import main
from automl_elm.encode.encoder import Encoder
from automl_elm.onnx import Graph, concat
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.metadata import METADATA_KEY, ModelInfo
from automl_elm.table.dataset import make_dataset
from automl_elm.table.io.sources import name_of
from automl_elm.table.options import TableOptions
from automl_elm.table.typed_table import read_typed

PENGUINS = Path(__file__).parent.parent / "examples" / "penguins.csv"


def run(*words, **options):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, **options)


def small_model(dataset, ridge=1.0, **info):
    """The bytes of a ridge fit with the contract's outputs. `info` overrides metadata."""
    encoder = Encoder.fit(dataset)
    blocks = encoder.transform(dataset)
    names = [name for name in ("z", "rank", "flags") if name in blocks]
    x = np.hstack([blocks[name] for name in names]).astype(float)
    y = np.eye(len(dataset.classes))[dataset.y] if dataset.classes else dataset.y[:, None]
    centred = x - x.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + ridge * np.eye(x.shape[1]), centred.T @ y)
    bias = y.mean(axis=0) - x.mean(axis=0) @ weights
    errors = np.abs(x @ weights + bias - y)

    graph = Graph()
    values = encoder.emit(graph)
    scores = concat([values[name] for name in names]) @ weights + bias
    if dataset.classes:
        if dataset.integer_labels:
            labels = graph.constant([int(label) for label in dataset.classes], np.int64)
        else:
            labels = graph.constant(dataset.classes, object)
        graph.output("prediction", labels.take(scores.argmax(1)))
        probabilities = (scores * 5).op("Softmax", axis=1)
        graph.output("probabilities", probabilities, ("N", len(dataset.classes)))
        facts = {
            "metric": "accuracy",
            "score": np.mean((x @ weights + bias).argmax(1) == dataset.y),
        }
    else:
        value, margin = scores.reshape(-1), np.quantile(errors, 0.9)
        graph.output("prediction", value)
        graph.output("lower", value - margin)
        graph.output("upper", value + margin)
        facts = {"metric": "mae", "score": errors.mean(), "coverage": 0.9}
    facts |= {"family": "elm", "score_interval": (0.9 * facts["score"], facts["score"])}
    metadata = ModelInfo.describe(dataset, **facts | info).to_json()
    return serialize(graph, {METADATA_KEY: metadata})


def load_dataset(source, options=None, notify=lambda _: None):
    table = read_typed(source, options or TableOptions(), notify)
    return make_dataset(table, name_of(source), notify)

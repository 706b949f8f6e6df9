"""Updatable models with a chosen recipe, and the refit that an update must equal."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from automl_elm.elm.job import Rows
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.online import fit_online
from automl_elm.encode.encoder import Encoder
from automl_elm.onnx import Graph, concat
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.metadata import METADATA_KEY, ModelInfo
from automl_elm.runtime.model import Model
from automl_elm.runtime.session import open_session
from automl_elm.table.options import TableOptions
from automl_elm.updating.model_file import UpdatableFile
from automl_elm.updating.state import UpdateState, attach_state
from tests.support import load_dataset

SMALL = Recipe.of({"L": 30, "C": 10.0})


def table(n, seed, n_classes=0):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, n)).round(4)
    colour = random.choice(["red", "green", "blue"], n)
    y = np.sin(2 * a) + a * b + (colour == "red") + random.normal(0, 0.1, n)
    labels = np.array(["low", "middle", "high"])[np.digitize(y, [0, 1][: max(1, n_classes - 1)])]
    return pd.DataFrame(
        {
            "a": np.where(random.random(n) < 0.05, np.nan, a),
            "online/hidden": b,  # the name that the graph would give its hidden columns
            "colour": colour,
            "w": random.uniform(5, 20, n).round(2),
            "y": labels if n_classes else (1000 + 50 * y).round(3),
        }
    )


def updated(content, frame, forget=0.0):
    model = Model(content)
    return UpdatableFile.open(content, "m").updated(model.labelled(frame), model.info, forget)


@dataclass
class Trained:
    """A float64 model whose outputs are the plain scores: no calibration."""

    frame: pd.DataFrame
    recipe: Recipe = SMALL
    weighted: bool = False
    exact: bool = True

    def __post_init__(self):
        roles = {"weight": "w"} if self.weighted else {"drop": ["w"]}
        self.dataset = dataset = load_dataset(self.frame, TableOptions(target="y", **roles))
        self.encoder = Encoder.fit(dataset)
        self.centre, self.scale = dataset.y.mean(), dataset.y.std()
        self.weight_scale = 1 / dataset.weights.mean() if self.weighted else 1.0
        network = fit_online(self.recipe, self.rows(dataset), exact=self.exact)
        self.layer = network.sums.layer
        graph = Graph()
        scores = network.emit(self._inputs(graph))
        if dataset.classes:
            scores = concat([-scores, scores]) if len(dataset.classes) == 2 else scores
            graph.output(
                "prediction", graph.constant(dataset.classes, object).take(scores.argmax(1))
            )
            graph.output("probabilities", scores.op("Softmax", axis=1), ("N", len(dataset.classes)))
        else:
            for name in ("prediction", "lower", "upper"):
                graph.output(name, scores.reshape(-1) * self.scale + self.centre)
        metric = "log_loss" if dataset.classes else "rmse"
        info = ModelInfo.describe(
            dataset,
            metric=metric,
            score=0.5,
            score_interval=(0.4, 0.6),
            update={"history": []},
            stores_rows=self.exact,
        )
        self.plain = serialize(graph, {METADATA_KEY: info.to_json()})
        state = UpdateState(network.sums, self.centre, self.scale, self.weight_scale)
        self.content = attach_state(self.plain, state)

    def _inputs(self, graph):
        blocks = self.encoder.emit(graph)
        return concat([blocks["z"], blocks["flags"]])

    def rows(self, labelled):
        graph = Graph()
        graph.output("prediction", self._inputs(graph), ("N", "d"))
        (x,) = open_session(serialize(graph)).run(None, labelled.feeds())
        weights = labelled.weights * self.weight_scale if self.weighted else np.ones(len(x))
        if self.dataset.classes:
            return Rows.of_classes(x, labelled.y, len(self.dataset.classes), weights)
        return Rows(x, (labelled.y[:, None] - self.centre) / self.scale, weights)

    def refit(self, frame, importance=1.0):
        """The output layer on all these rows, by least squares on the stacked system."""
        layer = self.layer
        rows = self.rows(Model(self.content).labelled(frame))
        root = np.sqrt(rows.weights * importance)[:, None]
        left = np.vstack([layer(rows.x) * root, np.eye(layer.width) / np.sqrt(self.recipe.C)])
        right = np.vstack([rows.targets * root, np.zeros((layer.width, rows.targets.shape[1]))])
        return layer, np.linalg.lstsq(left, right)[0]

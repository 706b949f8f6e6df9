"""A winner as the bytes of one ONNX file, checked against the fitted model on real rows."""

import platform
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import onnxruntime
import optuna
import scipy

from automl_elm import __version__
from automl_elm.elm.solvers.online import OnlineNetwork
from automl_elm.onnx import Graph, Value
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.metadata import METADATA_KEY, ModelInfo
from automl_elm.runtime.session import open_session
from automl_elm.search.ensemble.winner import COVERAGE, Winner
from automl_elm.search.footprint import Footprint
from automl_elm.search.objective import Context
from automl_elm.search.trial import Trial
from automl_elm.table.dataset import Dataset
from automl_elm.tuning.reading import Inputs
from automl_elm.tuning.settings import Settings
from automl_elm.updating.state import UpdateState, attach_state

TOLERANCE = 1e-4  # in probability, or in standard deviations of the target
_CHECKED_ROWS = 128
_SAFETY = 3  # rows that were not checked may differ more


def describe(
    inputs: Inputs, settings: Settings, level_counts: dict[str, dict[str, int]] | None
) -> ModelInfo:
    """What the metadata can say before there is a winner."""
    versions = {"python": platform.python_version(), "automl-elm": __version__}
    versions |= {each.__name__: each.__version__ for each in (np, scipy, optuna, onnxruntime)}
    provenance: dict[str, object] = {"model_name": inputs.name, "versions": versions}
    if inputs.large:  # in place of the sample's, whose weights say nothing of the table's
        provenance |= {"data_hash": inputs.data_hash, "n_rows": inputs.n_rows, "weights_hash": None}
    return ModelInfo.describe(
        inputs.dataset,
        level_counts,
        metric=inputs.metric.name,
        coverage=None if inputs.dataset.classes else COVERAGE,
        provenance=provenance,
        update={"history": []} if settings.updatable else None,
    )


@dataclass(frozen=True)
class Exporter:
    dataset: Dataset
    emit_blocks: Callable[[Graph], dict[str, Value]]  # the encoder's
    context: Context
    info: ModelInfo  # without the winner's part

    def measure(self, trial: Trial) -> Footprint:
        """The footprint that a trial's model would have as the winner."""
        winner = Winner.of({trial: 1.0}, self.context)
        return self.footprint(self.export(winner, replace(self.info, params=trial.params)))

    def export(self, winner: Winner, info: ModelInfo) -> bytes:
        """Each member computes in float32 if that is faithful, else in float64."""
        doubles: set[int] = set()
        while True:
            errors = self._member_errors(winner, doubles)
            unfaithful = {at for at, error in enumerate(errors) if not error <= TOLERANCE / _SAFETY}
            if unfaithful <= doubles:
                break
            doubles |= unfaithful
        if not max(errors) <= TOLERANCE:
            raise ArithmeticError(
                f"The ONNX graph differs from the fitted model by {max(errors):.2g}."
            )
        graph = self._graph(winner, doubles)
        return self._with_sums(serialize(graph, {METADATA_KEY: info.to_json()}), winner)

    def _member_errors(self, winner: Winner, doubles: Collection[int]) -> list[float]:
        """On rows that are encoded already: a session with 20,000 inputs takes long to open."""
        graph, problem, rows = Graph(), self.context.problem, self.context.plan.everything
        encoded = {name: block[rows[:_CHECKED_ROWS]] for name, block in problem.blocks.items()}
        blocks = {k: graph.input(k, np.float32, ("N", v.shape[1])) for k, v in encoded.items()}
        for member in winner.emit_members(problem, blocks, doubles):
            graph.output(graph.new_name(), member, ("N", graph.new_name()))
        got = open_session(serialize(graph)).run(None, encoded)
        wanted = winner.member_predictions(replace(problem, blocks=encoded))
        return [float(np.abs(a - b).max()) for a, b in zip(got, wanted, strict=True)]

    def _graph(self, winner: Winner, doubles: Collection[int]) -> Graph:
        graph, problem, dataset = Graph(), self.context.problem, self.dataset
        # Rounded as the training rows were, whichever precision follows.
        blocks = {name: block.cast(np.float32) for name, block in self.emit_blocks(graph).items()}
        members = winner.emit_members(problem, blocks, doubles)
        labels = (
            [int(label) for label in dataset.classes] if dataset.integer_labels else dataset.classes
        )
        winner.emit_outputs(
            problem,
            blocks,
            members,
            np.array(labels, np.int64 if dataset.integer_labels else object),
        )
        return graph

    def _with_sums(self, content: bytes, winner: Winner) -> bytes:
        network, dataset = winner.predictors[0], self.dataset
        if not isinstance(network, OnlineNetwork):
            return content
        state = UpdateState(network.sums)
        if not dataset.classes:
            units = self.context.problem.units
            state = replace(state, target_centre=units.centre, target_scale=units.spread)
        if dataset.weights is not None:
            state = replace(state, weight_scale=1 / dataset.weights.mean())
        return attach_state(content, state)

    def footprint(self, content: bytes) -> Footprint:
        """Latency is the median for one raw row in ONNX Runtime, on one thread."""
        session, seconds = open_session(content, threads=1), list[float]()
        rows = [self.dataset.feeds(slice(at, at + 1)) for at in range(min(20, self.dataset.n_rows))]
        while len(seconds) < 200 and (len(seconds) < 20 or sum(seconds) < 0.02):
            started = time.perf_counter()
            session.run(None, rows[len(seconds) % len(rows)])
            seconds.append(time.perf_counter() - started)
        return Footprint(len(content), float(np.median(seconds)))

"""An ONNX file that takes more rows: its own graph gives their hidden columns."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import numpy_helper

from automl_elm.elm.job import Rows
from automl_elm.elm.linalg.threads import every_core
from automl_elm.elm.solvers.online import tensor_name
from automl_elm.errors import InputError
from automl_elm.runtime.metadata import METADATA_KEY, ModelInfo
from automl_elm.runtime.session import open_session
from automl_elm.table.rows import LabelledRows
from automl_elm.updating.state import attach_state, detach_state


class OnlineFile:
    def __init__(self, content: bytes, origin: str) -> None:
        """Raises InputError, naming `origin`, if the file cannot be updated."""
        self._model = onnx.load_from_string(content)
        self.state = detach_state(self._model, origin)
        inputs = {entry.name for entry in self._model.graph.input}
        constants = {tensor.name: tensor for tensor in self._model.graph.initializer}
        self._hidden = tensor_name("hidden", inputs)
        names = [tensor_name(role, inputs) for role in ("weights", "intercept")]
        self._output_layer = [constants[name] for name in names if name in constants]
        sums = self.state.sums
        width, n_outputs = sums.gram.ht.shape
        shapes = [list(tensor.dims) for tensor in self._output_layer]
        if shapes != [[width - sums.bias, n_outputs], [n_outputs]]:
            raise InputError(
                f"The graph of {origin} does not match its sums. Use the file as it was written."
            )

    def add(self, rows: LabelledRows, n_classes: int, forget: float) -> None:
        """Fade the rows so far by the share `forget`, then add these."""
        state = self.state = replace(self.state, sums=self.state.sums.faded(1 - forget))
        places = np.arange(rows.n_rows)  # they stand in for the inputs, which the graph encodes
        weights = None if rows.weights is None else rows.weights * state.weight_scale
        if n_classes:
            new = Rows.of_classes(places, rows.y, n_classes, weights)
        else:
            new = Rows(
                places, (rows.y[:, None] - state.target_centre) / state.target_scale, weights
            )
        exposed = onnx.ModelProto(graph={"output": [{"name": self._hidden}]})
        session = open_session(self._model.SerializeToString() + exposed.SerializeToString(), 1)
        with every_core():
            state.sums.add(lambda at: session.run([self._hidden], rows.feeds(at))[0], new)

    def solved(self, info: ModelInfo) -> bytes:
        """The file with the weights that its sums now give, and with this metadata."""
        for tensor, values in zip(self._output_layer, self.state.sums.solve(), strict=True):
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
        for entry in self._model.metadata_props:
            if entry.key == METADATA_KEY:
                entry.value = info.to_json()
        return attach_state(self._model.SerializeToString(), self.state)

"""An ONNX file that takes more rows."""

from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import numpy_helper

from automl_elm.elm.job import Rows
from automl_elm.elm.linalg.threads import every_core
from automl_elm.errors import InputError
from automl_elm.runtime.metadata import METADATA_KEY, ModelInfo
from automl_elm.table.rows import LabelledRows
from automl_elm.updating.state import UpdateState, attach_state, detach_state, find_tensor, subgraph

_BATCH_ROWS = 30_000


@dataclass(frozen=True)
class UpdatableFile:
    model: onnx.ModelProto  # without the state
    state: UpdateState

    @classmethod
    def open(cls, content: bytes, origin: str) -> UpdatableFile:
        """Raises InputError, naming `origin`, if the file cannot be updated."""
        model = onnx.load_from_string(content)
        state = detach_state(model, origin)
        width, n_outputs = state.sums.gram.ht.shape
        shapes = [list(tensor.dims) for tensor in _output_layer(model)]
        if shapes != [[width - state.sums.layer.bias, n_outputs], [n_outputs]]:
            raise InputError(
                f"The graph of {origin} does not match its sums. Use the file as it was written."
            )
        return cls(model, state)

    @property
    def has_exact_sums(self) -> bool:
        return self.state.sums.synthetic is None

    def updated(self, rows: LabelledRows, info: ModelInfo, forget: float = 0.0) -> bytes:
        """The file with these rows and this metadata. Earlier rows lose the share `forget`."""
        sums = self.state.sums.faded(1 - forget)
        encoder = subgraph(self.model, None, "hidden" if self.has_exact_sums else "inputs")
        with every_core():
            for batch in np.array_split(np.arange(rows.n_rows), rows.n_rows // _BATCH_ROWS + 1):
                (x,) = encoder.run(None, rows.feeds(batch))
                sums = sums.updated(self._as_in_training(x, rows, batch, len(info.classes)))
        model, beta, bias = onnx.ModelProto(), sums.model().beta, sums.layer.bias
        model.CopyFrom(self.model)
        for tensor, values in zip(_output_layer(model), (beta[bias:], beta[0] * bias), strict=True):
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        onnx.helper.set_model_props(model, metadata | {METADATA_KEY: info.to_json()})
        return attach_state(model.SerializeToString(), replace(self.state, sums=sums))

    def _as_in_training(
        self, x: np.ndarray, rows: LabelledRows, batch: np.ndarray, n_classes: int
    ) -> Rows:
        state, y = self.state, rows.y[batch]
        weights = None if rows.weights is None else rows.weights[batch] * state.weight_scale
        if n_classes:
            return Rows.of_classes(x, y, n_classes, weights)
        return Rows(x, (y[:, None] - state.target_centre) / state.target_scale, weights)


def _output_layer(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    names = (find_tensor(model, role) for role in ("weights", "intercept"))
    return [constants[name] for name in names if name in constants]

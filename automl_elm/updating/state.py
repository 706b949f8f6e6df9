"""What `update` needs beyond the graph, kept inside the ONNX file as plain tensors.

They lie in the file's `training_info`, the standard's place for such state, which runtimes skip.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.utils import Extractor
from onnxruntime import InferenceSession
from scipy.linalg import block_diag

from automl_elm.elm.layers.maps import Layer
from automl_elm.elm.linalg.gram import Gram
from automl_elm.elm.solvers.online import Sums, tensor_name
from automl_elm.errors import InputError
from automl_elm.onnx import Value
from automl_elm.runtime.session import open_session

_FORMAT = "automl-elm update state 1"
_UNITS = ("target_centre", "target_scale", "weight_scale")


@dataclass(frozen=True)
class UpdateState:
    sums: Sums
    target_centre: float = 0.0  # for numbers, the fitted target is (y − centre) / scale
    target_scale: float = 1.0
    weight_scale: float = 1.0  # what the values of a weight column were multiplied by


def attach_state(content: bytes, state: UpdateState) -> bytes:
    """The ONNX file with the state in it. Its graph must come from an `OnlineNetwork`."""
    sums, gram = state.sums, state.sums.stored()
    arrays = {
        "hh": gram.hh[np.tri(len(gram.hh), dtype=bool)],
        "ht": gram.ht,
        "n_rows": gram.n_rows,
        "C": sums.C,
        "bias": sums.layer.bias,
        "whitening": sums.layer.whitening,
    } | {name: getattr(state, name) for name in _UNITS}
    addition = onnx.ModelProto()
    holder = addition.training_info.add().algorithm
    holder.name = _FORMAT
    for name, values in arrays.items():
        if values is not None:
            holder.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    return content + addition.SerializeToString()  # protocol buffers merge when joined


def detach_state(model: onnx.ModelProto, name: str) -> UpdateState:
    """Take the state out of the model, which messages call `name`."""
    if not model.training_info:
        raise InputError(
            f"{name} cannot be updated: it does not keep the sums of its training rows. "
            "Train one that does with `automl-elm tune DATA --updatable`."
        )
    holder = model.training_info.pop().algorithm
    if holder.name != _FORMAT:
        raise InputError(
            f"{name} keeps its sums in a form that this automl-elm does not know. "
            "Update it with the version that wrote it."
        )
    try:
        return _state_of(holder, model)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The sums in {name} are damaged. Fetch the file again, or tune a new model."
        ) from error


def _state_of(holder: onnx.GraphProto, model: onnx.ModelProto) -> UpdateState:
    tensors = holder.initializer
    if any(tensor.external_data for tensor in tensors):
        raise ValueError("the state names another file")
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}
    width = len(arrays["ht"])
    if arrays["hh"].shape != (width * (width + 1) // 2,) or not np.isfinite(arrays["hh"]).all():
        raise ValueError("the sums do not fit together")
    hh, lower = np.empty((width, width)), np.tri(width, dtype=bool)
    hh[lower] = hh.T[lower] = arrays["hh"]
    gram = Gram(hh, arrays["ht"].copy(), float(arrays["n_rows"]))
    bias, whitening = bool(arrays["bias"]), arrays.get("whitening")
    if whitening is not None:  # direct links pass through it unchanged
        whitening = block_diag(np.eye(width - bias - len(whitening)), whitening)
    is_synthetic = _node_of(model, "inputs") is not None
    nodes = StoredNodes(width - bias, subgraph(model, "inputs", "hidden") if is_synthetic else None)
    layer = Layer(nodes, bias, whitening=whitening)
    sums = Sums(layer, gram, float(arrays["C"]), gram if is_synthetic else None)
    return UpdateState(sums, *(float(arrays[name]) for name in _UNITS))


def find_tensor(model: onnx.ModelProto, role: str) -> str:
    return tensor_name(role, {entry.name for entry in model.graph.input})


def _node_of(model: onnx.ModelProto, role: str) -> onnx.NodeProto | None:
    name = find_tensor(model, role)
    return next((node for node in model.graph.node if name in node.output), None)


def subgraph(model: onnx.ModelProto, start: str | None, end: str) -> InferenceSession:
    """From the tensor with the role `start`, or from the raw columns, to the one with `end`."""
    declared, inputs = onnx.ModelProto(), [entry.name for entry in model.graph.input]
    declared.CopyFrom(model)
    declared.graph.value_info.add(name=find_tensor(model, end))
    if start and (cast := _node_of(model, start)):
        inputs, kind = list(cast.output), onnx.helper.get_node_attr_value(cast, "to")
        declared.graph.value_info.append(onnx.helper.make_tensor_value_info(inputs[0], kind, None))
    part = Extractor(declared).extract_model(inputs, [find_tensor(model, end)])
    return open_session(part.SerializeToString(), 1)


@dataclass(frozen=True)
class StoredNodes:
    """All of a layer's columns but the constant. Without a session, they are given as inputs."""

    width: int
    session: InferenceSession | None
    stores_rows = False

    def take(self, nodes: np.ndarray | slice) -> Self:
        return self

    def fill(self, x: np.ndarray, out: np.ndarray) -> None:
        if self.session is not None and len(x):
            (entry,) = self.session.get_inputs()
            dtype = np.float64 if entry.type == "tensor(double)" else np.float32
            (x,) = self.session.run(None, {entry.name: x.astype(dtype, copy=False)})
        out[:] = x.reshape(out.shape)

    def emit(self, x: Value) -> Value:
        raise NotImplementedError("the file has these nodes already")

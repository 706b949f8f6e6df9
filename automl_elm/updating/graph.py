"""The hidden layer of a stored model, computed by the file's own graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import onnx
from onnx.utils import Extractor
from onnxruntime import InferenceSession

from automl_elm.elm.solvers.online import tensor_name
from automl_elm.onnx import Value
from automl_elm.runtime.session import open_session


def find_tensor(model: onnx.ModelProto, role: str) -> str:
    return tensor_name(role, {entry.name for entry in model.graph.input})


def node_of(model: onnx.ModelProto, role: str) -> onnx.NodeProto | None:
    name = find_tensor(model, role)
    return next((node for node in model.graph.node if name in node.output), None)


def subgraph(model: onnx.ModelProto, start: str | None, end: str) -> InferenceSession:
    """From the tensor with the role `start`, or from the raw columns, to the one with `end`."""
    declared, inputs = onnx.ModelProto(), [entry.name for entry in model.graph.input]
    declared.CopyFrom(model)
    declared.graph.value_info.add(name=find_tensor(model, end))
    if start and (cast := node_of(model, start)):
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

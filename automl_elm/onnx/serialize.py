"""A recorded graph as the bytes of an ONNX file."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TypeProto, helper, numpy_helper

from automl_elm import __version__
from automl_elm.onnx.builder import Graph, Node, Shape

# The oldest versions with the string operators that we need. ONNX Runtime 1.17 reads them.
IR_VERSION = 9
OPSETS: dict[str, int] = {"": 20, "ai.onnx.ml": 2}


def serialize(graph: Graph, metadata: Mapping[str, str] | None = None) -> bytes:
    nodes, constants = graph.needed()
    weights = [numpy_helper.from_array(values, name) for name, values in constants.items()]
    model = helper.make_model(
        helper.make_graph(list(map(_node, nodes)), "automl-elm", [], [], weights),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        producer_name="automl-elm",
        producer_version=__version__,
    )
    for declared, tensors in (model.graph.input, graph.inputs), (model.graph.output, graph.outputs):
        for name, (dtype, shape) in tensors.items():
            declared.add(name=name, type=_tensor_type(dtype, tuple(shape)))
    helper.set_model_props(model, dict(metadata or {}))
    return model.SerializeToString()


def _node(node: Node) -> NodeProto:
    # ONNX Runtime 1.18 to 1.21 names the nodes that it fuses after their parts, and refuses two
    # alike. The first output's name is unique.
    name, attributes = node.outputs[0], attributes_of(node)
    return helper.make_node(
        node.op_type, node.inputs, node.outputs, name, domain=node.domain, **attributes
    )


def attributes_of(node: Node) -> dict[str, Any]:
    """The node's attributes as ONNX wants them: a dtype becomes its number."""
    return {
        name: helper.np_dtype_to_tensor_dtype(value) if isinstance(value, np.dtype) else value
        for name, value in node.attributes.items()
    }


@functools.lru_cache  # thousands of columns share two
def _tensor_type(dtype: np.dtype, shape: Shape) -> TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), shape)

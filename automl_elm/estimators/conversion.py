"""Lets `skl2onnx.to_onnx` convert an estimator, by replaying the graph that it records."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from automl_elm.errors import InputError
from automl_elm.onnx import Graph, Value
from automl_elm.onnx.builder import Node


class Convertible:
    """The three hooks that skl2onnx looks for. Outputs are plain tensors, never a ZipMap."""

    _oldest_opset = 11

    def _emit(self, inputs: list[Value]) -> tuple[Value, Value]:
        """(N, K) probabilities or numbers and, read for classes only, (N,) class positions."""
        raise NotImplementedError

    def onnx_parser(self) -> None:
        """Only registers the class, without which the usual `zipmap: False` is refused."""
        from skl2onnx import update_registered_converter

        kind, options = type(self), {"zipmap": [False], "nocl": [True, False]}
        alias = f"AutoMLELM{kind.__name__}"
        update_registered_converter(kind, alias, _shapes, _convert, parser=_parse, options=options)

    def onnx_shape_calculator(self) -> Callable[[Any], None]:
        return _shapes

    def onnx_converter(self) -> Callable[[Any, Any, Any], None]:
        return _convert


def splice(content: bytes, feeds: Mapping[str, Value]) -> dict[str, Value]:
    """Records an ONNX file's graph after the values that feed its inputs. Gives its outputs."""
    from onnx import helper, load_from_string, numpy_helper

    graph, body = next(iter(feeds.values())).graph, load_from_string(content).graph
    names = {"": ""} | {name: value.name for name, value in feeds.items()}
    for tensor in body.initializer:
        values = numpy_helper.to_array(tensor)
        names[tensor.name] = graph.constant(values, values.dtype).name
    for node in body.node:
        names |= {name: graph.new_name() for name in node.output}
        inputs, outputs = (tuple(names[n] for n in side) for side in (node.input, node.output))
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        graph.nodes.append(Node(node.op_type, inputs, outputs, node.domain, attributes))
    dtype_of = helper.tensor_dtype_to_np_dtype
    return {
        each.name: Value(graph, names[each.name], dtype_of(each.type.tensor_type.elem_type))
        for each in body.output
    }


def _parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> list[Any]:
    from skl2onnx import get_model_alias

    operator = scope.declare_local_operator(get_model_alias(type(model)), model)
    operator.inputs = inputs
    for name in ["label", "probabilities"] if hasattr(model, "classes_") else ["variable"]:
        operator.outputs.append(scope.declare_local_variable(name, missing_type=True))
    return operator.outputs


def _labels(classes: np.ndarray) -> np.ndarray:
    """As in skl2onnx's own converters, labels are int64 or strings."""
    return classes.astype(np.int64) if classes.dtype.kind in "biuf" else classes.astype(str)


def _is_double(operator: Any) -> bool:
    from skl2onnx.common.data_types import DoubleTensorType

    return all(isinstance(each.type, DoubleTensorType) for each in operator.inputs)


def _shapes(operator: Any) -> None:
    from skl2onnx.common import data_types
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model := operator.raw_operator)
    floats = data_types.DoubleTensorType if _is_double(operator) else data_types.FloatTensorType
    n_rows = operator.inputs[0].get_first_dimension()
    if not hasattr(model, "classes_"):
        operator.outputs[0].type = floats([n_rows, model.n_outputs_])
        return
    is_text = _labels(model.classes_).dtype.kind == "U"
    label = data_types.StringTensorType if is_text else data_types.Int64TensorType
    operator.outputs[0].type = label([n_rows])
    operator.outputs[1].type = floats([n_rows, len(model.classes_)])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    from skl2onnx.common.data_types import StringTensorType, guess_numpy_type

    model, opset = operator.raw_operator, container.target_opset
    if opset < model._oldest_opset:
        raise InputError(f"target_opset is {opset}. Give {model._oldest_opset} or more.")
    graph = Graph(prefix=f"{scope.get_unique_variable_name('elm')}_")
    inputs = []
    for each in operator.inputs:
        dtype = object if isinstance(each.type, StringTensorType) else guess_numpy_type(each.type)
        inputs.append(graph.input(each.full_name, dtype, each.type.shape))
    outputs, positions = model._emit(inputs)
    wanted = np.float64 if _is_double(operator) else np.float32
    graph.output(operator.outputs[-1].full_name, outputs.cast(wanted))
    if hasattr(model, "classes_"):
        labels = _labels(model.classes_)
        table = graph.constant(labels, object if labels.dtype.kind == "U" else np.int64)
        graph.output(operator.outputs[0].full_name, table.take(positions))
    nodes, constants = graph.needed()
    _replay(nodes if opset >= 13 else _axes_as_attributes(nodes, constants), constants, container)


def _axes_as_attributes(nodes: list[Node], constants: dict[str, np.ndarray]) -> list[Node]:
    """Before opset 13, ReduceSum has its axes as an attribute. They leave `constants`."""
    return [
        Node(n.op_type, n.inputs[:1], n.outputs, "", {**n.attributes, "axes": axes.tolist()})
        if n.op_type == "ReduceSum" and (axes := constants.pop(n.inputs[1])).size
        else n
        for n in nodes
    ]


def _replay(nodes: Iterable[Node], constants: dict[str, np.ndarray], container: Any) -> None:
    from onnx import TensorProto, numpy_helper

    from automl_elm.onnx.serialize import OPSETS, attributes_of

    for name, values in constants.items():
        if values.dtype == object:  # the container would drop the content of a string tensor
            words = [word.encode() for word in values.flat]
            container.add_initializer(name, TensorProto.STRING, values.shape, words)
        else:
            tensor = numpy_helper.from_array(values)
            container.add_initializer(name, tensor.data_type, values.shape, tensor)
    for node in nodes:
        container.add_node(
            node.op_type,
            list(node.inputs),
            list(node.outputs),
            op_domain=node.domain,
            op_version=OPSETS[node.domain] if node.domain else container.target_opset,
            name=f"{node.outputs[0]}_node",
            **attributes_of(node),
        )

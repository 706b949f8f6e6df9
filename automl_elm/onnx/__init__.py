"""A small ONNX builder. Building needs numpy alone; `graph.serialize` imports onnx."""

from automl_elm.onnx.builder import Graph, Value, concat

__all__ = ["Graph", "Value", "concat"]

"""Typed columns to matrices. The transforms exist only as ONNX, in training too."""

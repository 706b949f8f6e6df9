"""The one place that starts ONNX Runtime."""

import onnxruntime


def open_session(content: bytes, threads: int = 0) -> onnxruntime.InferenceSession:
    """`threads` of 0 means one for each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised; they need not be printed too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

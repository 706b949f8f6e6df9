"""Ways to read rows out of an updatable file. They use the file alone, and no code of ours."""

import numpy as np
import onnx
import onnxruntime


def state_of(content):
    """HᵀH, HᵀT and the penalty."""
    tensors = onnx.load_from_string(content).training_info[0].algorithm.initializer
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    hh = np.zeros((len(arrays["ht"]),) * 2)
    hh[np.tril_indices(len(hh))] = arrays["hh"]
    return hh + np.tril(hh, -1).T, arrays["ht"], 1 / arrays["C"]


def hidden_columns(content, feeds):
    """The constant, the direct links and the nodes."""
    model = onnx.load_from_string(content)
    names = [name for node in model.graph.node for name in node.output]
    (name,) = [name for name in names if name.startswith("online/hidden")]
    model.graph.output.add(name=name)
    (h,) = onnxruntime.InferenceSession(model.SerializeToString()).run([name], feeds)
    return np.c_[np.ones(len(h)), h]


def lone_row(hh, ht, linear):
    """Row 0 and its target, by the linear function of `linear` that is 1 there and 0 elsewhere.

    That function is a flag, or one less all flags, which the file's encoder shows to anyone.
    """
    picker = np.linalg.lstsq(linear, np.eye(len(linear))[0], rcond=1e-6)[0]
    return picker @ hh[: len(picker)], picker @ ht[: len(picker)]


def only_row_of_class(hh, ht, label):
    """Targets are ±1, so the class's column of HᵀT is twice its rows less all rows."""
    return (ht[:, label] + hh[0]) / 2


def distances_from_span(hh, h):
    """0 for the rows that were summed, if there were fewer of them than columns."""
    values, vectors = np.linalg.eigh(hh)
    outside = vectors[:, values < 1e-7 * values[-1]]
    return np.linalg.norm(h @ outside, axis=1) / np.linalg.norm(h, axis=1)


def targets_of(ht, h):
    """Of rows whose inputs are known, if they are fewer than the columns."""
    return np.linalg.lstsq(h.T, ht)[0]

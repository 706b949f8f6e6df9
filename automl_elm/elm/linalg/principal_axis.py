"""The direction in which rows vary most."""

import numpy as np


def principal_axis(x: np.ndarray, n_rounds: int) -> np.ndarray:
    """(..., d, 1) for (..., n, d) rows, by power iteration, which needs no d by d matrix."""
    centred = x - x.mean(axis=-2, keepdims=True)
    # Unequal signs, since the one-hot columns of a category add up to a constant.
    signs = np.cos(np.arange(x.shape[-1], dtype=x.dtype))
    axis: np.ndarray = (np.abs(centred).mean(axis=-2) * signs)[..., None]
    for _ in range(n_rounds):
        axis = centred.mT @ (centred @ axis) / x.shape[-2]
        axis /= np.linalg.norm(axis, axis=-2, keepdims=True) + 1e-30
    return axis

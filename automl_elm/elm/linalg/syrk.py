"""Adds hᵀh to a matrix in place, while other threads run.

numpy's product cannot add to a matrix, and scipy's wrapper of this routine holds the interpreter
lock. So it is called at the address that `scipy.linalg.cython_blas` publishes, as Numba does.
"""

from collections.abc import Callable
from ctypes import CFUNCTYPE, PYFUNCTYPE, byref, c_char_p, c_int, c_void_p, py_object, pythonapi
from functools import cache

import numpy as np
from scipy.linalg import cython_blas

from automl_elm.elm.job import blocks


@cache
def _routine(dtype: np.dtype) -> Callable[..., None]:
    capsule = cython_blas.__pyx_capi__[{"float32": "ssyrk", "float64": "dsyrk"}[dtype.name]]
    name = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))(capsule)
    address_of = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
    return CFUNCTYPE(None, *[c_void_p] * 10)(address_of(capsule, name))


def add_upper_product(total: np.ndarray, h: np.ndarray) -> None:
    """Only the upper triangle of `total` changes. It must be C-ordered, and of h's dtype."""
    assert total.flags.carray and total.dtype == h.dtype and total.shape == (h.shape[1],) * 2
    if not h.size:
        return
    h = h if h.flags.forc and h.flags.aligned else h.copy(order="K")
    n_rows, width = (byref(c_int(size)) for size in h.shape)
    layout, stride = (b"T", n_rows) if h.flags.f_contiguous else (b"N", width)
    one = np.ones(1, h.dtype)
    factor, left, out = (array.ctypes.data for array in (one, h, total))
    _routine(h.dtype)(b"L", layout, width, n_rows, factor, left, stride, factor, out, width)


def mirror_upper(matrix: np.ndarray) -> None:
    """Fills a lower triangle that is 0, in strips that stay in the cache."""
    for strip in blocks(len(matrix), 64):
        matrix[strip.stop :, strip] = matrix[strip, strip.stop :].T
        matrix[strip, strip] += np.triu(matrix[strip, strip], 1).T

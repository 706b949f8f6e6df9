"""Cholesky factors, called straight in LAPACK to spare copies and checks. All are lower."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from automl_elm.elm.linalg.threads import blas_threads

_ROUNDING = 16 * np.finfo(np.float64).eps


def cholesky(matrix: np.ndarray, ridge: float | np.ndarray = 0.0, keep: bool = True) -> np.ndarray:
    """The factor of `matrix + ridge·I`. Reads the upper triangle of a C-ordered matrix."""
    work = (matrix.copy() if keep else matrix).T
    if work.dtype == np.float64 and np.all(ridge >= 0):
        # Beside sums of huge weights a penalty drowns in rounding, which can go below 0.
        ridge = np.maximum(ridge, len(work) * _ROUNDING * work.diagonal())
    work[np.diag_indices(len(work))] += ridge
    with blas_threads(len(work)):
        factor, failed_at = get_lapack_funcs("potrf", [work])(work, lower=1, overwrite_a=1)
    if failed_at:
        raise np.linalg.LinAlgError("the system is singular; lower C")
    return factor


def solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    return get_lapack_funcs("potrs", [factor])(factor, right, lower=1)[0]


def solve_triangle(factor: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    return get_lapack_funcs("trtrs", [factor])(factor, right, lower=1, trans=int(transposed))[0]


def invert_triangle(factor: np.ndarray) -> np.ndarray:
    """Overwrites the factor. With V its inverse, the factored matrix has the inverse VᵀV."""
    return get_lapack_funcs("trtri", [factor])(factor, lower=1, overwrite_c=1)[0]

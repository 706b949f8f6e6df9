import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from automl_elm.elm import methods
from automl_elm.elm.layers.kernels import POWERS
from automl_elm.elm.solvers.kernel_ridge import kernel_fold_paths, kernel_leave_one_out
from tests.elm.problems import job_of, numbers

ROWS = numbers(n_outputs=2, weighted=True)


def kernel_ridge(train, x, cost, kernel="gaussian", constant=1):
    unit = np.sqrt(2 * ROWS.x.var(axis=0).sum())
    among, across = (np.exp(-((cdist(a, train.x) / unit) ** POWERS[kernel])) for a in (train.x, x))
    peer = KernelRidge(1 / cost, kernel="precomputed")
    return peer.fit(among + constant, train.targets, train.weights).predict(across + constant)


def without(fold):
    return ROWS.take(np.setdiff1d(np.arange(len(ROWS)), fold))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("kernel", POWERS)
def test_kernel_elm_is_kernel_ridge(kernel, bias):
    job = job_of(ROWS, {"C": [0.5, 200.0]}, solver="kernel", activation=kernel, bias=bias)
    for step in methods.path(job):
        wanted = kernel_ridge(ROWS, job.held_out, step.point["C"], kernel, bias)
        assert_allclose(step.scores, wanted, atol=1e-7)
        assert_allclose(step.build().scores(job.held_out), wanted, atol=1e-7)


@pytest.mark.parametrize(("kind", "is_equal"), [("nystrom", True), ("reduced", False)])
def test_on_every_row_nystrom_is_kernel_ridge_and_the_reduced_form_is_not(kind, is_equal):
    job = job_of(ROWS, map=kind, activation="gaussian", L=len(ROWS), C=5.0, bias=False)
    (step,) = methods.path(job)
    wanted = kernel_ridge(ROWS, job.held_out, 5, constant=0)
    assert np.allclose(step.scores, wanted, atol=1e-6) == is_equal


def test_folds_from_one_inverse_equal_fits_without_them():
    folds = [np.arange(0, 80, 3), np.arange(1, 50, 3)]
    job = job_of(ROWS, {"C": [0.5, 200.0]}, solver="kernel", activation="gaussian")
    for fold, path in zip(folds, kernel_fold_paths(job, folds), strict=True):
        for step in path:
            wanted = kernel_ridge(without(fold), ROWS.x[fold], step.point["C"])
            assert_allclose(step.scores, wanted, atol=1e-7)
            assert_allclose(step.build().scores(ROWS.x[fold]), wanted, atol=1e-7)


def test_leave_one_out_equals_a_refit_for_each_row():
    job = job_of(ROWS, solver="kernel", activation="gaussian", C=20.0)
    wanted = [kernel_ridge(without(at), ROWS.x[[at]], 20)[0] for at in range(70, 80)]
    assert_allclose(kernel_leave_one_out(job, np.ones(10))[1], wanted, atol=1e-7)


@pytest.mark.parametrize("cost", [1.0, 1e3, 1e6])
@pytest.mark.parametrize("kernel", ["gaussian", "laplace"])
def test_float32_rows_keep_their_accuracy_at_any_cost(kernel, cost):
    fields = {"solver": "kernel", "activation": kernel, "C": cost, "L": 400}
    jobs = (job_of(numbers(400, dtype=dtype), **fields) for dtype in (np.float32, np.float64))
    single, double = (next(methods.path(job)).scores for job in jobs)
    assert_allclose(single, double, atol=0.01)

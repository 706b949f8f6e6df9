import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from automl_elm.elm.linalg.gram import accumulate, gram_of
from automl_elm.elm.linalg.threads import every_core, shares
from tests.elm.problems import numbers


@pytest.mark.parametrize(("n", "d"), [(0, 3), (30_000, 5), (1100, 410)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-13)])
@pytest.mark.parametrize("threads", [1, 2])
def test_sums_equal_the_plain_products_and_repeat_exactly(n, d, dtype, tolerance, threads):
    rows = numbers(n, 2, d, weighted=True, dtype=dtype)
    with threadpool_limits(threads), every_core():
        gram, again = (gram_of(rows.x, rows.targets, rows.weights) for _ in range(2))
    weighted = rows.x.T * rows.weights
    assert_allclose(gram.hh, weighted @ rows.x, atol=2 * tolerance * n)
    assert_allclose(gram.ht, weighted @ rows.targets, atol=2 * tolerance * n)
    assert_array_equal(gram.hh, again.hh)
    assert gram.n_rows == n


def test_sums_can_be_added_and_taken_away():
    rows = numbers(weighted=True)
    first, second = rows.take(slice(30)), rows.take(slice(30, None))
    whole, a, b = (accumulate(np.tanh, part) for part in (rows, first, second))
    for got, wanted in [(a + b, whole), (whole - a, b)]:
        assert_allclose(np.c_[got.hh, got.ht], np.c_[wanted.hh, wanted.ht])
        assert got.n_rows == wanted.n_rows


def test_a_deadline_ends_every_thread_and_gives_blas_its_threads_back():
    calls = iter(range(100))

    def check():
        if next(calls) >= 3:
            raise TimeoutError

    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(TimeoutError), every_core():
            accumulate(np.tanh, numbers(60_000), check)
        assert threadpool_info() == before


@pytest.mark.parametrize("n", [0, 1, 19, 20, 101])
def test_shares_cover_the_rows_once(n):
    with threadpool_limits(2), every_core():
        parts = [range(n)[part] for part in shares(n, least=5, most=10)]
    assert [at for part in parts for at in part] == list(range(n))
    assert max(map(len, parts)) <= 10


def test_threads_keep_to_the_cores_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr("automl_elm.elm.linalg.threads.available_cores", lambda: 1)
    with threadpool_limits(2), every_core():
        assert len(shares(1000, least=5)) == 1

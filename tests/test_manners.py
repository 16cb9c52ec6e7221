"""A test leaves the caller's process as it found it, and its random numbers are its own."""

import operator
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import manifoldstein as ms
from manifoldstein import threads
from tests.cases import assert_level

SPHERE, KERNEL = ms.VonMisesFisher([0, 0, 1], 5), ms.GaussianKernel(1)
X = SPHERE.sample(70_000, rng=0)


@pytest.fixture(autouse=True)
def two_blas_threads():
    with threadpool_limits(2):
        yield


def test_a_user_s_code_runs_in_the_calling_thread_and_warnings_stay_on():
    callers, filters = set(), list(warnings.filters)

    def log_density(x):
        callers.add(threading.current_thread())
        return 5 * x[:, 2]

    class Noting(ms.IMQKernel):
        def profile(self, distance, order):
            callers.add(threading.current_thread())
            return super().profile(distance, order)

    ms.ksd_test(X, ms.Model(ms.Sphere(2), log_density), kernel=KERNEL, rng=0)
    ms.ksd_test(X, SPHERE, kernel=Noting(1), rng=0)
    assert callers == {threading.current_thread()} and warnings.filters == filters


def test_our_own_code_runs_on_several_threads_even_where_no_blas_is_seen(monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: threads.ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(threads.os, "cpu_count", lambda: 2)
    with threads.tiled_work:
        used = set(threads.map_in_order(operator.call, [threading.get_ident] * 4))
    assert threading.get_ident() not in used and not threads.holds_users_code([SPHERE, KERNEL])


def test_tests_from_a_thread_pool_leave_blas_its_threads():
    before = [library["num_threads"] for library in threadpool_info()]
    sizes = [3000, 40_000, 300, 20_000] * 2
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: ms.ksd_test(X[:n], SPHERE, kernel=KERNEL, rng=0).pvalue, sizes))
        assert [library["num_threads"] for library in threadpool_info()] == before
    assert results[:4] == results[4:]


def test_one_seed_can_draw_a_sample_and_test_it():
    model = ms.Uniform(ms.Sphere(63))
    assert_level(np.array([ms.ksd_test(model.sample(100, rng=s), model, rng=s).pvalue for s in range(16)]))


def test_one_seed_can_draw_a_parameter_and_a_sample():
    mu = np.random.default_rng(0).normal(size=5)
    x = ms.VonMisesFisher(mu / np.linalg.norm(mu), 10).sample(100, rng=0)
    assert np.linalg.norm(x, axis=1) == pytest.approx(1)


def test_a_small_dask_array_keeps_its_mask():
    x = da.ma.masked_equal(da.from_array(np.r_[np.linspace(-1, 1, 30), -99.0]), -99)
    with pytest.raises(ValueError, match="row 30"):
        ms.ksd_test(x, ms.Normal)

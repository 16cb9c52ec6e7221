"""Samples that are read in pieces: large arrays, memory maps and Dask arrays."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from dask.distributed import Client
from numpy.testing import assert_allclose

import manifoldstein as ms
from manifoldstein.data import sample
from scripts import problems
from tests.cases import assert_level, pvalues

CIRCLE, SPHERE = problems.FROM_NORMAL["circle"][0], problems.FROM_NORMAL["S²"][0]
X, Y = SPHERE.sample(45_000, rng=0), SPHERE.sample(35_000, rng=1)
KERNEL = ms.GaussianKernel(1)
TESTS = {
    "ksd": lambda x, y: ms.ksd_test(x, ms.VonMisesFisher, rng=0),
    "order 0": lambda x, y: ms.ksd_test(x, SPHERE, operator=0, kernel=KERNEL, rng=0),
    "fssd": lambda x, y: ms.fssd_test(x, ms.VonMisesFisher, rng=0),
    "me": lambda x, y: ms.me_test(x, y, manifold=ms.Sphere(2), rng=0),
    "scf": lambda x, y: ms.scf_test(x, SPHERE, rng=0),
}


@pytest.fixture
def small_pieces(monkeypatch):
    """So that a few thousand rows take the route of a few million."""
    monkeypatch.setattr(sample, "MOST_HELD", 1200)
    monkeypatch.setattr(sample, "_piece_length", lambda manifold: 256)


@pytest.mark.parametrize("name", TESTS)
def test_memory_maps_and_dask_arrays_give_the_array_s_result(name, tmp_path):
    np.save(tmp_path / "x.npy", X)
    expected = TESTS[name](X, Y)
    for x, y in (
        (np.load(tmp_path / "x.npy", mmap_mode="r"), Y),
        (da.from_array(X, (7777, 2)), da.from_array(Y, (20_000, 3))),
    ):
        result = pickle.loads(pickle.dumps(TESTS[name](x, y)))
        assert_allclose([result.statistic, result.pvalue], [expected.statistic, expected.pvalue], rtol=1e-9)


def test_a_cluster_gives_the_same_result_over_many_tasks(small_pieces):
    expected = ms.ksd_test(X[:9000], ms.VonMisesFisher, rng=0)
    with Client(processes=False, dashboard_address=None, threads_per_worker=1, n_workers=2) as client:
        result = ms.ksd_test(da.from_array(X[:9000], (1000, 3)), ms.VonMisesFisher, rng=0)
        assert client.cluster.scheduler.n_tasks > 9
    assert_allclose([result.statistic, result.pvalue], [expected.statistic, expected.pvalue], rtol=1e-9)


@pytest.mark.parametrize("order", [1, 2])
def test_the_statistic_from_pieces_is_the_mean_of_the_matrix(small_pieces, order):
    x = X[:3000]
    expected = ms.stein_kernel(x, x, SPHERE, operator=order, kernel=KERNEL).mean()
    assert ms.ksd(x, SPHERE, operator=order, kernel=KERNEL) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    "family",
    [
        ms.Kent,
        ms.Mixture.of(ms.VonMisesFisher, 1),
        ms.ExponentialFamily(ms.Sphere(2), lambda x: x),
        ms.Family(ms.Sphere(2), lambda x, theta: x @ theta, [0, 0, 1]),
    ],
)
def test_fits_from_pieces_use_every_row(family, request):
    x = X[:3000].round(4)
    expected = family.fit(x).log_density(x[:50])
    request.getfixturevalue("small_pieces")
    assert_allclose(np.diff(family.fit(x).log_density(x[:50])), np.diff(expected), atol=1e-4)


@pytest.mark.parametrize("kind", ["sorted", "series", "groups"])
@pytest.mark.parametrize("test", [ms.ksd_test, ms.fssd_test])
def test_the_level_holds_in_pieces(small_pieces, kind, test):
    options = {"kernel": KERNEL} | ({"locations": [0.0, 1.5]} if test is ms.fssd_test else {})

    def run(rng):
        x, groups = np.sort(CIRCLE.sample(1500, rng)), None
        if kind != "sorted":
            x, groups = problems.replicates("circle", 300, 5, rng)
        return test(x, ms.VonMises, groups=groups if kind == "groups" else None, rng=rng, **options)

    assert_level(pvalues(run, 40))


def test_a_split_in_pieces_finds_a_bump_and_maps_it(small_pieces):
    model, bump = problems.bumps()["S²"]
    x = ms.Mixture([model, bump], [0.92, 0.08]).sample(5000, rng=2)
    for groups in (None, np.arange(5000) // 3):
        result = ms.fssd_test(x, ms.VonMisesFisher, groups=groups, rng=2)
        assert result.pvalue < 0.01
        assert result.locations[0] @ bump.mu > 0.98
        (panel,) = result.maps.misfit
        assert panel.values.max() > panel.threshold


def test_a_product_is_a_tuple_of_dask_arrays():
    x, family = (CIRCLE.sample(31_000, rng=3), X[:31_000]), ms.Independent.of(ms.VonMises, ms.VonMisesFisher)
    assert family.fit((da.from_array(x[0], 999), x[1])).parameters == family.fit(x).parameters


def test_errors_name_the_row_of_the_whole_sample():
    x = X.copy()
    x[33_333] *= 1.1
    with pytest.raises(ValueError, match="Row 33333 has length"):
        ms.ksd_test(da.from_array(x, (5000, 3)), SPHERE)
    model = ms.Model(ms.Sphere(2), score=lambda x: np.where(x == X[20_000], np.nan, 1.0))
    with pytest.raises(ValueError, match="row 20000"):
        ms.ksd_test(X, model)


def test_memory_does_not_grow_with_the_rows():
    peaks = []
    for x in (SPHERE.sample(n, rng=4) for n in (100_000, 500_000)):
        tracemalloc.start()
        ms.ksd_test(x, ms.VonMisesFisher, kernel=ms.GaussianKernel(3), rng=4)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 400_000 * 8  # less than one number a row


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (lambda: ms.stein_kernel(X, X, SPHERE, kernel=KERNEL), "ksd gives its mean"),
        (lambda: ms.ksd_test(da.ones((10**9, 3)), SPHERE), "at most 999,999,999 rows"),
        (lambda: ms.ksd_test(da.from_array(X)[da.from_array(X)[:, 0] > 0], SPHERE), "compute_chunk_sizes"),
        (
            lambda: ms.ksd(np.eye(3, 10**5), ms.Model(ms.Euclidean(10**5), lambda x: -x.view().var(axis=1))),
            "autograd.numpy",
        ),
        (lambda: ms.ksd_test(np.eye(200), ms.Watson), "at most 100 columns"),
        (lambda: ms.ksd_test(np.random.default_rng(5).normal(size=(200, 90)), ms.Normal), "Hold some fixed"),
    ],
)
def test_requests_past_a_limit_are_refused_with_a_way_out(request_, cause):
    with pytest.raises(ValueError, match=cause):
        request_()

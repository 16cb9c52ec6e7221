"""A fit with whole-number weights is the fit to the rows written out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import manifoldstein as ms
from manifoldstein.models.family import as_family
from scripts.problems import NORTH
from scripts.studies.families import TURN, cases

CAP = ms.Region.cap(NORTH, 1.2)
CASES = cases() | {
    "vMF by minimum KSD": (
        ms.VonMisesFisher(NORTH, 2),
        ms.MinimumKSD(ms.VonMisesFisher, ms.GaussianKernel(1)),
    ),
    "SymmetricFisher": (ms.SymmetricFisher(TURN, 8, "O"), ms.SymmetricFisher.family(symmetry="O")),
    "FibreTexture": (
        ms.FibreTexture([1, 1, 1], NORTH, 20, "O"),
        ms.FibreTexture.family(symmetry="O", crystal_axis=[1, 1, 1]),
    ),
    "SciPy's gamma": (as_family(stats.gamma).member(a=2, scale=3), stats.gamma),
    "mixture of two: WrappedCauchy": (
        ms.Mixture([ms.WrappedCauchy(0, 0.7), ms.WrappedCauchy(2, 0.8)]),
        ms.Mixture.of(ms.WrappedCauchy, 2),
    ),
    "truncated": (ms.truncate(ms.VonMisesFisher(NORTH, 3), CAP), ms.truncate(ms.VonMisesFisher, CAP)),
    "ExponentialFamily": (ms.VonMisesFisher(NORTH, 3), ms.ExponentialFamily(ms.Sphere(2), np.asarray)),
    "ExponentialFamily, S⁴": (
        ms.VonMisesFisher(np.eye(5)[0], 3),
        ms.ExponentialFamily(ms.Sphere(4), np.asarray),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_whole_number_weights_give_the_fit_to_the_rows_written_out(name):
    model, family = CASES[name]
    family, manifold = as_family(family), model.manifold
    points = manifold.pack(model.sample(150, rng=1))
    first = manifold.embed(points)[:, 0]
    counts = np.random.default_rng(2).integers(3, size=150) + 2 * (first > np.median(first))
    weighted = family.fit(manifold.unpack(points), weights=counts)
    written_out = family.fit(manifold.unpack(np.repeat(points, counts, axis=0)))
    plain = family.fit(manifold.unpack(points))
    expected = written_out.log_density_at(points)
    assert_allclose(np.diff(weighted.log_density_at(points)), np.diff(expected), atol=0.01)
    assert np.abs(np.diff(plain.log_density_at(points) - expected)).max() > 0.05


@pytest.mark.parametrize("kind", [ms.VonMisesFisher, ms.Kent])
@pytest.mark.parametrize("keyword", ["weights", "counts"])
def test_a_class_s_fit_takes_weights_or_counts_for_rows_in_pieces(kind, keyword):
    x = ms.Kent(NORTH, 8, 2, [1, 0, 0]).sample(31_000, rng=3)
    counts = 1 + (x[:, 0] > 0)
    found, expected = kind.fit(x, **{keyword: counts}), kind.fit(np.repeat(x, counts, axis=0))
    assert_allclose(found.log_density(x[:50]), expected.log_density(x[:50]), atol=1e-4)

"""Samplers and constants at the edges of their ranges, and arrays that are the wrong way round."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad
from scipy.special import betaln

import manifoldstein as ms
from manifoldstein.arrays import normalize
from manifoldstein.models.angles import draw_von_mises
from manifoldstein.models.built_in import BuiltIn
from tests.cases import rotation, standard_errors

KINDS = [kind for kind in vars(ms).values() if isinstance(kind, type) and issubclass(kind, BuiltIn)]


@pytest.mark.parametrize("kappa", [1e-9, 0.3, 2, 40, 1e7])
def test_von_mises_draws_have_scipy_s_distribution(kappa):
    rng = np.random.default_rng(0)
    for parameter in (kappa, np.full(50_000, kappa)):
        angles = draw_von_mises(np.pi, parameter, 50_000, rng)
        assert np.abs(angles).max() <= np.pi
        assert stats.kstest(angles % (2 * np.pi) - np.pi, stats.vonmises(kappa).cdf).pvalue > 1e-3


@pytest.mark.parametrize("d", [2, 3, 64])
def test_draws_stay_on_the_sphere_when_mu_came_from_the_same_stream(d):
    mu = normalize(np.random.default_rng(0).standard_normal(d))
    points = ms.VonMisesFisher(mu, 10).draw(100, np.random.default_rng(0))
    assert_allclose(np.linalg.norm(points, axis=1), 1, atol=1e-14)


@pytest.mark.parametrize(("d", "k"), [(2, 2), (3, 3), (4, 2), (4, 4), (5, 4), (5, 5)])
def test_matrix_fisher_draws_are_frames_that_satisfy_stein_s_identity(d, k):
    model = ms.MatrixFisher(rotation(d)[:, :k] * np.linspace(3, -1, k))
    x = model.draw(20_000, np.random.default_rng(1))
    assert_allclose(model.manifold.check(x), x, atol=1e-12)
    assert standard_errors(model.manifold.coefficients(x, model.score_at(x)).drift).max() < 4.5


@pytest.mark.parametrize(
    ("d", "kappa"), [(4096, 3000), (4096, 1), (4096, 50_000), (200, 0.01), (20_000, 1e4)]
)
def test_the_von_mises_fisher_constant_in_many_dimensions(d, kappa):
    def log_density(t):
        return kappa * (t - 1) + (d - 3) / 2 * np.log1p(-t * t) - betaln(0.5, (d - 1) / 2)

    mode = 2 * kappa / (d - 3 + np.hypot(d - 3, 2 * kappa))
    reach = 12 * (1 - mode**2) / np.sqrt(d)
    area = quad(lambda t: np.exp(log_density(t) - log_density(mode)), mode - reach, mode + reach)[0]
    found = ms.VonMisesFisher(np.eye(1, d)[0], kappa).log_normalizer
    assert found == pytest.approx(log_density(mode) + np.log(area), abs=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_a_transposed_array_is_refused_or_fitted_in_little_memory(kind):
    x = normalize(np.random.default_rng(2).standard_normal((6, 20_000)))
    if kind in (ms.VonMisesFisher, ms.IndependentVonMises):  # whose parameters are vectors
        assert len(kind.fit(x).mu) == 20_000
        return
    if kind in (
        ms.VonMises,
        ms.WrappedCauchy,
        ms.WrappedNormal,
        ms.GeneralizedVonMises,
        ms.SineSkewedVonMises,
    ):
        assert kind.fit(x).fitted.n == x.size  # angles of this shape are six chains
        return
    with pytest.raises(ValueError, match=r"shape|x\.T|too few|Say"):
        kind.fit(x)

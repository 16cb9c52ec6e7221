"""Every family's sampler, score and fit, against quadrature and general optimisers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.problems import NORTH
from scripts.studies.families import TURN, cases, members, mixtures
from tests.cases import assert_level, pvalues, standard_errors

SMALL = [name for name, model in members(1).items() if model.manifold.compact and model.manifold.dim <= 2]
LARGE = [name for name, model in members(1).items() if model.manifold.compact and model.manifold.dim > 2]


def graded(reach, count):
    """Nodes on (0, reach) that crowd towards 0, and their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    t, scale = 4 * (nodes + 1), reach / np.sinh(8)
    return scale * np.sinh(t), 4 * scale * np.cosh(t) * weights


def quadrature(model, centre):
    """Points and weights for a mean under the uniform law, fine near the centre."""
    if model.manifold.dim == 1:
        return np.linspace(-np.pi, np.pi, 50_000, endpoint=False), 1 / 50_000
    if isinstance(model.manifold, ms.Torus):
        nodes, weights = graded(np.pi, 100)
        nodes, weights = np.r_[-nodes, nodes], np.r_[weights, weights] / (2 * np.pi)
        return centre + np.dstack(np.meshgrid(nodes, nodes)).reshape(-1, 2), np.outer(
            weights, weights
        ).ravel()
    nodes, weights = graded(np.pi / 4, 80)
    polar = np.r_[nodes, np.pi / 2 - nodes, np.pi / 2 + nodes, np.pi - nodes]
    polar, turn = (grid.ravel() for grid in np.meshgrid(polar, np.arange(128) * np.pi / 64))
    points = np.column_stack([np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), np.cos(polar)])
    pole = model.mu if isinstance(model, ms.Watson) else centre
    return Rotation.align_vectors(pole, NORTH)[0].apply(points), np.tile(weights, 512) * np.sin(polar) / 256


def features(model, x, like):
    """Moments in units of the spread of the points `like`."""
    position, reference = model.manifold.embed(x), model.manifold.embed(like)
    z = np.tanh((position - reference.mean(axis=0)) / reference.std(axis=0))
    return np.hstack([z, z**2, z * np.roll(z, 1, axis=1)])


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("kappa", [0, 2, 50, 1e5])
def test_draws_and_constants_match_quadrature(name, kappa):
    model = members(kappa)[name]
    x, like = model.sample(10_000, rng=0), model.sample(200, rng=1)
    points, weights = quadrature(model, like[0])
    weights = weights * np.exp(model.log_density(points) - model.log_normalizer)
    assert weights.sum() == pytest.approx(1, abs=1e-4)
    assert standard_errors(features(model, x, like), weights @ features(model, points, like)).max() < 4.5


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("kappa", [0, 1])
def test_draws_in_more_dimensions_match_reweighted_uniform_draws(name, kappa):
    model = members(kappa)[name]
    x, uniform = model.sample(5000, rng=2), model.manifold.random_uniform(50_000, rng=3)
    weights = np.exp(model.log_density(uniform))
    weights /= weights.sum()
    drawn, values = (features(model, points, uniform[:200]) for points in (x, uniform))
    error = np.sqrt(drawn.var(axis=0) / len(x) + weights**2 @ (values - weights @ values) ** 2)
    assert (np.abs(drawn.mean(axis=0) - weights @ values) < 4.5 * error).all()


@pytest.mark.parametrize("name", [*LARGE, "Normal"])
def test_concentrated_draws_in_more_dimensions_have_chi_square_log_densities(name):
    model = members(1e5)[name]
    values = model.log_density(model.sample(2000, rng=4))
    assert standard_errors((values - values.mean()) ** 2, model.manifold.dim / 2) < 4.5


@pytest.mark.parametrize("name", cases())
def test_scores_are_gradients_and_fits_solve_their_equations_near_the_truth(name):
    model, family = cases()[name]
    x = model.sample(2000, rng=5)
    few = model.manifold.unpack(model.manifold.pack(x)[:40])
    assert ms.ksd(few, ms.Model(model.manifold, model.log_density)) == pytest.approx(
        ms.ksd(few, model), rel=1e-5
    )
    fit = family.fit(x)
    assert 2000 * np.var(fit.log_density(x) - model.log_density(x)) < stats.chi2.isf(1e-4, 19)
    terms = fit.fitted.family.estimating_function(fit, model.manifold.pack(x))
    assert terms is None or standard_errors(terms).max() < 0.05


@pytest.mark.parametrize("name", members(1))
@pytest.mark.parametrize("kappa", [0, 100, 1e5])
def test_fits_recover_the_model_at_any_concentration(name, kappa):
    model = members(kappa)[name]
    x = model.sample(300, rng=6)
    assert 300 * np.var(type(model).fit(x).log_density(x) - model.log_density(x)) < stats.chi2.isf(1e-4, 12)


@pytest.mark.parametrize(
    ("name", "fixed"),
    [
        *((name, ()) for name in SMALL),
        ("IsotropicMatrixFisher", ()),
        ("IsotropicMatrixFisher, V(3,2)", ("mean",)),
        ("Kent", ("mu",)),
        ("Watson", ("kappa",)),
        ("WrappedCauchy", ("mu",)),
        ("CosineVonMises", ("mu",)),
        ("GeneralizedVonMises", ("kappa",)),
    ],
)
def test_a_general_optimiser_finds_no_higher_likelihood(name, fixed):
    model = members(2)[name]
    x, held = model.sample(150, rng=7), {key: getattr(model, key) for key in fixed}
    fit = type(model).fit(x, **held)
    near = fit.neighbourhood(held)

    def loss(step):
        member = near.member(step / 10)
        return member.log_normalizer - member.log_density(x).mean()

    assert minimize(loss, np.zeros(near.size), options={"maxiter": 5}).fun > loss(np.zeros(near.size)) - 1e-7
    for key, value in held.items():
        assert_allclose(getattr(fit, key), value)


@pytest.mark.parametrize(
    ("name", "statistics"),
    [("MatrixFisher, V(4,3)", lambda x: x), ("MatrixBingham", lambda x: x[:, :, None] * x[:, None])],
)
def test_closed_form_score_matching_agrees_with_differences(name, statistics):
    model = members(2)[name]
    x = model.sample(200, rng=8)
    expected = (
        ms.ExponentialFamily(model.manifold, statistics, estimator="score matching").fit(x).log_density(x)
    )
    assert_allclose(np.diff(type(model).fit(x).log_density(x)), np.diff(expected), atol=1e-4)


def test_minimum_ksd_finds_the_least_exact_discrepancy():
    x, kernel = ms.VonMises(1, 2).sample(100, rng=9), ms.GaussianKernel(0.8)
    fit = ms.MinimumKSD(ms.VonMises, kernel).fit(x)
    best = minimize(lambda t: ms.ksd(x, ms.VonMises(*t), kernel=kernel), [1, 2], tol=1e-9).x
    assert_allclose([fit.mu, fit.kappa], best, rtol=1e-3)


@pytest.mark.parametrize("name", ["mixture of two: VonMises, overlapping", "cylinder", "a user's Family"])
def test_minimum_ksd_serves_any_family(name):
    model, family = cases()[name]
    x = model.sample(200, rng=10)
    assert ms.ksd(x, ms.MinimumKSD(family)) < ms.ksd(x, family)


@pytest.mark.parametrize("family", [ms.MinimumKSD(ms.VonMises), ms.Mixture.of(ms.VonMises, 2)])
def test_sign_flips_allow_for_these_fits(family):
    model = ms.VonMises(1, 2) if isinstance(family, ms.MinimumKSD) else mixtures()["VonMises"]
    kernel = ms.GaussianKernel(0.7)
    assert_level(
        pvalues(lambda rng: ms.ksd_test(model.sample(200, rng), family, kernel=kernel, rng=rng), 100)
    )


EQUATOR = np.column_stack([np.cos(np.arange(30.0)), np.sin(np.arange(30.0)), np.zeros(30)])


@pytest.mark.parametrize(
    ("family", "x", "cause"),
    [
        (ms.Bingham, EQUATOR, "one plane"),
        (ms.Watson, EQUATOR, "one plane"),
        (ms.AngularCentralGaussian, EQUATOR, "one plane"),
        (ms.FisherBingham, EQUATOR, "conic"),
        (ms.Kent, EQUATOR[:2], "too few"),
        (ms.WrappedCauchy, [1, 1, 1, 2], "half of them"),
        (ms.GeneralizedVonMises, [1, 1, 2, 2], "two points"),
        (ms.MatrixFisher, [np.eye(3), TURN], "too few"),
        (ms.MatrixBingham, [np.eye(3), TURN], "too few"),
        (ms.MultivariateVonMises, [[0, 1, 2], [1, 1, 0]], "too few"),
        (ms.Mixture.of(ms.VonMises, 2), [1.0] * 20 + [3.0] * 20, "collapsed"),
        (ms.Mixture.of(ms.VonMisesFisher, 3), EQUATOR[:10], "collapsed"),
    ],
)
def test_a_fit_that_does_not_exist_is_an_error(family, x, cause):
    with pytest.raises(ValueError, match=cause):
        family.fit(x)


@pytest.mark.parametrize("symmetry", ["C1", "D6", "O"])
def test_a_fibre_s_draws_match_reweighted_uniform_draws_and_its_fit_finds_it(symmetry):
    model = ms.FibreTexture([1, 2, 4], TURN[0], 15, symmetry)
    x, uniform = model.sample(3000, rng=11), model.manifold.random_uniform(30_000, rng=12)
    values = model.log_density(uniform) - model.log_normalizer
    assert standard_errors(np.exp(values), 1) < 4.5
    drawn, expected = model.log_density(x) - model.log_normalizer, np.exp(values) * values
    error = np.sqrt(drawn.var() / len(drawn) + expected.var() / len(expected))
    assert abs(drawn.mean() - expected.mean()) < 4.5 * error
    fit = ms.FibreTexture.fit(x[:500], symmetry=symmetry)
    assert 500 * np.var(fit.log_density(x) - model.log_density(x)) < stats.chi2.isf(1e-4, 5)


@pytest.mark.parametrize(
    "name", ["BivariateWrappedCauchy", "ProjectedNormal", "ProjectedNormal, circle", "fibre"]
)
def test_sensitivities_span_the_differences_of_the_log_density(name):
    model = ms.FibreTexture([1, 2, 4], TURN[0], 9, "D6") if name == "fibre" else members(2)[name]
    x, near = model.manifold.random_uniform(200, rng=13), model.neighbourhood({})
    columns = np.column_stack([np.ones(200), *model.sensitivities(x).values()])
    for step in 1e-5 * np.eye(near.size):
        slope = (near.member(step).log_density(x) - near.member(-step).log_density(x)) / 2e-5
        assert_allclose(columns @ np.linalg.lstsq(columns, slope, rcond=1e-9)[0], slope, atol=1e-5)

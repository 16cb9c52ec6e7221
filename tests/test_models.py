"""Samplers, constants and fits against quadrature, importance sampling and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from scipy.special import hyp1f1, ive, logsumexp

import manifoldstein as ms
from manifoldstein.models.bessel import concentration, mean_cosine
from tests.cases import BUILT_IN_NAMES, built_in_models, rotation, standard_errors

COMPACT_NAMES = [name for name in BUILT_IN_NAMES if name != "R3"]


def moments(manifold, x):
    position = manifold.embed(x)
    return np.hstack([position, position * np.roll(position, 1, axis=1), position**2])


@pytest.mark.parametrize("name", COMPACT_NAMES)
@pytest.mark.parametrize("kappa", [0, 1.5])
def test_moments_and_constant_match_reweighted_uniform_draws(name, kappa):
    model = built_in_models(kappa)[name]
    uniform = model.manifold.random_uniform(100_000, rng=0)
    weights = np.exp(model.log_density(uniform) - model.log_normalizer)
    assert abs(weights.mean() - 1) < 4.5 * np.hypot(weights.std() / np.sqrt(len(weights)), 0.003)
    drawn, values = (moments(model.manifold, model.sample(20_000, rng=1)), moments(model.manifold, uniform))
    weights /= weights.sum()
    expected = weights @ values
    error = np.sqrt(drawn.var(axis=0) / len(drawn) + weights**2 @ (values - expected) ** 2)
    assert (np.abs(drawn.mean(axis=0) - expected) < 4.5 * error + 1e-12).all()


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
def test_at_high_concentration_the_log_density_is_half_a_chi_square(name):
    model = built_in_models(1e6)[name]
    values = model.log_density(model.sample(20_000, rng=2))
    squares = (values - values.mean()) ** 2
    assert standard_errors(squares, model.manifold.dim / 2) < 4.5


@pytest.mark.parametrize("d", [2, 3, 10, 1000])
@pytest.mark.parametrize("kappa", [300, 1e5])
def test_von_mises_fisher_mean_is_the_bessel_ratio(d, kappa):
    expected = ive(d / 2, kappa) / ive(d / 2 - 1, kappa)
    assert mean_cosine(d, kappa) == pytest.approx(expected, rel=1e-10)
    assert concentration(d, expected) == pytest.approx(kappa, rel=1e-6)
    assert standard_errors(ms.VonMisesFisher(np.eye(d)[0], kappa).sample(3000, rng=3)[:, 0], expected) < 4.5


@pytest.mark.parametrize("d", [2, 3, 4, 60])
@pytest.mark.parametrize("kappa", [-1e4, -20, 0, 3, 300])
def test_bingham_constant_is_kummer_s_function_for_one_axis(d, kappa):
    model = ms.Bingham(kappa * np.diag(np.eye(d)[0]))
    assert model.log_normalizer == pytest.approx(np.log(hyp1f1(0.5, d / 2, kappa)), abs=1e-8)


def test_a_two_peaked_sine_model_matches_quadrature():
    model = ms.BivariateVonMises([1, 2], [30, 20], 80)
    grid = np.stack(np.meshgrid(*[np.linspace(0, 2 * np.pi, 300, endpoint=False)] * 2), axis=2).reshape(-1, 2)
    weights = np.exp(model.log_density(grid) - model.log_normalizer) / len(grid)
    assert weights.sum() == pytest.approx(1, abs=1e-9)
    x = model.sample(20_000, rng=4)
    assert standard_errors(moments(model.manifold, x), weights @ moments(model.manifold, grid)).max() < 4.5
    fit = ms.BivariateVonMises.fit(x)
    assert np.mean(fit.log_density(x) - fit.log_normalizer) >= np.mean(
        model.log_density(x) - model.log_normalizer
    )


def test_fits_agree_with_scipy():
    x = ms.VonMisesFisher([0.6, 0, 0.8], 7).sample(100, rng=5)
    fit, (mu, kappa) = ms.VonMisesFisher.fit(x), stats.vonmises_fisher.fit(x)
    assert_allclose([*fit.mu, fit.kappa], [*mu, kappa], rtol=1e-7)
    angles = ms.VonMises(2, 3).sample(100, rng=5)
    fit, (kappa, mu, _) = ms.VonMises.fit(angles), stats.vonmises.fit(angles)
    assert_allclose([fit.mu, fit.kappa], [mu, kappa], rtol=1e-7)
    assert ms.VonMises.fit(angles, mu=2.2).kappa == pytest.approx(stats.vonmises.fit(angles, floc=2.2)[0])
    assert_allclose(ms.Normal.fit(x).cov, stats.multivariate_normal.fit(x)[1])


@pytest.mark.parametrize("fixed", [{}, {"coupling": 0}])
def test_the_sine_model_s_fit_maximises_the_likelihood_by_quadrature(fixed):
    x = ms.BivariateVonMises([1, -2], [1, 2], 1.5).sample(200, rng=6)
    grid = np.stack(np.meshgrid(*[np.arange(40) * np.pi / 20] * 2), axis=2).reshape(-1, 2)

    def loss(t):
        def log_density(z):
            return np.cos(z - t[:2]) @ t[2:4] + (not fixed) * t[4] * np.sin(z - t[:2]).prod(axis=1)

        return logsumexp(log_density(grid)) - log_density(x).mean()

    fit = ms.BivariateVonMises.fit(x, **fixed)
    best = minimize(loss, [1, -2, 1, 2, 0], tol=1e-9).x
    assert_allclose([*fit.mu, *fit.kappa, fit.coupling], best, atol=1e-4)


@pytest.mark.parametrize("name", ["RP2", "RP3", "SO2", "SO3", "V32", "V42"])
def test_maximum_likelihood_matches_the_sample_s_mean(name):
    model = built_in_models(2)[name]
    x, embed = model.sample(30, rng=7), model.manifold.embed
    assert (
        standard_errors(embed(type(model).fit(x).sample(100_000, rng=8)), embed(x).mean(axis=0)).max() < 4.5
    )


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
@pytest.mark.parametrize("kappa", [2, 1e6])
def test_fits_recover_the_model(name, kappa):
    model = built_in_models(kappa)[name]
    x = model.sample(5000, rng=9)
    ratio = type(model).fit(x).log_density(x) - model.log_density(x)
    assert len(x) * ratio.var() < stats.chi2.isf(1e-4, 16)  # a Wald statistic in at most 16 parameters


@pytest.mark.parametrize("estimator", ["score matching", "maximum likelihood"])
def test_both_estimators_have_the_normal_s_closed_form(estimator):
    x = np.random.default_rng(10).normal(3, 2, 300)
    theta = (
        ms.ExponentialFamily(ms.Euclidean(1), lambda z: np.hstack([z, z**2]), estimator=estimator)
        .fit(x)
        .theta
    )
    assert_allclose(theta, [x.mean() / x.var(), -0.5 / x.var()], rtol=1e-6)
    family = ms.Family(
        ms.Euclidean(1), lambda z, t: -((z[:, 0] - t[0]) ** 2) / (2 * t[1] ** 2), [0, 1], estimator=estimator
    )
    assert_allclose(family.fit(x).theta, [x.mean(), x.std()], rtol=1e-4)


def test_redundant_statistics_and_parameters_are_harmless():
    model = ms.VonMisesFisher([0, 0.6, 0.8], 5)
    x = model.sample(300, rng=11)
    expected = np.linalg.solve(np.eye(3) - x.T @ x / len(x), 2 * x.mean(axis=0))
    space, options = model.manifold, {"estimator": "score matching"}
    for family in (
        ms.ExponentialFamily(space, lambda z: np.column_stack([z, z[:, 0], np.sum(z**2, axis=1)]), **options),
        ms.Family(space, lambda z, t: t[0] * z @ t[1:] / np.linalg.norm(t[1:]), [1, 1, 1, 1], **options),
    ):
        assert_allclose(np.diff(family.fit(x).log_density(x)), np.diff(x @ expected), atol=1e-3)


MU, A = np.array([1.0, -2, 0.5]), rotation(3) @ np.diag([2.0, -1, 0]) @ rotation(3).T


@pytest.mark.parametrize(
    "log_density",
    [
        lambda x: x @ MU + np.einsum("ni,ij,nj->n", x, A, x),
        lambda x: x @ MU + np.sum(np.dot(x, A) * x, axis=1),
        lambda x: x @ MU + np.where(x[:, 0] > -2, ((x @ A) * x).sum(axis=1), 0),
        lambda x: (
            stats.vonmises_fisher(MU / np.linalg.norm(MU), np.linalg.norm(MU)).logpdf(x)
            + np.array([row @ A @ row for row in x])
        ),
    ],
)
@pytest.mark.parametrize("order", [1, 2])
def test_plain_numpy_and_scipy_densities_give_the_closed_form_s_statistic(log_density, order):
    sphere = ms.Sphere(2)
    x, closed = sphere.random_uniform(60, rng=12), ms.Model(sphere, score=lambda x: MU + 2 * x @ A)
    expected = ms.ksd(x, closed, operator=order)
    assert ms.ksd(x, ms.Model(sphere, log_density), operator=order) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
@pytest.mark.parametrize("kappa", [2, 1e6])
def test_closed_form_scores_are_the_gradients_of_their_log_densities(name, kappa):
    model = built_in_models(kappa)[name]
    x = model.sample(40, rng=13)
    assert ms.ksd(x, ms.Model(model.manifold, model.log_density)) == pytest.approx(ms.ksd(x, model), rel=1e-6)


def test_a_mixture_weights_normalised_components():
    parts = [stats.vonmises(2, loc=0), stats.vonmises(30, loc=2)]
    x = np.linspace(-3, 3, 50)
    expected = np.log(2 * np.pi * (0.3 * parts[0].pdf(x) + 0.7 * parts[1].pdf(x)))
    model = ms.Mixture([ms.VonMises(0, 2), ms.VonMises(2, 30)], [0.3, 0.7])
    assert_allclose(model.log_density(x), expected)
    assert_allclose(
        model.score(x), (model.log_density(x + 1e-6) - model.log_density(x - 1e-6)) / 2e-6, atol=1e-6
    )
    own = ms.Mixture([ms.VonMises(0, 2), ms.Model(ms.Circle(), lambda z: 30 * np.cos(z - 2))], [0.3, 0.7])
    assert_allclose(own.log_density(x), expected, atol=4 * 0.003)
    mean_sine = 0.7 * ive(1, 30) / ive(0, 30) * np.sin(2)
    assert standard_errors(np.sin(model.sample(5000, rng=14)), mean_sine) < 4.5

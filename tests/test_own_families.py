"""Users' families, SciPy's, and mixtures of any family, against closed forms and SciPy's own fits."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from scipy.special import logsumexp

import manifoldstein as ms
from manifoldstein.data.sample import Sample
from manifoldstein.models.cubature import Cubature
from manifoldstein.models.estimation import Estimation, log_likelihood
from manifoldstein.models.family import as_family
from manifoldstein.models.volumes import log_reference, log_volume
from scripts.problems import NORTH
from scripts.studies import mixtures
from scripts.studies.families import TURN, members

HALF_LINE = ms.Region.box(0, np.inf)
ML, SM = "maximum likelihood", "score matching"


def closed_forms(kappa):
    names = [
        "WrappedCauchy",
        "BivariateVonMises",
        "Kent",
        "Watson, girdle",
        "IsotropicMatrixFisher",
        "Normal",
    ]
    models = {name: members(kappa)[name] for name in names}
    spike = ms.VonMisesFisher([0.6, 0, 0.8], 1000 * kappa)
    return models | {
        "cubic": ms.SymmetricFisher(TURN, min(kappa, 50), "O"),
        "cylinder": ms.Independent(models["WrappedCauchy"], ms.Normal([1e3], 1e-4)),
        "a spike": ms.Mixture([ms.VonMisesFisher(NORTH, 1), spike], [0.9, 0.1]),
    }


@pytest.mark.parametrize("name", closed_forms(1))
@pytest.mark.parametrize("kappa", [2, 1000])
def test_quadrature_gives_the_closed_form_constants(name, kappa):
    model = closed_forms(kappa)[name]
    cubature = Cubature.about(model.manifold, model.draw(100, np.random.default_rng(0)))
    expected = model.log_normalizer + log_reference(model.manifold)
    assert cubature.integrate(model.log_density_at).log_value == pytest.approx(expected, abs=2e-4)


def test_quadrature_finds_a_narrow_mode_that_holds_none_of_the_points():
    axis = np.array([0.6, 0, 0.8])
    points = ms.VonMisesFisher(axis, 1e4).sample(100, rng=0)
    found = Cubature.about(ms.Sphere(2), points).integrate(lambda x: 5e3 * (x @ axis) ** 2).log_value
    assert found == pytest.approx(ms.Watson(axis, 5e3).log_normalizer + np.log(4 * np.pi), abs=1e-5)


@pytest.mark.parametrize(
    "manifold",
    [ms.Sphere(3), ms.Projective(2), ms.SpecialOrthogonal(3), ms.Stiefel(3, 2), ms.Grassmannian(3, 2)],
)
def test_volumes_match_quadrature_in_the_chart(manifold):
    cubature = Cubature.about(manifold, manifold.random_uniform(50, 0))
    assert cubature.integrate(lambda x: np.zeros(len(x))).log_value == pytest.approx(
        log_volume(manifold), 1e-5
    )


def bivariate_cauchy(x, theta):
    """As Kato and Pewsey (2015) write it."""
    (first, second), (a, b, r) = (x - theta[:2]).T, np.tanh(theta[2:])
    return -np.log(
        (1 + r * r) * (1 + a * a) * (1 + b * b)
        - 8 * abs(r) * a * b
        - (2 * (1 + r * r) * a * (1 + b * b) - 4 * abs(r) * (1 + a * a) * b) * np.cos(first)
        - (2 * (1 + r * r) * (1 + a * a) * b - 4 * abs(r) * a * (1 + b * b)) * np.cos(second)
        - (2 * abs(r) * (1 + a * a) * (1 + b * b) - 4 * (1 + r * r) * a * b) * np.cos(first) * np.cos(second)
        - 2 * r * (1 - a * a) * (1 - b * b) * np.sin(first) * np.sin(second)
    )


OWN = {
    "from a start where the mean has no effect": (
        ms.VonMises(2, 3000),
        ms.Family(ms.Circle(), lambda x, t: t[0] * np.cos(x - t[1]), [0, 0]),
    ),
    "with a spare parameter": (
        ms.VonMisesFisher(NORTH, 3),
        ms.Family(ms.Sphere(2), lambda x, t: t[0] * x @ t[1:] / np.linalg.norm(t[1:]), [1, 1, 1, 1]),
    ),
    "torus": (
        ms.BivariateWrappedCauchy([1, -2], [0.5, 0.7], -0.6),
        ms.Family(ms.Torus(2), bivariate_cauchy, [0, -1, 0.3, 0.3, -0.1]),
    ),
    "rotations": (
        ms.MatrixFisher(np.diag([40, 9, 2])),
        ms.ExponentialFamily(ms.SpecialOrthogonal(3), np.asarray),
    ),
    "line": (ms.Normal([30], 4), ms.Family(ms.Euclidean(1), lambda x, t: -((x - t[0]) ** 2) * t[1], [0, 1])),
}


@pytest.mark.parametrize("name", OWN)
def test_a_user_s_family_reaches_the_built_in_maximum_of_the_likelihood(name):
    model, family = OWN[name]
    x = model.sample(200, rng=1)
    own, built_in, sample = family.fit(x), type(model).fit(x), Sample.of(x, model.manifold)
    assert Estimation.of(own) == Estimation.of(built_in)
    assert log_likelihood(own, sample) == pytest.approx(log_likelihood(built_in, sample), abs=1e-3)
    assert len(pickle.dumps(own.cubature)) < 20_000


def test_the_likelihood_sees_the_weights_of_far_apart_modes():
    family = ms.Family(
        ms.Sphere(2), lambda x, t: np.logaddexp(t[0] * x[:, 2] + t[1], -t[0] * x[:, 2]), [30, 0]
    )
    x = ms.Mixture([ms.VonMisesFisher(NORTH, 50), ms.VonMisesFisher(-NORTH, 50)], [0.8, 0.2]).sample(
        300, rng=2
    )
    assert family.fit(x).theta[1] == pytest.approx(
        np.log(np.sum(x[:, 2] > 0) / np.sum(x[:, 2] < 0)), abs=1e-3
    )


def test_a_user_s_gamma_on_the_half_line_is_scipy_s_fit():
    x = np.random.default_rng(3).gamma(0.7, 3, 300)
    fit = ms.Family(HALF_LINE, lambda z, t: (t[0] - 1) * np.log(z) - z / t[1], [1, 1]).fit(x)
    assert_allclose(fit.theta, stats.gamma.fit(x, floc=0)[::2], rtol=1e-3)


@pytest.mark.parametrize("manifold", [ms.Sphere(4), ms.Region.cap([0, 0.6, 0.8], 1)])
def test_without_quadrature_the_fit_is_by_score_matching(manifold):
    x = manifold.random_uniform(100, 4)
    assert Estimation.of(ms.ExponentialFamily(manifold, np.asarray).fit(x)) == Estimation(
        SM, x.shape[1], False
    )
    with pytest.raises(ValueError, match="cannot be fitted by maximum likelihood"):
        ms.ExponentialFamily(manifold, np.asarray, estimator=ML).fit(x)


@pytest.mark.parametrize(
    ("distribution", "shapes", "held"),
    [
        (stats.gamma, [0.8], {"floc": 0}),
        (stats.weibull_min, [3], {"floc": 0}),
        (stats.beta, [2, 5], {"floc": 0, "fscale": 1}),
        (stats.logistic, [], {}),
    ],
)
def test_scipy_s_families_agree_with_its_fits_and_their_scores_are_gradients(distribution, shapes, held):
    x = distribution.rvs(*shapes, scale=held.get("fscale", 40), size=200, random_state=5)
    fit, expected = as_family(distribution).fit(x), distribution.fit(x, **held)
    assert_allclose(list(fit.parameters.values()), expected, rtol=1e-3)
    sample = Sample.of(x, fit.manifold)
    assert log_likelihood(fit, sample) == pytest.approx(distribution.logpdf(x, *expected).sum(), abs=1e-4)
    assert_allclose(fit.score(x), ms.Model(fit.manifold, fit.log_density).score(x), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "x", "cause"),
    [
        (stats.gamma, [0.0, 1, 2, 3], "row 0.*end of its range"),
        (stats.gamma, [-1.0, 1, 2, 3], "outside"),
        (stats.genextreme, np.arange(30.0), "moves with its parameters"),
        (stats.vonmises, np.arange(3.0), "Use VonMises"),
    ],
)
def test_scipy_s_families_refuse_what_they_cannot_fit(family, x, cause):
    with pytest.raises(ValueError, match=cause):
        as_family(family).fit(x)


@pytest.mark.parametrize(
    ("family", "model", "expected"),
    [
        (ms.Kent, members(2)["Kent"], (ML, 5, True)),
        (ms.VonMises.family(mu=0), ms.VonMises(np.pi, 2), (ML, 1, True)),
        (ms.MatrixFisher, ms.MatrixFisher(np.eye(2)), (ML, 2, True)),
        (ms.MatrixFisher, members(2)["MatrixFisher, V(4,3)"], (SM, 12, False)),
        (ms.ProjectedNormal, members(2)["ProjectedNormal, circle"], (ML, 4, True)),
        (ms.ProjectedNormal.family(cov=1), members(2)["ProjectedNormal"], (ML, 3, True)),
        (ms.Mixture.of(ms.Watson, 2), members(2)["Bingham"], (ML, 7, True)),
        (ms.MinimumKSD(ms.VonMises), ms.VonMises(0, 2), ("minimum KSD", 2, True)),
        (
            ms.Independent.of(ms.Normal, ms.MultivariateVonMises),
            ms.Independent(members(2)["Normal"], members(2)["MultivariateVonMises"]),
            (f"{ML} and {SM}", 14, False),
        ),
    ],
)
def test_a_fitted_model_tells_how_it_was_fitted(family, model, expected):
    assert Estimation.of(family.fit(model.sample(100, rng=6))) == Estimation(*expected)


def test_a_mixture_on_a_cylinder_weighs_products_and_users_densities_alike():
    product = ms.Independent(ms.VonMises(0, 2), ms.Normal([0], 1))
    x = product.sample(20, rng=7)
    mixture = ms.Mixture([product, ms.Model(product.manifold, product.log_density)])
    assert_allclose(mixture.shares(product.manifold.pack(x)), 0.5, atol=0.01)


def test_a_mixture_of_turns_and_steps_is_the_maximum_that_a_general_optimiser_finds():
    rng = np.random.default_rng(8)
    resting = rng.random(300) < 0.6
    turns = np.where(resting, rng.vonmises(3, 1, 300), rng.vonmises(0, 4, 300))
    steps = np.where(resting, rng.gamma(1.5, 20, 300), rng.gamma(4, 60, 300))

    def loss(t):
        mu, (kappa, shape, scale) = t[:2, None], np.exp(t[2:8]).reshape(3, 2, 1)
        terms = stats.vonmises.logpdf(turns, kappa, mu) + stats.gamma.logpdf(steps, shape, scale=scale)
        return -logsumexp(terms - np.logaddexp(0, [[-t[8]], [t[8]]]), axis=0).sum()

    best = minimize(loss, np.r_[3, 0, np.log([1, 4, 1.5, 4, 20, 60]), 0.4])
    fit = ms.Mixture.of(ms.Independent.of(ms.VonMises, stats.gamma), 2).fit((turns, steps))
    assert log_likelihood(fit, Sample.of((turns, steps), fit.manifold)) == pytest.approx(-best.fun, abs=1e-3)


def test_a_mixture_of_a_user_s_family_is_that_of_the_built_in_one():
    x = ms.Mixture([ms.VonMises(1, 3), ms.VonMises(4, 8)], [0.6, 0.4]).sample(200, rng=9)
    own = ms.ExponentialFamily(ms.Circle(), lambda z: np.column_stack([np.cos(z), np.sin(z)]))
    found, expected = (ms.Mixture.of(family, 2).fit(x).log_density(x) for family in (own, ms.VonMises))
    assert_allclose(found, expected, atol=0.005)


def test_no_component_shrinks_onto_a_rounded_value():
    x = np.r_[
        ms.Mixture([ms.WrappedCauchy(0, 0.7), ms.WrappedCauchy(3, 0.7)]).sample(100, rng=12), [1.5] * 20
    ]
    assert max(part.rho for part in ms.Mixture.of(ms.WrappedCauchy, 2).fit(x).components) < 0.99


def test_a_mixture_needs_a_likelihood():
    x = members(2)["MultivariateVonMises"].sample(100, rng=10)
    with pytest.raises(ValueError, match="its own is by score matching"):
        ms.Mixture.of(ms.MultivariateVonMises, 2).fit(x)


@pytest.mark.parametrize(
    ("name", "trials"),
    [("von Mises", 30), ("Watson", 10), ("cubic texture components", 1), ("hexagonal fibres", 1)],
)
def test_fitted_mixtures_are_as_likely_as_the_truth(name, trials):
    family, member, most, _ = mixtures.FAMILIES[name]
    for seed in range(trials):
        assert mixtures.trial(family, member, most, np.random.default_rng([11, seed]))[0] > 0

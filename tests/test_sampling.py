"""Draws from bare densities against exact samplers."""

import warnings

import numpy as np
import pytest
from scipy import stats

import manifoldstein as ms
from scripts.problems import half_plane_model
from tests.cases import built_in_models

TARGETS = {
    "sphere, by rejection": built_in_models(5)["S2"],
    "sphere, by MCMC": built_in_models(1e5)["S2"],
    "torus": built_in_models(2000)["T2"],
    "axes": built_in_models(500)["RP2"],
    "rotations": built_in_models(50)["SO3"],
    "frames": built_in_models(10)["V42"],
    "narrow and far": ms.Normal([100, -3], [[1, 0.0099], [0.0099, 1e-4]]),
    "hyperbolic": half_plane_model(),
    "unequal modes": ms.Mixture(
        [ms.VonMisesFisher([0, 0, 1], 3000), ms.VonMisesFisher([1, 0, 0], 500)], [0.3, 0.7]
    ),
}


def assert_same_moments(model, x):
    drawn, exact = (
        np.column_stack([model.manifold.embed(z), model.manifold.embed(z) ** 2, model.log_density(z)])
        for z in (x, model.sample(20_000, rng=1))
    )
    error = np.sqrt(drawn.var(axis=0) / len(drawn) + exact.var(axis=0) / len(exact))
    assert (np.abs(drawn.mean(axis=0) - exact.mean(axis=0)) < 4.5 * error).all()


@pytest.mark.parametrize("name", TARGETS)
def test_a_bare_log_density_is_sampled(name):
    model = TARGETS[name]
    assert_same_moments(model, ms.Model(model.manifold, model.log_density).sample(1000, rng=0))


@pytest.mark.parametrize("name", ["S2", "T2", "R3"])
def test_a_bare_score_is_sampled(name):
    model = built_in_models(1)[name]
    assert_same_moments(model, ms.Model(model.manifold, score=model.score).sample(300, rng=0))


def test_a_density_with_no_finite_integral_is_refused():
    with pytest.raises(ms.SamplingError, match="not mixed"):
        ms.Model(ms.Euclidean(2), lambda x: x[:, 0]).sample(100, rng=0)


def test_a_mode_too_narrow_to_find_does_not_reject_a_true_model():
    parts = [ms.VonMisesFisher(np.eye(5)[0], 1e7), ms.VonMisesFisher(np.eye(5)[1], 1)]
    model = ms.Mixture(parts, [0.5, 0.5])
    x, bare = model.sample(200, rng=0), ms.Model(model.manifold, model.log_density)
    assert_same_moments(model, bare.draw(2000, np.random.default_rng(0), hints=x))
    assert ms.ksd_test(x, bare, rng=0).pvalue > 0.01


def test_angles_on_a_cylinder_stay_within_one_turn():
    space = ms.Product(ms.Circle(), ms.Euclidean(1))
    angle, _ = ms.Model(space, lambda x: np.cos(x[0]) - x[1][:, 0] ** 2 / 2).sample(2000, rng=0)
    assert np.abs(angle).max() <= np.pi
    assert stats.kstest(angle, stats.vonmises(1).cdf).pvalue > 0.001


def two_normals(dim, distance, weight, variance=1):
    far = ms.Normal(np.full(dim, distance / np.sqrt(dim)), variance)
    return ms.Mixture([ms.Normal(np.zeros(dim), 1), far], [1 - weight, weight])


FAR_MODES = {
    "line, 30 apart": two_normals(1, 30, 0.5),
    "plane, 15 apart": two_normals(2, 15, 0.1),
    "12 dimensions, 8 apart": two_normals(12, 8, 0.3),
    "20 dimensions, 30 apart": two_normals(20, 30, 0.7, 1.5),
    "S¹²": ms.Mixture(
        [ms.VonMisesFisher(np.eye(13)[0], 200), ms.VonMisesFisher(np.eye(13)[12], 100)], [0.8, 0.2]
    ),
    "rotations": ms.Mixture(
        [ms.MatrixFisher(300 * np.eye(3)), ms.MatrixFisher(np.diag([99, -99, -99]))], [0.8, 0.2]
    ),
}


@pytest.mark.parametrize("name", FAR_MODES)
def test_a_mode_far_from_all_hints_gets_its_weight(name):
    model, n = FAR_MODES[name], 4000
    hints = model.components[0].sample(200, rng=0)
    x = ms.Model(model.manifold, model.log_density).draw(n, np.random.default_rng(0), hints)
    assert abs(model.shares(x)[1].mean() - model.weights[1]) < 4 * np.sqrt(np.prod(model.weights) / n)


def test_twenty_angles_are_sampled_by_chains_that_forget():
    model = ms.IndependentVonMises(np.arange(20) / 4, np.full(20, 2))
    assert_same_moments(model, ms.Model(model.manifold, model.log_density).sample(6000, rng=0))


def test_a_long_tail_is_sampled():
    x = ms.Model(ms.Euclidean(1), lambda x: -np.log1p(x[:, 0] ** 2)).sample(5000, rng=0)
    assert stats.kstest(x[:, 0], "cauchy").pvalue > 0.001


def test_a_users_density_never_touches_the_warning_filters():
    filters = []

    def log_density(x):
        filters.append(warnings.filters)
        return 0 * x + np.ones(len(x))

    ms.Model(ms.Circle(), log_density).score(np.arange(100) / 20)
    assert all(seen is warnings.filters for seen in filters)

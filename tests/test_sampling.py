"""Draws from bare densities against exact samplers."""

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
    result = ms.ksd_test(x, bare, rng=0)
    assert {component.order for component in result.components} == {1}
    assert result.pvalue > 0.01
    with pytest.raises(ms.SamplingError, match="missed a mode"):
        ms.ksd_test(x, bare, operator=0, rng=0)


def test_angles_on_a_cylinder_stay_within_one_turn():
    space = ms.Product(ms.Circle(), ms.Euclidean(1))
    angle, _ = ms.Model(space, lambda x: np.cos(x[0]) - x[1][:, 0] ** 2 / 2).sample(2000, rng=0)
    assert np.abs(angle).max() <= np.pi
    assert stats.kstest(angle, stats.vonmises(1).cdf).pvalue > 0.001

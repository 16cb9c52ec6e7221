import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from tests.cases import SINGULAR_POINTS, built_in_models, standard_errors

COMPACT = [
    ms.Circle(),
    ms.Torus(3),
    ms.Sphere(1),
    ms.Sphere(5),
    ms.Projective(1),
    ms.Projective(3),
    ms.SpecialOrthogonal(2),
    ms.SpecialOrthogonal(3),
    ms.SpecialOrthogonal(5),
    ms.Stiefel(3, 1),
    ms.Stiefel(5, 3),
    ms.Product(ms.Circle(), ms.Product(ms.SpecialOrthogonal(3), ms.Projective(2))),
]
every_compact = pytest.mark.parametrize("manifold", COMPACT, ids=repr)


@every_compact
def test_the_chart_is_inverted_and_its_metric_is_the_embedding_s(manifold):
    x = manifold.random_uniform(20, rng=0)
    theta = manifold.to_chart(x)
    assert theta.shape == (20, manifold.dim)
    assert_allclose(manifold.embed(manifold.from_chart(theta)), manifold.embed(x), atol=1e-12)
    ends = [
        [manifold.embed(manifold.from_chart(theta + sign * step)) for step in 1e-6 * np.eye(manifold.dim)]
        for sign in (1, -1)
    ]
    tangents = np.subtract(*ends) / 2e-6
    metric = np.einsum("ind,jnd->nij", tangents, tangents)
    assert_allclose(np.linalg.inv(manifold.inverse_metric(theta)), metric, atol=1e-7)
    assert_allclose(manifold.log_jacobian(theta), np.linalg.slogdet(metric)[1] / 2, atol=1e-6)


@pytest.mark.parametrize("name", SINGULAR_POINTS)
def test_the_chart_reaches_poles_and_gimbal_lock(name):
    manifold, x = built_in_models(1)[name].manifold, SINGULAR_POINTS[name]
    assert_allclose(manifold.embed(manifold.from_chart(manifold.to_chart(x))), manifold.embed(x), atol=1e-12)


@pytest.mark.parametrize("manifold", COMPACT[2:-1], ids=repr)
def test_uniform_entries_have_the_moments_of_a_sphere_s(manifold):
    x = manifold.random_uniform(20_000, rng=1)
    d, entries = x.shape[1], x.reshape(len(x), -1)
    for power, moment in [(1, 0), (2, 1 / d), (4, 3 / (d * (d + 2)))]:
        assert standard_errors(entries**power, moment).max() < 4.5


def test_uniform_rotations_have_haar_s_angles():
    from scipy.stats import kstest

    angles = Rotation.from_matrix(ms.SpecialOrthogonal(3).random_uniform(5000, rng=2)).magnitude()
    assert kstest(angles, lambda t: (t - np.sin(t)) / np.pi).pvalue > 1e-3


@every_compact
def test_retractions_and_random_moves_stay_on_the_manifold(manifold):
    rng = np.random.default_rng(3)
    x = manifold.pack(manifold.random_uniform(50, rng))
    for size in (1e-3, 1.0):
        noise = size * rng.normal(size=x.shape)
        for moved in (manifold.retract(x, noise), manifold.random_move(x, np.full(50, size), rng)):
            assert_allclose(manifold.check(moved), moved, atol=1e-12)
            assert 0 < np.abs(manifold.embed(moved) - manifold.embed(x)).max() < 20 * size


def test_the_laplacian_has_spherical_harmonics_as_eigenfunctions():
    sphere = ms.Sphere(2)
    x = sphere.random_uniform(10, rng=4)
    for calculus in (sphere.calculus, lambda *args: ms.Manifold.calculus(sphere, *args)):
        assert_allclose(calculus(lambda z: z.prod(axis=1), x)[1][:, 0], -12 * x.prod(axis=1), atol=1e-6)

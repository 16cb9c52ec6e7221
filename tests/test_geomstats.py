"""geomstats spaces as manifolds, and as an independent check of the geometry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import manifoldstein as ms

pytest.importorskip("geomstats")

from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.special_orthogonal import SpecialOrthogonal
from geomstats.geometry.stiefel import Stiefel

PAIRS = [
    (Euclidean(3), ms.Euclidean(3)),
    (Hypersphere(3), ms.Sphere(3)),
    (SpecialOrthogonal(3), ms.SpecialOrthogonal(3)),
    (SpecialOrthogonal(4), ms.SpecialOrthogonal(4)),
    (Stiefel(4, 2), ms.Stiefel(4, 2)),
]


@pytest.mark.parametrize(("space", "ours"), PAIRS)
def test_points_and_tangents_agree(space, ours):
    rng = np.random.default_rng(0)
    x = ours.from_chart(rng.uniform(0.3, 2.8, (8, ours.dim)))
    assert space.dim == ours.dim
    assert space.belongs(x).all()
    scores = rng.normal(size=x.shape)
    gradient = ours.coefficients(x, scores).drift - ours.coefficients(x, 0 * scores).drift
    assert_allclose(gradient.reshape(x.shape), space.to_tangent(scores, x), atol=1e-10)


@pytest.mark.parametrize(("space", "ours"), PAIRS)
def test_spaces_are_accepted_wherever_a_manifold_is(space, ours):
    assert ms.Model(space, np.sum).manifold == ours
    assert ms.ExponentialFamily(space, np.square).manifold == ours
    assert ms.Product(space, ms.Circle()).factors[0] == ours
    if ours.compact:
        assert ms.ksd_test(ours.random_uniform(50, rng=0), ms.Uniform(space), rng=0).manifold == repr(ours)


def test_matrix_fisher_takes_a_space():
    assert ms.MatrixFisher(np.eye(4, 2), Stiefel(4, 2)).manifold == ms.Stiefel(4, 2)


@pytest.mark.parametrize("space", [SpecialOrthogonal(3, point_type="vector"), Hypersphere(2, intrinsic=True)])
def test_other_point_types_are_refused(space):
    with pytest.raises(ValueError, match="not supported"):
        ms.Uniform(space)

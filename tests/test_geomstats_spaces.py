"""geomstats' hyperbolic space, matrices, subspaces and products, and its metrics as a check of ours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import manifoldstein as ms

pytest.importorskip("geomstats")

from geomstats.geometry.grassmannian import Grassmannian
from geomstats.geometry.hyperboloid import Hyperboloid
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.nfold_manifold import NFoldManifold
from geomstats.geometry.product_manifold import ProductManifold
from geomstats.geometry.spd_matrices import SPDEuclideanMetric, SPDMatrices


@pytest.mark.parametrize(
    ("space", "ours"),
    [
        (Hyperboloid(2), ms.Hyperboloid(2)),
        (SPDMatrices(3), ms.SPDMatrices(3)),
        (Grassmannian(4, 2), ms.Grassmannian(4, 2)),
    ],
    ids=["hyperboloid", "matrices", "subspaces"],
)
def test_points_and_short_distances_agree(space, ours):
    assert ms.Model(space, np.sum).manifold == ours
    theta, step = np.random.default_rng(0).normal(0, 0.5, (2, 6, ours.dim))
    here, there = (ours.from_chart(theta + 1e-3 * side * step) for side in (-0.5, 0.5))
    assert space.belongs(here).all()
    squares = 1e-6 * np.einsum("ni,nij,nj->n", step, np.linalg.inv(ours.inverse_metric(theta)), step)
    assert_allclose(space.metric.squared_dist(here, there), squares, rtol=1e-4)


def test_products_take_points_as_geomstats_lays_them_out():
    model = ms.VonMisesFisher([0, 0, 1], 1)
    first, second = model.sample(30, rng=0), model.sample(30, rng=1)
    wanted = ms.ksd((first, second), ms.Uniform(ms.Product(ms.Sphere(2), ms.Sphere(2))))
    for space in (ProductManifold([Hypersphere(2), Hypersphere(2)]), NFoldManifold(Hypersphere(2), 2)):
        x = np.stack([first, second], axis=1).reshape(30, *space.shape)
        assert space.belongs(x).all()
        assert ms.ksd(x, ms.Uniform(space)) == pytest.approx(wanted)


def test_another_metric_is_refused():
    space = SPDMatrices(2, equip=False)
    space.equip_with_metric(SPDEuclideanMetric)
    with pytest.raises(ValueError, match="affine-invariant"):
        ms.Model(space, np.sum)

"""The volumes of compact manifolds, which turn a density over the uniform law into one over volume."""

import numpy as np
from scipy.special import gammaln

from manifoldstein.geometry.grassmannian import Grassmannian
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.region import Region
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import OrthonormalMatrices
from manifoldstein.geometry.torus import Torus
from manifoldstein.models.chart_box import NoQuadrature
from manifoldstein.models.cubature import Cubature

SHARE_DRAWS = 400_000  # for a region that quadrature cannot measure


def _log_areas(top: int, count: int) -> float:
    """The log of the product of the areas of the unit spheres in R^top, R^(top - 1), and so on."""
    halves = (top - np.arange(count)) / 2
    return float(np.sum(np.log(2) + halves * np.log(np.pi) - gammaln(halves)))


def log_volume(manifold: Manifold) -> float:
    """In the manifold's own metric. Crystal orientations count as all of SO(3)."""
    if isinstance(manifold, Torus):
        return float(manifold.dim * np.log(2 * np.pi))
    if isinstance(manifold, Projective | Grassmannian):
        frames = _log_areas(manifold.d, manifold.k) - _log_areas(manifold.k, manifold.k)
        return float(frames + manifold.dim / 2 * np.log(2))
    if isinstance(manifold, Sphere | OrthonormalMatrices):
        d, k = manifold.d, manifold.k
        return float(_log_areas(d, min(k, d - 1)) + k * (k - 1) / 4 * np.log(2))
    if isinstance(manifold, Orientations):
        return log_volume(manifold.base)
    if isinstance(manifold, Product):
        return sum(map(log_volume, manifold.factors))
    try:
        cubature = Cubature.about(manifold, manifold.pack(manifold.random_uniform(64, 0)))
        return cubature.integrate(lambda points: np.zeros(len(points))).log_value
    except NoQuadrature:
        if not (isinstance(manifold, Region) and manifold.base.compact):
            raise
        share = manifold.contains(manifold.base.random_uniform(SHARE_DRAWS, 0)).mean()
        return log_volume(manifold.base) + float(np.log(share))


def log_reference(manifold: Manifold) -> float:
    """What to add to a `log_normalizer`, for the log of the integral over volume."""
    return log_volume(manifold) if manifold.compact else 0.0

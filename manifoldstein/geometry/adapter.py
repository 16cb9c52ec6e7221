"""Accepts geomstats spaces in place of manifolds."""

from typing import Any

from manifoldstein.geometry.geomstats_spaces import counterpart
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.product import Product


def as_manifold(space: Any) -> Manifold:
    """`space` itself, or our manifold for a geomstats space."""
    return counterpart(space, Product)

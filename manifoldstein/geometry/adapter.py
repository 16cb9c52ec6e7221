"""Accepts geomstats spaces in place of manifolds, without importing geomstats."""

from typing import Any

from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal, Stiefel


def as_manifold(space: Any) -> Manifold:
    """`space` itself, or our manifold for a geomstats space."""
    if isinstance(space, Manifold):
        return space
    kind = type(space)
    if kind.__module__.startswith("geomstats."):
        match kind.__name__:
            case "Euclidean":
                return Euclidean(space.dim)
            case "Hypersphere" if not space.intrinsic:
                return Sphere(space.dim)
            case "_SpecialOrthogonalMatrices":
                return SpecialOrthogonal(space.n)
            case "Stiefel":
                return Stiefel(space.n, space.p)
        raise ValueError(
            f"This geomstats space ({kind.__name__}) is not supported. Euclidean, Hypersphere "
            "(extrinsic points), SpecialOrthogonal (matrix points) and Stiefel are."
        )
    raise ValueError(f"Expected a manifold, such as Sphere(2), not {space!r}.")

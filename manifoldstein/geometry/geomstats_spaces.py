"""Our manifold for each geomstats space, found without importing geomstats."""

from collections.abc import Callable
from typing import Any

from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.grassmannian import Grassmannian
from manifoldstein.geometry.hyperbolic import Hyperboloid, SPDMatrices
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal, Stiefel


def _has_metric(space: Any, name: str) -> bool:
    """Another metric would have another volume, and so give a density another meaning."""
    return not hasattr(space, "metric") or type(space.metric).__name__ == name


def counterpart(space: Any, product: Callable[..., Manifold]) -> Manifold:
    """`space` itself, or our manifold for a geomstats space. `product` joins the factors of a product."""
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
            case "Grassmannian":
                return Grassmannian(space.n, space.p)
            case "Hyperboloid":
                return Hyperboloid(space.dim)
            case "SPDMatrices" if _has_metric(space, "SPDAffineMetric"):
                return SPDMatrices(space.n)
            case "ProductManifold":
                return product(*space.factors)
            case "NFoldManifold":
                return product(*[space.base_manifold] * space.n_copies)
        raise ValueError(
            f"This geomstats space ({kind.__name__}) is not supported. Euclidean, Hypersphere "
            "(extrinsic points), SpecialOrthogonal (matrix points), Stiefel, Grassmannian, Hyperboloid, "
            "SPDMatrices (affine-invariant metric) and their products are."
        )
    raise ValueError(f"Expected a manifold, such as Sphere(2), not {space!r}.")

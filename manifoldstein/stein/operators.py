"""Stein operators: what each gives is its degree and its coefficients."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.geometry.boundary import confined
from manifoldstein.geometry.coefficients import Coefficients, Fields, Flat
from manifoldstein.geometry.manifold import Manifold


class SteinOperator(ABC):
    """An operator A with E[A f] = 0 under the model.

    With the fields P and the drift b from `coefficients`, it is ``tr(P∇f) + b·f`` at degree 1
    and ``tr(P∇²f) + b·∇f`` at degree 2. Degree 0 is ``f - E f``, with E from the model's draws.

    A subclass sets `degree` and writes `coefficients`, which returns `Fields`. It then serves as the
    ``operator`` of any test. `check_stein_identity` says whether it is valid.

    References
    ----------
    Xu and Matsuda (2021). Interpretable Stein goodness-of-fit tests on Riemannian manifolds. ICML.

    Examples
    --------
    The turns of the sphere about the three axes have no divergence, so their drift is the score along them.

    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> class Turns(ms.SteinOperator):
    ...     degree = 1
    ...
    ...     def coefficients(self, manifold, points, scores):
    ...         fields = np.cross(np.eye(3), points[:, None])
    ...         return ms.Fields(points, fields, np.einsum("nrd,nd->nr", fields, scores))
    >>> ms.check_stein_identity(ms.VonMisesFisher([0, 0, 1], 3), operator=Turns(), rng=0).passed
    True
    """

    degree: int

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    @abstractmethod
    def coefficients(self, manifold: Manifold, points: Array, scores: Array) -> Coefficients:
        """The coefficients at points where log p has the ordinary gradient `scores`."""

    def at(self, manifold: Manifold, points: Array, scores: Array) -> Coefficients:
        """The coefficients as tests use them: on a region, weighted to vanish on its edge."""
        return confined(manifold, partial(self.coefficients, manifold), points, scores)


@dataclass(frozen=True, repr=False)
class Order(SteinOperator):
    """The operator of order 0, 1 or 2 that depends on no chart."""

    degree: int

    def __repr__(self) -> str:
        return f"order {self.degree}"

    def coefficients(self, manifold: Manifold, points: Array, scores: Array) -> Coefficients:
        if self.degree == 0:
            position = manifold.embed(points)
            return Flat(position, np.empty((len(position), 0)))
        return manifold.coefficients(points, scores)

    at = coefficients  # a region weights its own


class ChartOperator(SteinOperator):
    """The first-order operator of Xu and Matsuda, with one test function a chart coordinate.

    For the chart θ and its volume element J, it is A f = Σᵢ (∂fᵢ/∂θᵢ + fᵢ ∂log(pJ)/∂θᵢ).

    It is for reproducing their paper. Its results depend on the chart, and where the chart has
    poles its features have infinite variance.

    References
    ----------
    Xu and Matsuda (2021). Interpretable Stein goodness-of-fit tests on Riemannian manifolds. ICML.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMises(1, 2).sample(100, rng=0)
    >>> options = {"operator": ms.ChartOperator(), "kernel": ms.VonMisesKernel(1)}
    >>> bool(ms.ksd_test(x, ms.VonMises(0, 2), rng=0, **options).pvalue < 0.01)
    True
    """

    degree = 1

    def coefficients(self, manifold: Manifold, points: Array, scores: Array) -> Coefficients:
        def values(theta: Array) -> Array:
            moved = manifold.pack(manifold.from_chart(theta))
            return np.column_stack([manifold.log_jacobian(theta), manifold.embed(moved), flatten(moved)])

        theta, position = manifold.to_chart(points), manifold.embed(points)
        for alias, _ in manifold.aliases(points[:1]):
            if not np.allclose(np.cos(manifold.to_chart(alias) - theta[:1]), 1):
                raise ValueError(f"The chart of {manifold} covers each point many times. Use operator=1.")
        axes = np.broadcast_to(np.eye(manifold.dim), (len(points), manifold.dim, manifold.dim))
        with np.errstate(all="ignore"):
            partials = manifold.chart_derivatives(values, theta, axes)[0]
        if not np.isfinite(partials).all():
            point = points[np.argwhere(~np.isfinite(partials))[0, 0]].tolist()
            raise ValueError(f"The chart of {manifold} is singular at {point}. Use operator=1.")
        volume, tangents, moves = np.split(partials, [1, 1 + position.shape[1]], axis=2)
        slope = np.einsum("nrs,ns->nr", moves, flatten(manifold.chart_scores(points, scores)))
        return Fields(position, tangents, volume[:, :, 0] + slope)


def as_operator(operator: Any) -> SteinOperator:
    if isinstance(operator, SteinOperator):
        return operator
    if isinstance(operator, int | np.integer) and operator in (0, 1, 2):
        return Order(int(operator))
    raise ValueError(f"operator must be 0, 1, 2 or a SteinOperator, not {operator!r}.")

"""Distances as a user would measure them, for counting the points near a place."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array, flatten, squared_distances
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.region import Region
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.geometry.torus import Circle, Torus


@dataclass(frozen=True)
class Distance:
    """The straight distance in the embedding, with each coordinate divided by its scale."""

    manifold: Manifold
    scales: Array | None = None

    def __str__(self) -> str:
        return "distance in the embedding" if self.scales is None else "distance in scaled coordinates"

    def gaps(self, x: Array, y: Array) -> Array:
        """For all pairs, something that rises with the distance and is quicker to find."""
        scales = 1 if self.scales is None else self.scales
        return squared_distances(self.manifold.embed(x) / scales, self.manifold.embed(y) / scales)

    def of_gaps(self, gaps: Array) -> Array:
        return np.asarray(np.sqrt(np.maximum(gaps, 0)))

    def __call__(self, x: Array, y: Array) -> Array:
        return self.of_gaps(self.gaps(x, y))


class _Arc(Distance):
    def __str__(self) -> str:
        return "angle in radians"

    def of_gaps(self, gaps: Array) -> Array:
        return np.asarray(2 * np.arcsin(np.sqrt(np.clip(gaps / 4, 0, 1))))


class _BetweenAxes(_Arc):
    def gaps(self, x: Array, y: Array) -> Array:
        return np.asarray(2 - 2 * np.abs(x @ y.T))


class _Turn(_Arc):
    """The least rotation that takes one orientation to the other."""

    def __str__(self) -> str:
        return "angle of rotation in radians"

    def gaps(self, x: Array, y: Array) -> Array:
        size, points = x.shape[1], flatten(x)
        traces = np.full((len(x), len(y)), -np.inf)
        for turn in self.manifold.group if isinstance(self.manifold, Orientations) else [np.eye(size)]:
            np.maximum(traces, points @ flatten(y @ turn).T, out=traces)
        return np.asarray(size - traces)


class _Wrapped(Distance):
    def __str__(self) -> str:
        return "distance in radians, with each angle's difference taken the short way round"

    def gaps(self, x: Array, y: Array) -> Array:
        total = np.zeros((len(x), len(y)))
        for here, there in zip(flatten(x).T % (2 * np.pi), flatten(y).T % (2 * np.pi), strict=True):
            apart = np.abs(here[:, None] - there)
            np.minimum(apart, 2 * np.pi - apart, out=apart)
            total += np.square(apart, out=apart)
        return total


class _OfFactors(Distance):
    def __str__(self) -> str:
        return "root of the sum of the factors' squared distances"

    def gaps(self, x: Array, y: Array) -> Array:
        assert isinstance(self.manifold, Product)
        total, start = np.zeros((len(x), len(y))), 0
        for (factor, here), (_, there) in zip(self.manifold.parts(x), self.manifold.parts(y), strict=True):
            stop = start + factor.embed(here[:1]).size
            scales = None if self.scales is None else self.scales[start:stop]
            total += distance_on(factor, scales)(here, there) ** 2
            start = stop
        return total


def distance_on(manifold: Manifold, scales: Array | None = None) -> Distance:
    """Along the manifold where that is an angle. `scales` are those of `column_scales`."""
    if isinstance(manifold, Region):
        return distance_on(manifold.base, scales)
    if isinstance(manifold, Product):
        return _OfFactors(manifold, scales)
    if isinstance(manifold, Orientations) or (isinstance(manifold, SpecialOrthogonal) and manifold.d <= 3):
        return _Turn(manifold)
    if isinstance(manifold, Projective):
        return _BetweenAxes(manifold)
    if isinstance(manifold, Sphere | Circle):
        return _Arc(manifold)
    return _Wrapped(manifold) if isinstance(manifold, Torus) else Distance(manifold, scales)

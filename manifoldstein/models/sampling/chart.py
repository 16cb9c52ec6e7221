"""A density in chart coordinates, where laws with a known density can be fitted to it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from manifoldstein.arrays import Array, Function, flatten
from manifoldstein.geometry.derived import Derived
from manifoldstein.geometry.euclidean import FlatManifold
from manifoldstein.geometry.frames import Frames
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.torus import Torus, wrap
from manifoldstein.models.sampling.starts import where_inside


@cache
def _generic_rotation(d: int) -> Array:
    rotation = np.linalg.qr(np.random.default_rng(d).standard_normal((d, d)))[0]
    rotation[:, 0] *= np.sign(np.linalg.det(rotation))
    return np.asarray(rotation)


def _turned(manifold: Manifold, points: Array, power: int) -> Array:
    """The points after a fixed rotation (power 1) or its inverse (-1).

    People put modes on the axes, which is just where the charts of spheres and rotations are singular.
    """
    if isinstance(manifold, Product):
        return np.hstack([flatten(_turned(factor, part, power)) for factor, part in manifold.parts(points)])
    if isinstance(manifold, Derived):
        return _turned(manifold.base, points, power)
    if not isinstance(manifold, Frames):
        return points
    rotation = _generic_rotation(manifold.d)
    rotation = rotation if power > 0 else rotation.T
    return np.asarray(points @ rotation.T if points.ndim == 2 else rotation @ points)


def angle_columns(manifold: Manifold) -> Array:
    """Which of a flattened point's own coordinates are angles."""
    if isinstance(manifold, Product):
        return np.concatenate([angle_columns(factor) for factor in manifold.factors])
    if isinstance(manifold, Derived):
        return angle_columns(manifold.base)
    return np.full(int(np.prod(manifold.shape)), isinstance(manifold, Torus))


def with_angles_wrapped(manifold: Manifold, points: Array) -> Array:
    """The same points, with their angles in [-π, π)."""
    angles = angle_columns(manifold).reshape(manifold.shape)
    return np.where(angles, wrap(points), points) if angles.any() else points


@dataclass(frozen=True)
class Chart:
    manifold: Manifold
    log_density: Function

    def coordinates(self, points: Array) -> Array:
        turned = _turned(self.manifold, points, 1)
        return self.manifold.to_chart(self.manifold.written_like(turned, turned))

    def points(self, theta: Array) -> Array:
        return _turned(self.manifold, self.manifold.pack(self.manifold.from_chart(theta)), -1)

    def offsets(self, theta: Array, centre: Array) -> Array:
        """theta - centre, the short way round in each angle."""
        offsets, angles = theta - centre, self.manifold.chart_angles
        if angles.any():
            offsets -= 2 * np.pi * angles * np.rint(offsets / (2 * np.pi))
        return np.asarray(offsets)

    def mean(self, theta: Array) -> Array:
        directions = np.arctan2(np.sin(theta).mean(axis=0), np.cos(theta).mean(axis=0))
        return np.asarray(np.where(self.manifold.chart_angles, directions, theta.mean(axis=0)))

    def heights(self, theta: Array) -> Array:
        """The log density of the coordinates: -inf for those that are no point, or would count one twice."""
        with np.errstate(all="ignore"):
            points = self.points(theta)
            if isinstance(self.manifold, FlatManifold):
                values = self.log_density(points)
            else:
                gap = np.abs(self.offsets(self.coordinates(points), theta))
                inside = (gap <= 1e-6 * (1 + np.abs(theta))).all(axis=1) & self.manifold.contains(points)
                volume = where_inside(self.manifold.log_jacobian, theta, inside)
                values = volume + where_inside(self.log_density, points, inside)
        return np.where(np.isfinite(values), values, -np.inf)

"""Directions."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed, normalize, positive_integer, row_dot
from manifoldstein.geometry.coefficients import Coefficients, Round, Roundness, sphere_tangent
from manifoldstein.geometry.frames import Frames
from manifoldstein.geometry.manifold import TOLERANCE


class UnitVectors(Frames):
    """What directions and axes share: a point is written as a unit vector in R^(dim + 1)."""

    def __init__(self, dim: int) -> None:
        size = positive_integer(dim, "dim") + 1
        super().__init__(size, 1, (size,))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dim})"

    def from_chart(self, theta: Array) -> Array:
        # With one column the turns collapse to running products, and their inverse to running sums.
        sines, ones = np.cumprod(np.sin(theta)[:, ::-1], axis=1)[:, ::-1], np.ones((len(theta), 1))
        return np.asarray(np.hstack([sines, ones]) * np.hstack([ones, np.cos(theta)]))

    def to_chart(self, x: Array) -> Array:
        points = self.pack(x)
        lengths = np.sqrt(np.cumsum(points[:, :-1] ** 2, axis=1))
        lengths[:, 0] = points[:, 0]
        return np.asarray(np.arctan2(lengths, points[:, 1:]))

    def project(self, x: Array) -> Array:
        return normalize(self.pack(x))

    def check(self, x: Any) -> Array:
        points = self.pack(x)
        with np.errstate(all="ignore"):
            exact = (np.abs(row_dot(points, points) - 1) < 4e-15).all()
        return points if exact else super().check(points)

    def random_uniform(self, n: int, rng: Seed = None) -> Array:
        return normalize(np.random.default_rng(rng).standard_normal((n, self.d)))

    def refuse_strays(self, points: Array) -> None:
        lengths = np.sqrt(row_dot(points, points))
        for row in np.flatnonzero(np.abs(lengths - 1) > TOLERANCE * (1 + 1e-9))[:1]:
            raise ValueError(
                f"Row {row} has length {lengths[row]:.6g}, but points of {self} are unit vectors. "
                "If only the direction matters, divide each row by its length."
            )


class Sphere(UnitVectors):
    """Directions: S^dim, the vectors x in R^(dim + 1) with |x| = 1.

    A sample has shape (n, dim + 1). Densities are relative to surface area, and kernels act on the vectors
    themselves. A row whose length is within 0.001 of 1 is normalised, and any other is refused.

    Parameters
    ----------
    dim : int
        The dimension of the surface: 2 for directions in space.

    References
    ----------
    Mardia and Jupp (2000). Directional Statistics. Wiley.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> ms.Sphere(2).check([[0, 0, 1.0005], [0.6, 0.8, 0]]).round(6).tolist()
    [[0.0, 0.0, 1.0], [0.6, 0.8, 0.0]]
    """

    def uphill(self, points: Array, gradients: Array) -> Array:
        return sphere_tangent(points, gradients)

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        space = Roundness(
            squared_radius=1, eigenvalue=self.dim, overlap=(self.dim - 1, 0), tangent_part=sphere_tangent
        )
        return Round(points, sphere_tangent(points, scores), -self.dim * points, space)

"""Angles: the circle and its powers."""

import numpy as np

from manifoldstein.arrays import Array, Seed, flatten
from manifoldstein.geometry.coefficients import Blocks, Coefficients, Round, Roundness, sphere_tangent
from manifoldstein.geometry.euclidean import FlatManifold

UNIT_CIRCLE = Roundness(squared_radius=1, eigenvalue=1, overlap=(0, 0), tangent_part=sphere_tangent)


def wrap(angles: Array) -> Array:
    """The same angles in [-π, π)."""
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)


def cos_sin(angles: Array) -> tuple[Array, Array]:
    """Both from the tangent of the half angle, which is as exact and several times faster."""
    half = np.tan(0.5 * angles)
    scale = 2 / (1 + half * half)
    half *= scale
    scale -= 1
    return scale, half


class Torus(FlatManifold):
    """Several angles at once: T^dim, in which θ and θ + 2π are the same angle.

    A sample has shape (n, dim), in radians. Densities are relative to dθ₁…dθ_dim, and kernels act on the
    (cos θ, sin θ) of each angle. Values that look like degrees are refused.

    Parameters
    ----------
    dim : int
        The number of angles.

    References
    ----------
    Mardia and Jupp (2000). Directional Statistics. Wiley.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> ms.Torus(2).embed(np.radians([[0, 60]])).round(3).tolist()
    [[1.0, 0.0, 0.5, 0.866]]
    """

    compact = True

    def embed(self, x: Array) -> Array:
        angles = self.to_chart(x).T
        return np.stack(cos_sin(angles), axis=1).reshape(2 * self.dim, -1).T

    def uphill(self, points: Array, gradients: Array) -> Array:
        cos, sin = cos_sin(flatten(points))
        return np.asarray(cos * gradients[:, 1::2] - sin * gradients[:, 0::2]).reshape(points.shape)

    @property
    def chart_angles(self) -> Array:
        return np.ones(self.dim, dtype=bool)

    def random_uniform(self, n: int, rng: Seed = None) -> Array:
        return np.random.default_rng(rng).uniform(-np.pi, np.pi, (n, *self.shape))

    def random_move(self, points: Array, size: Array, rng: np.random.Generator) -> Array:
        return wrap(points + self.pack(size[:, None] * rng.standard_normal((len(points), self.dim))))

    def aliases(self, points: Array) -> list[tuple[Array, str]]:
        rule = "periodic in its angles: it changes when 2π is added to angle {}"
        return [
            (points + 2 * np.pi * turn.reshape(self.shape), rule.format(index))
            for index, turn in enumerate(np.eye(self.dim))
        ]

    def written_like(self, points: Array, examples: Array) -> Array:
        return wrap(points) if examples.min() < 0 else points % (2 * np.pi)

    def refuse_strays(self, points: Array) -> None:
        angles = flatten(points)
        if max(angles.max(initial=0), -angles.min(initial=0)) <= 2 * np.pi:
            return
        # Radians may stray past one turn, but not past two, and not as whole numbers.
        limit = 2 * np.pi if (angles == np.round(angles)).all() else 4 * np.pi
        for row, column in np.argwhere(np.abs(angles) > limit)[:1]:
            raise ValueError(
                f"Row {row} holds the angle {angles[row, column]:g}, which looks like degrees. "
                "Angles are radians: use np.radians(x), or x % (2 * np.pi) for unwrapped radians."
            )

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        circles: list[Coefficients] = []
        for angle, score in zip(flatten(points).T, flatten(scores).T, strict=True):
            cos, sin = cos_sin(angle)
            position, gradient = np.stack([cos, sin]).T, np.stack([-score * sin, score * cos]).T
            circles.append(Round(position, gradient, -position, UNIT_CIRCLE))
        return Blocks(circles)


class Circle(Torus):
    """One angle, with θ and θ + 2π the same point.

    A sample has shape (n,), in radians. Densities are relative to dθ, and kernels act on (cos θ, sin θ).
    Values that look like degrees are refused.

    References
    ----------
    Mardia and Jupp (2000). Directional Statistics. Wiley.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> ms.Circle().embed(np.radians([30, 390])).round(3).tolist()
    [[0.866, 0.5], [0.866, 0.5]]
    """

    def __init__(self) -> None:
        self.dim, self.shape = 1, ()

    def __repr__(self) -> str:
        return "Circle()"

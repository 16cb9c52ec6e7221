"""The box of chart coordinates that covers a manifold once."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.geometry.torus import wrap
from manifoldstein.models.columns import log_sums_and_shares

REACH = 20.0  # of a stretched coordinate with no end: about 2·10⁸ times the points' spread
PROBES = 32  # along a line, in each round of the search for a wall
COPY_PULL = 6.0  # a copy a quarter turn away then has e⁻¹² of the weight
REGULAR = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # a rotation far from the poles of the chart
STARTS = 6  # points from which the walls are sought


class NoQuadrature(ValueError):
    """Quadrature does not give this integral."""


def chart_points(manifold: Manifold, theta: Array) -> tuple[Array, Array]:
    """The points at these coordinates, and which are points that the chart gives just these coordinates."""
    with np.errstate(all="ignore"):
        points = manifold.pack(manifold.from_chart(theta))
        gap = manifold.to_chart(points) - theta
        gap -= 2 * np.pi * manifold.chart_angles * np.rint(gap / (2 * np.pi))
        valid = (np.abs(gap) <= 1e-7 * (1 + np.abs(theta))).all(axis=1) & manifold.contains(points)
        if not manifold.compact:
            valid &= np.isfinite(manifold.embed(points)).all(axis=1)
    return points, valid


def _stretched(steps: Array, angles: Array) -> Array:
    return np.where(angles, steps, np.sinh(steps))


def _walls(manifold: Manifold, starts: Array, scale: Array) -> Array:
    """Where the chart ends, down and up each coordinate from each start: (starts, 2, dim), or infinite."""
    dim, angles = manifold.dim, manifold.chart_angles
    lines = np.array([-1, 1])[:, None, None] * np.eye(dim)  # (side, line, coordinate)
    inside = np.zeros((len(starts), 2, dim))
    width, found = np.where(angles, 2 * np.pi, REACH), np.zeros(inside.shape, dtype=bool)
    for _ in range(7):
        width = width / PROBES
        steps = inside + np.arange(1, PROBES + 1)[:, None, None, None] * width
        theta = starts[:, None, None] + (scale * _stretched(steps, angles))[..., None] * lines
        valid = chart_points(manifold, theta.reshape(-1, dim))[1].reshape(steps.shape)
        found |= ~valid.all(axis=0)
        if not found.any():
            break
        inside += width * np.cumprod(valid, axis=0).sum(axis=0)
    lengths = np.where(found, scale * _stretched(inside, angles), np.inf)
    return np.asarray(starts[:, None] + np.array([[-1], [1]]) * lengths)


def _turn_off_poles(manifold: Manifold, points: Array) -> Array | None:
    """For rotations of space, the turn that takes `REGULAR` to the most central point.

    Near the identity, where rotations often lie, Euler angles would draw a cluster out into a thin ridge.
    """
    if not isinstance(manifold, SpecialOrthogonal | Orientations) or manifold.dim != 3:
        return None
    position = manifold.embed(points)
    return np.asarray(points[np.argmin(np.sum((position - position.mean(axis=0)) ** 2, axis=1))] @ REGULAR.T)


def _log_copy_weights(manifold: Orientations, points: Array) -> Array:
    """Smooth weights that average 1 over the copies of an orientation, and favour that nearest `REGULAR`.

    They leave the integral of a symmetric density as it is, and spare the nodes for most of its modes.
    """
    pull = COPY_PULL * flatten(REGULAR @ manifold.group) @ flatten(points).T
    own = COPY_PULL * flatten(points) @ REGULAR.ravel()
    return np.asarray(own - log_sums_and_shares(pull)[0] + np.log(len(pull)))


@dataclass(frozen=True)
class ChartBox:
    """A box of coordinates u. An angle is centre + u, and any other coordinate centre + scale·sinh u."""

    manifold: Manifold
    centre: Array
    scale: Array
    bounds: Array  # (2, dim)
    hints: Array  # the u of points at which a density is known to have mass
    turn: Array | None  # by which the chart's rotations are multiplied

    @classmethod
    def about(cls, manifold: Manifold, points: Array) -> "ChartBox":
        """The box of the whole manifold, centred and scaled to suit these points."""
        if (turn := _turn_off_poles(manifold, points)) is not None:
            points = turn.T @ points
        angles, theta = manifold.chart_angles, manifold.to_chart(points)
        middle = np.where(angles, np.angle(np.exp(1j * theta).sum(axis=0)), np.median(theta, axis=0))
        spread = np.median(np.abs(theta - middle), axis=0)
        scale = np.where(angles | (spread == 0), 1, 3 * spread)
        volume = manifold.log_jacobian(theta)  # it vanishes where the chart is singular
        regular = theta[(volume >= np.median(volume)) & chart_points(manifold, theta)[1]]
        if not len(regular):
            raise NoQuadrature("The points lie where the chart is singular.")
        walls = _walls(manifold, regular[:: 1 + len(regular) // STARTS], scale)
        finite = np.where(np.isfinite(walls), walls, 0)
        nearby = walls - 2 * np.pi * angles * np.rint((finite - finite[0]) / (2 * np.pi))
        straight = np.isclose((nearby - middle) / scale, (walls[0] - middle) / scale, 1e-6, 1e-6).all(axis=0)
        if (angles & ~straight).any() or (manifold.edges(points).size and not straight.all()):
            raise NoQuadrature(f"{manifold} is no box in its chart.")
        # A wall that is not straight is where the numbers overflow, and no density has mass there.
        ends = np.where(straight, walls[0], [[-np.inf], [np.inf]])
        walled = np.isfinite(ends).all(axis=0)
        centre = np.where(angles & walled, np.where(walled, ends, 0).mean(axis=0), middle)
        limit = np.where(angles, np.pi, REACH)
        bounds = np.clip(np.where(angles, ends - centre, np.arcsinh((ends - centre) / scale)), -limit, limit)
        # A symmetry repeats each mode, though the points need show only one of its copies.
        offsets = (
            np.vstack([theta, *(manifold.to_chart(x) for x, _ in manifold.aliases(points[:16]))]) - centre
        )
        hints = np.where(angles, wrap(offsets), np.arcsinh(offsets / scale))
        if (np.abs(hints - np.clip(hints, *bounds)) > 1e-2).any():
            raise NoQuadrature(f"{manifold} is no box in its chart.")
        return cls(manifold, centre, scale, bounds, np.clip(hints, *bounds), turn)

    def points(self, u: Array) -> tuple[Array, Array]:
        """The points at u, and the log of the volume element, which is -inf where there is no point."""
        angles = self.manifold.chart_angles
        theta = self.centre + self.scale * _stretched(u, angles)
        points, valid = chart_points(self.manifold, theta)
        volume = np.full(len(u), -np.inf)
        stretch = np.log(self.scale * np.cosh(u))[:, ~angles].sum(axis=1)
        volume[valid] = self.manifold.log_jacobian(theta[valid]) + stretch[valid]
        if isinstance(self.manifold, Orientations):
            volume += _log_copy_weights(self.manifold, points)
        if self.turn is not None:
            points = self.turn @ points
        return points, np.where(np.isfinite(volume), volume, -np.inf)

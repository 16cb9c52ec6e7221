"""Expectations under a model: by a product rule in the chart, or by draws."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import roots_legendre, softmax

from manifoldstein.arrays import Array
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import wrap
from manifoldstein.models.model import Model

MOST_DIMENSIONS = 3
NODE_COUNTS = {1: (48, 96, 192, 400, 1000), 2: (450, 900, 1800, 3600), 3: (2000, 4000)}


@dataclass(frozen=True)
class Nodes:
    """Points with weights that sum to one. They are `drawn` at random, or those of a rule."""

    points: Array
    weights: Array
    drawn: bool

    @classmethod
    def of_draws(cls, points: Array) -> "Nodes":
        return cls(points, np.full(len(points), 1 / len(points)), True)

    def pair_mean(self, total: Array | float, diagonal: Array | float) -> Array:
        """E g(x, y) for independent x and y, from the weighted means of g over all pairs and of g(x, x).

        A draw is not independent of itself, so for draws this is the U-statistic.
        """
        n = len(self.weights)
        return np.asarray((n * total - diagonal) / (n - 1) if self.drawn else total)


def _in_chart(manifold: Manifold, theta: Array) -> Array:
    """Which coordinates are those of a point, and the ones that the chart gives it."""
    with np.errstate(all="ignore"):
        points = manifold.pack(manifold.from_chart(theta))
        gap = manifold.to_chart(points) - theta
        gap = np.where(manifold.chart_angles, wrap(gap), gap)
        return np.asarray((np.abs(gap) <= 1e-7 * (1 + np.abs(theta))).all(axis=1) & manifold.contains(points))


def _coordinates(manifold: Manifold, points: Array) -> tuple[Array, Array]:
    """The chart coordinates of the points, with angles about their mean, and those means."""
    theta = np.vstack([manifold.to_chart(x) for x in (points, *(x for x, _ in manifold.aliases(points)))])
    centre = np.angle(np.exp(1j * theta).sum(axis=0))
    return np.where(manifold.chart_angles, centre + wrap(theta - centre), theta), centre


def _walls(manifold: Manifold, start: Array, corner: Array) -> Array:
    """How far towards `corner` each coordinate can go alone from `start`, and stay in the chart."""
    inside, outside = start.copy(), corner.copy()
    alone = np.eye(manifold.dim, dtype=bool)
    for _ in range(45):
        middle = (inside + outside) / 2
        valid = _in_chart(manifold, np.where(alone, middle, start))
        inside, outside = np.where(valid, middle, inside), np.where(valid, outside, middle)
    return inside


def _line_rule(low: float, high: float, count: int, smooth_ends: bool) -> tuple[Array, Array]:
    """Midpoints, which converge fastest if the integrand is periodic or has died out, or else Gauss's."""
    if smooth_ends:
        return low + (high - low) * (np.arange(count) + 0.5) / count, np.ones(count)
    nodes, weights = roots_legendre(count)
    return low + (high - low) * (nodes + 1) / 2, weights


def _box_rule(manifold: Manifold, draws: Array, count: int, margin: float) -> tuple[Array, Array] | None:
    """A rule on the box about the draws, cut to the chart. None if what is left of it is no box."""
    theta, centre = _coordinates(manifold, draws)
    start = theta[np.argmin(np.sum(((theta - theta.mean(axis=0)) / theta.std(axis=0)) ** 2, axis=1))]
    reach, turn = margin * np.ptp(theta, axis=0), np.where(manifold.chart_angles, np.pi, np.inf)
    wanted = np.clip([theta.min(axis=0) - reach, theta.max(axis=0) + reach], centre - turn, centre + turn)
    low, high = box = np.array([_walls(manifold, start, corner) for corner in wanted])
    if ((theta < low - 1e-6) | (theta > high + 1e-6)).any():
        return None
    alone = np.eye(manifold.dim, dtype=bool)
    ends = [np.where(alone, end, start) for end in box]
    first, last = (manifold.embed(manifold.from_chart(end)) for end in ends)
    # On axes the two poles are one point too, but the volume has a kink there.
    at_pole = (
        manifold.log_jacobian(0.999999 * ends[0] + 1e-6 * start) < manifold.log_jacobian(start[None]) - 8
    )
    periodic = np.isclose(first, last, atol=1e-6).all(axis=1) & ~at_pole
    smooth_ends = periodic | (np.abs(box - wanted) < 1e-9 * (high - low)).all(axis=0)
    shares = 1 + periodic  # a whole turn is twice as long as the way from pole to pole
    counts = np.round(shares * (count / shares.prod()) ** (1 / manifold.dim)).astype(int)
    lines = [_line_rule(*line) for line in zip(low, high, counts, smooth_ends, strict=True)]
    nodes, weights = (
        np.stack(np.meshgrid(*part), -1).reshape(-1, manifold.dim) for part in zip(*lines, strict=True)
    )
    return (nodes, weights.prod(axis=1)) if _in_chart(manifold, nodes).all() else None


def _agrees(manifold: Manifold, nodes: Nodes, draws: Array) -> bool:
    """Whether rule and draws have the same mean. They do not if a narrow mode fell between the nodes."""
    position = manifold.embed(draws)
    gap = np.abs(nodes.weights @ manifold.embed(nodes.points) - position.mean(axis=0))
    return bool((gap <= 5 * position.std(axis=0) / np.sqrt(len(draws)) + 1e-9).all())


def rules(model: Model, draws: Array) -> Iterator[Nodes | None]:
    """Ever finer and wider rules for the model, of which `draws` show where its mass lies.

    None stands for a rule that is plainly unfit. There are no rules above three dimensions.
    """
    manifold = model.manifold
    if manifold.dim > MOST_DIMENSIONS or not model.has_log_density:
        return
    for level, count in enumerate(NODE_COUNTS[manifold.dim]):
        rule = _box_rule(manifold, draws, count, margin=0.3 + 0.1 * level)
        if rule is None:
            return
        theta, sizes = rule
        points = manifold.pack(manifold.from_chart(theta))
        with np.errstate(all="ignore"):
            weights = softmax(model.log_density_at(points) + manifold.log_jacobian(theta) + np.log(sizes))
        kept = weights > 1e-16
        nodes = Nodes(points[kept], weights[kept], False)
        yield nodes if kept.any() and _agrees(manifold, nodes, draws) else None


def require_model(model: object, name: str) -> Model:
    if not isinstance(model, Model):
        raise ValueError(
            f"{name} must be one model with all its parameters given, such as VonMises(0, 2), not {model!r}."
        )
    return model

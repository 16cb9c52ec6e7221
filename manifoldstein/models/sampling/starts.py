"""The wide laws from which proposals and chains start, and a density relative to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import gammaln

from manifoldstein.arrays import Array, Function, row_dot
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import wrap

Walk: TypeAlias = Callable[[Array, Array, np.random.Generator], Array]  # of states, and each one's step size


def where_inside(log_density: Function, points: Array, inside: Array) -> Array:
    """The log density at the rows that are `inside`, and -inf at the others, where it is not called."""
    if inside.all():
        return log_density(points)
    values = np.full(len(points), -np.inf)
    if inside.any():
        values[inside] = log_density(points[inside])
    return values


class UniformStart:
    """On a compact manifold the chains start from the uniform law, and their states are points."""

    def __init__(self, manifold: Manifold) -> None:
        self.manifold = manifold

    def walk_like(self, states: Array) -> Walk:
        """A symmetric random step that suits a population of states."""
        return self.manifold.random_move

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.manifold.pack(self.manifold.random_uniform(n, rng))

    def states(self, points: Array) -> Array:
        return points

    def points(self, states: Array) -> Array:
        return states

    def log_densities(self, states: Array, log_density: Function) -> tuple[Array, Array]:
        """Those of the start and of the target, relative to one measure."""
        return np.zeros(len(states)), where_inside(log_density, states, self.manifold.contains(states))


class ChartStart(UniformStart):
    """Elsewhere they start from a wide Student law in the chart, and their states are coordinates."""

    DEGREES = 3

    def __init__(self, manifold: Manifold, hints: Array | None) -> None:
        self.manifold = manifold
        self.centre, self.root = np.zeros(manifold.dim), 5 * np.eye(manifold.dim)
        if hints is not None and len(hints) > 1:
            theta = self.states(hints)
            self.centre, self.root = (theta.mean(axis=0), 1.2 * self._root(theta, ridge=2 / len(theta)))

    @staticmethod
    def _root(theta: Array, ridge: float) -> Array:
        covariance = np.atleast_2d(np.cov(theta.T))
        variances = np.diag(covariance)
        return np.linalg.cholesky(covariance + np.diag(np.where(variances > 0, ridge * variances, 1)))

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        stretch = np.sqrt(self.DEGREES / rng.chisquare(self.DEGREES, (n, 1)))
        return np.asarray(self.centre + stretch * rng.standard_normal((n, len(self.root))) @ self.root.T)

    def walk_like(self, states: Array) -> Walk:
        root, angles = self._root(states, ridge=1e-9), self.manifold.chart_angles

        def walk(theta: Array, size: Array, rng: np.random.Generator) -> Array:
            moved = theta + size[:, None] * (rng.standard_normal(theta.shape) @ root.T)
            moved[:, angles] = wrap(moved[:, angles])
            return np.asarray(moved)

        return walk

    def states(self, points: Array) -> Array:
        # An angle that was free to wind on would give the chains no density to settle in.
        theta = self.manifold.to_chart(points)
        return np.where(self.manifold.chart_angles, wrap(theta), theta)

    def points(self, states: Array) -> Array:
        return self.manifold.pack(self.manifold.from_chart(states))

    def log_densities(self, states: Array, log_density: Function) -> tuple[Array, Array]:
        dim, degrees = len(self.root), self.DEGREES
        standard = (states - self.centre) @ np.linalg.inv(self.root).T
        start = gammaln((degrees + dim) / 2) - gammaln(degrees / 2) - dim / 2 * np.log(degrees * np.pi)
        start -= np.log(np.diag(self.root)).sum()
        start -= (degrees + dim) / 2 * np.log1p(row_dot(standard, standard) / degrees)
        points = self.points(states)
        if isinstance(self.manifold, Euclidean):
            return start, log_density(points)
        # Coordinates outside the chart's own domain are no points, or would count a point twice.
        inside = np.isclose(self.states(points), states, rtol=1e-6).all(axis=1)
        inside &= np.isfinite(self.manifold.embed(points)).all(axis=1) & self.manifold.contains(points)
        volume = where_inside(self.manifold.log_jacobian, states, inside)
        return start, volume + where_inside(log_density, points, inside)


@dataclass
class Target:
    start: UniformStart
    log_density: Function

    @classmethod
    def of(cls, manifold: Manifold, log_density: Function, hints: Array | None) -> "Target":
        return cls(UniformStart(manifold) if manifold.compact else ChartStart(manifold, hints), log_density)

    def evaluate(self, states: Array) -> tuple[Array, Array]:
        """The start's log density, and the log ratio of the target to it."""
        with np.errstate(all="ignore"):
            start, target = self.start.log_densities(states, self.log_density)
            return start, np.where(np.isfinite(target), target - start, -np.inf)

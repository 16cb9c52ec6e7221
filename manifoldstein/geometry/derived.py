"""The base of quotients and regions, whose points are written as those of another manifold."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, Seed
from manifoldstein.geometry.manifold import Manifold


class Derived(Manifold):
    """Does everything as `base` does. A subclass overrides what differs."""

    def __init__(self, base: Manifold) -> None:
        self.base = base
        self.dim, self.shape, self.compact = base.dim, base.shape, base.compact

    def from_chart(self, theta: Array) -> Any:
        return self.base.from_chart(theta)

    def to_chart(self, x: Array) -> Array:
        return self.base.to_chart(x)

    def inverse_metric(self, theta: Array) -> Array:
        return self.base.inverse_metric(theta)

    def log_jacobian(self, theta: Array) -> Array:
        return self.base.log_jacobian(theta)

    def embed(self, x: Array) -> Array:
        return self.base.embed(x)

    def project(self, x: Array) -> Array:
        return self.base.project(x)

    def random_uniform(self, n: int, rng: Seed = None) -> Any:
        return self.base.random_uniform(n, rng)

    def random_move(self, points: Array, size: Array, rng: np.random.Generator) -> Array:
        return self.base.random_move(points, size, rng)

    @property
    def chart_angles(self) -> Array:
        return self.base.chart_angles

    def in_domain(self, points: Array) -> Array:
        return self.base.in_domain(points)

    def aliases(self, points: Array) -> list[tuple[Array, str]]:
        return self.base.aliases(points)

    def written_like(self, points: Array, examples: Array) -> Array:
        return self.base.written_like(points, examples)

    def chart_scores(self, points: Array, scores: Array) -> Array:
        return self.base.chart_scores(points, scores)

    def pack(self, x: Any) -> Array:
        return self.base.pack(x)

    def unpack(self, points: Array) -> Any:
        return self.base.unpack(points)

    def refuse_strays(self, points: Array) -> None:
        self.base.refuse_strays(points)

    def difference_steps(self, points: Array) -> Array:
        return self.base.difference_steps(points)

    def calculus(self, function: Function, points: Array, room: Array | float = 1.0) -> tuple[Array, Array]:
        return self.base.calculus(function, points, room)

"""Products of manifolds: cylinders, poses."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, Seed, flatten
from manifoldstein.geometry.coefficients import Blocks, Coefficients
from manifoldstein.geometry.geomstats_spaces import counterpart
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.poses import are_poses, pose_parts


def _join(parts: Iterable[Array]) -> Array:
    return np.hstack([flatten(part) for part in parts])


class Product(Manifold):
    """The product of manifolds, whose points have one part on each factor.

    A sample is a tuple with one sample for each factor. Volumes multiply, and kernels act on the factors'
    embeddings side by side. A product of SO(3) and R³ also takes poses as 4 × 4 matrices.

    Parameters
    ----------
    *factors : Manifold
        At least one. Spaces of geomstats serve too.

    References
    ----------
    Lee (2018). Introduction to Riemannian Manifolds, second edition. Springer.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> cylinder = ms.Product(ms.Circle(), ms.Euclidean(1))
    >>> directions, speeds = [0.0, 1.0], [7.5, 3.0]
    >>> cylinder.embed((directions, speeds)).round(2).tolist()
    [[1.0, 0.0, 7.5], [0.54, 0.84, 3.0]]
    """

    def __init__(self, *factors: Any) -> None:
        if not factors:
            raise ValueError("A Product needs at least one factor.")
        self.factors = tuple(counterpart(factor, Product) for factor in factors)
        self._ends = np.cumsum([int(np.prod(factor.shape)) for factor in self.factors])
        self._chart_ends = np.cumsum([factor.dim for factor in self.factors])
        self.dim, self.shape = int(self._chart_ends[-1]), (int(self._ends[-1]),)
        self.compact = all(factor.compact for factor in self.factors)

    def __repr__(self) -> str:
        return f"Product({', '.join(map(repr, self.factors))})"

    def pack(self, x: Any) -> Array:
        if isinstance(x, np.ndarray) and x.shape[1:] == self.shape:
            return super().pack(x)
        if isinstance(x, np.ndarray) and all(
            x.shape[1:] == (len(self.factors), *factor.shape) for factor in self.factors
        ):  # like factors side by side, as geomstats stacks them
            return super().pack(flatten(x))
        shapes = [factor.shape for factor in self.factors]
        if sorted(shapes) == [(3,), (3, 3)] and are_poses(x):
            x = pose_parts(x) if shapes[0] == (3, 3) else pose_parts(x)[::-1]
        if not isinstance(x, tuple | list) or len(x) != len(self.factors):
            raise ValueError(f"A sample on {self} is a tuple of {len(self.factors)} samples.")
        parts = [factor.pack(part) for factor, part in zip(self.factors, x, strict=True)]
        if len({len(part) for part in parts}) > 1:
            raise ValueError(f"The factors' samples differ in length: {[len(p) for p in parts]}.")
        return _join(parts)

    def unpack(self, points: Array) -> tuple[Any, ...]:
        starts = [0, *self._ends[:-1]]
        return tuple(
            factor.unpack(points[:, start:end].reshape((len(points), *factor.shape)))
            for factor, start, end in zip(self.factors, starts, self._ends, strict=True)
        )

    def parts(self, x: Any) -> list[tuple[Manifold, Array]]:
        """Each factor, with its part of the sample, packed."""
        parts = zip(self.factors, self.unpack(self.pack(x)), strict=True)
        return [(factor, factor.pack(part)) for factor, part in parts]

    def _charts(self, theta: Array) -> list[tuple[Manifold, Array]]:
        return list(zip(self.factors, np.split(theta, self._chart_ends[:-1], axis=1), strict=True))

    def _replace(self, points: Array, index: int, part: Array) -> Array:
        return _join(part if i == index else old for i, (_, old) in enumerate(self.parts(points)))

    def from_chart(self, theta: Array) -> tuple[Any, ...]:
        return tuple(factor.from_chart(part) for factor, part in self._charts(theta))

    def to_chart(self, x: Any) -> Array:
        return _join(factor.to_chart(part) for factor, part in self.parts(x))

    def inverse_metric(self, theta: Array) -> Array:
        inverse = np.zeros((len(theta), self.dim, self.dim))
        for (factor, part), end in zip(self._charts(theta), self._chart_ends, strict=True):
            inverse[:, end - factor.dim : end, end - factor.dim : end] = factor.inverse_metric(part)
        return inverse

    def log_jacobian(self, theta: Array) -> Array:
        return np.asarray(sum(factor.log_jacobian(part) for factor, part in self._charts(theta)))

    def embed(self, x: Any) -> Array:
        return _join(factor.embed(part) for factor, part in self.parts(x))

    def project(self, x: Any) -> Array:
        return _join(factor.project(part) for factor, part in self.parts(x))

    @property
    def chart_angles(self) -> Array:
        return np.concatenate([factor.chart_angles for factor in self.factors])

    def random_uniform(self, n: int, rng: Seed = None) -> tuple[Any, ...]:
        generator = np.random.default_rng(rng)
        return tuple(factor.random_uniform(n, generator) for factor in self.factors)

    def random_move(self, points: Array, size: Array, rng: np.random.Generator) -> Array:
        return _join(factor.random_move(part, size, rng) for factor, part in self.parts(points))

    def edges(self, points: Array) -> Array:
        return _join(factor.edges(part) for factor, part in self.parts(points))

    def in_domain(self, points: Array) -> Array:
        return np.asarray(np.all([factor.in_domain(part) for factor, part in self.parts(points)], axis=0))

    def retract(self, x: Any, step: Any) -> Array:
        parts = zip(self.parts(x), self.parts(step), strict=True)
        return _join(factor.retract(part, move) for (factor, part), (_, move) in parts)

    def aliases(self, points: Array) -> list[tuple[Array, str]]:
        return [
            (self._replace(points, index, alias), f"{rule} (factor {index})")
            for index, (factor, part) in enumerate(self.parts(points))
            for alias, rule in factor.aliases(part)
        ]

    def chart_scores(self, points: Array, scores: Array) -> Array:
        parts = zip(self.parts(points), self.parts(scores), strict=True)
        return _join(factor.chart_scores(part, score) for (factor, part), (_, score) in parts)

    def written_like(self, points: Array, examples: Array) -> Array:
        parts = zip(self.parts(points), self.parts(examples), strict=True)
        return _join(factor.written_like(part, example) for (factor, part), (_, example) in parts)

    def refuse_strays(self, points: Array) -> None:
        for factor, part in self.parts(points):
            factor.refuse_strays(part)

    def difference_steps(self, points: Array) -> Array:
        return _join(
            np.broadcast_to(factor.difference_steps(part), flatten(part).shape)
            for factor, part in self.parts(points)
        )

    def calculus(self, function: Function, points: Array, room: Array | float = 1.0) -> tuple[Array, Array]:
        def on_factor(index: int, part: Array) -> Array:
            return function(self._replace(points, index, part))

        results = [
            factor.calculus(partial(on_factor, index), part, room)
            for index, (factor, part) in enumerate(self.parts(points))
        ]
        gradients, laplacians = zip(*results, strict=True)
        return np.concatenate(gradients, axis=1), np.sum(laplacians, axis=0)

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        parts = zip(self.parts(points), self.parts(scores), strict=True)
        return Blocks([factor.coefficients(part, score) for (factor, part), (_, score) in parts])

"""Takes the units out of Euclidean columns."""

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.geometry.coefficients import Coefficients
from manifoldstein.geometry.derived import Derived
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.region import Region

PAIRS = 2000


def free_columns(manifold: Manifold, point: Array) -> Array:
    """Which coordinates of the embedding are Euclidean, and so in units of the user's choosing."""
    if isinstance(manifold, Product):
        return np.concatenate([free_columns(*part) for part in manifold.parts(point[:1])])
    if isinstance(manifold, Region | Rescaled):
        return free_columns(manifold.base, point)
    return np.full(manifold.embed(point[:1]).size, isinstance(manifold, Euclidean))


def column_scales(manifold: Manifold, points: Array) -> Array | None:
    """What each coordinate of the embedding is divided by, or None if there is no need.

    Euclidean columns get the same median nonzero difference: the geometric mean of their own or, beside
    angles or directions, theirs.
    """
    free = free_columns(manifold, points)
    if not free.any() or len(free) == 1:
        return None
    pairs = np.random.default_rng(0).integers(len(points), size=(2, min(PAIRS, 200 + 10**6 // len(free))))
    first, second = (manifold.embed(points[each]) for each in pairs)
    gaps = np.abs(first - second)
    gaps[gaps < 1e-14 * np.abs(first).max(axis=0)] = 0  # round-off
    gaps = np.column_stack([gaps[:, free], np.linalg.norm(gaps[:, ~free], axis=1)])
    gaps.sort(axis=0)
    middle = np.minimum((len(gaps) + np.sum(gaps == 0, axis=0)) // 2, len(gaps) - 1)
    medians = gaps[middle, np.arange(gaps.shape[1])]
    if not (medians[:-1] > 0).all():  # a column that is nearly or wholly constant
        ranges = np.ptp(manifold.embed(points)[:, free], axis=0)
        medians[:-1] = np.where(medians[:-1] > 0, medians[:-1], np.where(ranges > 0, ranges, 1))
    scales = np.ones(len(free))
    common = (
        np.exp(np.log(medians[:-1]).mean())
        if free.all()
        else medians[-1] / np.sqrt(manifold.dim - free.sum())
    )
    scales[free] = medians[:-1] / (common or 1)
    return scales


class Rescaled(Derived):
    """The same points, with each coordinate of the embedding divided by its scale."""

    def __init__(self, base: Manifold, scales: Array) -> None:
        super().__init__(base)
        self.scales = scales

    def __repr__(self) -> str:
        return repr(self.base)

    def embed(self, x: Array) -> Array:
        return np.asarray(flatten(self.base.embed(x)) / self.scales)

    def edges(self, points: Array) -> Array:
        return self.base.edges(points)

    def retract(self, x: Array, step: Array) -> Array:
        return self.base.retract(x, step)

    def uphill(self, points: Array, gradients: Array) -> Array:
        return self.base.uphill(points, gradients * self.scales)

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        return self.base.coefficients(points, scores).rescaled(self.scales)


def rescaled(manifold: Manifold, scales: Array | tuple[float, ...] | None) -> Manifold:
    return manifold if scales is None else Rescaled(manifold, np.asarray(scales))


def point_scales(space: Manifold, points: Array) -> Array:
    """The scale of each of a point's own coordinates: 1 but for rescaled Euclidean ones."""
    if not isinstance(space, Rescaled):
        return np.ones(space.shape)
    ones = np.ones((1, len(space.scales)))
    own, plain = space.uphill(points[:1], ones)[0], space.base.uphill(points[:1], ones)[0]
    return np.asarray(np.divide(own, plain, out=np.ones(space.shape), where=plain != 0))


class _Whitened(Rescaled):
    """With the Euclidean columns uncorrelated too. It serves order 0 only."""

    def __init__(self, space: Rescaled, centre: Array, matrix: Array) -> None:
        super().__init__(space.base, space.scales)
        self.centre, self.matrix = centre, matrix

    def embed(self, x: Array) -> Array:
        return np.asarray((super().embed(x) - self.centre) @ self.matrix)


def whitened(space: Manifold, draws: Array) -> Manifold:
    """A rescaled manifold, with its Euclidean columns standardised by the covariance of a model's draws."""
    if not isinstance(space, Rescaled):
        return space
    free = free_columns(space, draws)
    if not 1 < free.sum() < len(draws) / 50:
        return space
    position = space.embed(draws)
    centre = np.median(position[:1000], axis=0)
    # Heavy tails are cut, so that the covariance exists.
    offsets = (position - centre)[:, free]
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(
        np.cov((offsets / np.maximum(1, lengths / np.quantile(lengths, 0.95))).T)
    )
    matrix = np.eye(len(free))
    matrix[np.ix_(free, free)] = (
        axes * np.sqrt(variances.mean() / variances.clip(1e-12 * variances[-1])) @ axes.T
    )
    return _Whitened(space, centre, matrix)

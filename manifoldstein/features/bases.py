"""Small sets of functions of a few columns: straight lines, curves, and a kernel's features."""

from dataclasses import dataclass

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows, squared_distances

KNOTS = np.linspace(0, 1, 17)


@dataclass(frozen=True)
class Linear:
    """The leading principal components, each of unit variance, and cut off so that no row rules them."""

    centre: Array
    matrix: Array

    @classmethod
    def of(cls, values: Array, scales: Array) -> "Linear | None":
        """None if the values do not vary."""
        centre = values.mean(axis=0)
        standard = (values - centre) / scales
        _, sizes, axes = np.linalg.svd(standard[: 100 + 200_000 // values.shape[1]], full_matrices=False)
        axes = axes[sizes > max(0.05 * sizes[0], 1e-9)][: constants.MOST_CONTEXT_COLUMNS].T
        axes = axes * np.sign(axes.sum(axis=0))
        return cls(centre, axes / (standard @ axes).std(axis=0) / scales[:, None]) if axes.size else None

    def __call__(self, values: Array) -> Array:
        return np.asarray(((values - self.centre) @ self.matrix).clip(-4, 4))


@dataclass(frozen=True)
class Curve:
    """Cosines of one column's rank, without what a straight line explains."""

    knots: Array
    ranks: Array
    line: Linear
    centre: Array
    matrix: Array

    @classmethod
    def of(cls, values: Array, line: Linear) -> "Curve | None":
        """None for a column with two values, on which every curve is a line."""
        knots, places = np.unique(np.quantile(values, KNOTS), return_inverse=True)
        raw = cls(knots, np.bincount(places, KNOTS) / np.bincount(places), line, np.zeros(4), np.eye(4))
        columns = raw(values)
        centred = columns - columns.mean(axis=0)
        mixing = np.vstack([-centred[:, :1].T @ centred[:, 1:] / np.sum(centred[:, 0] ** 2), np.eye(3)])
        variances, axes = np.linalg.eigh(np.cov((centred @ mixing).T))
        kept = variances > 0.02
        matrix = mixing @ axes[:, kept] / np.sqrt(variances[kept])
        return cls(raw.knots, raw.ranks, line, columns.mean(axis=0), matrix) if kept.any() else None

    def __call__(self, values: Array) -> Array:
        angles = (np.pi * np.interp(values[:, 0], self.knots, self.ranks)).astype(np.float32)
        columns = np.column_stack([self.line(values), *(np.cos(order * angles) for order in (2, 3, 4))])
        return np.asarray((columns - self.centre) @ self.matrix)


@dataclass(frozen=True)
class Near:
    """Features of a Gaussian kernel at a share of the median distance, from a few landmarks."""

    line: Linear
    landmarks: Array  # over the bandwidth
    bandwidth: float
    matrix: Array

    @classmethod
    def of(cls, values: Array, line: Linear, share: float = 0.5) -> "Near":
        points = line(values[spread_rows(len(values), 200)])
        squares = squared_distances(points, points)
        apart, chosen = squares[squares > 1e-9], [0]
        bandwidth = share * float(np.sqrt(np.median(apart))) if len(apart) else 1.0
        for _ in range(constants.CONTEXT_LANDMARKS - 1):  # each is the point farthest from those before
            chosen.append(int(squares[chosen].min(axis=0).argmax()))
        variances, axes = np.linalg.eigh(np.exp(-squares[np.ix_(chosen, chosen)] / (2 * bandwidth**2)))
        matrix = axes[:, variances > 1e-3] / np.sqrt(variances[variances > 1e-3])
        return cls(
            line, (points[chosen] / bandwidth).astype(np.float32), bandwidth, matrix.astype(np.float32)
        )

    def __call__(self, values: Array) -> Array:
        points = (self.line(values) / self.bandwidth).astype(np.float32)
        exponents = self.landmarks @ points.T - np.sum(self.landmarks**2, axis=1)[:, None] / 2
        exponents -= np.einsum("nd,nd->n", points, points) / 2
        return np.asarray((self.matrix.T @ np.exp(exponents)).T)

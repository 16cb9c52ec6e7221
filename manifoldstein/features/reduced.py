"""A few combinations of another map's features, and the products of two maps' features."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap, Runs
from manifoldstein.geometry.product import Product


@dataclass(frozen=True)
class Reduced(FeatureMap):
    """The features of several maps side by side, less their centres, times one matrix."""

    sources: tuple[FeatureMap, ...]
    centre: Array
    basis: Array

    @property
    def width(self) -> int:
        return int(self.basis.shape[1])

    def __call__(self, rows: Rows) -> Array:
        return np.asarray((np.hstack([each(rows) for each in self.sources]) - self.centre) @ self.basis)

    def sums(self, rows: Rows, runs: Runs) -> Array:
        sums = np.hstack([each.finish(each.sums(rows, runs)) for each in self.sources])
        return np.asarray((sums - runs.add(np.ones((len(rows), 1))) * self.centre) @ self.basis)


@dataclass(frozen=True)
class Products(FeatureMap):
    """(1, f(x)) ⊗ (1, g(y)) for rows (x, y). The constants let the sums be centred afterwards."""

    space: Product
    left: FeatureMap
    right: FeatureMap

    @property
    def width(self) -> int:
        return (1 + self.left.width) * (1 + self.right.width)

    @property
    def tile_rows(self) -> int:
        return 2048

    def factors(self, rows: Rows) -> list[Array]:
        """(1, f(x)) and (1, g(y))."""
        parts = zip((self.left, self.right), self.space.parts(rows.points), strict=True)
        return [np.column_stack([np.ones(len(rows)), own(Rows.of(points))]) for own, (_, points) in parts]

    def __call__(self, rows: Rows) -> Array:
        left, right = self.factors(rows)
        return np.asarray(left[:, :, None] * right[:, None]).reshape(len(rows), -1)

    def sums(self, rows: Rows, runs: Runs) -> Array:
        left, right = self.factors(rows)
        left *= runs.weights[:, None]
        return np.array([np.ravel(left[a:b].T @ right[a:b]) for a, b in pairwise(runs.bounds)])

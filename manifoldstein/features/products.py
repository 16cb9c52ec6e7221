"""Residuals times contexts, summed over blocks. The products are never formed row by row."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.features.contexts import Context
from manifoldstein.features.residuals import Residuals


@dataclass(frozen=True, eq=False)
class Products:
    """One set of features for each pair of a residual's name and a context's index."""

    contexts: list[Context]
    pairs: list[tuple[str, int]]

    @cached_property
    def _by_view(self) -> dict[str, list[int]]:
        return {name: [index for own, index in self.pairs if own == name] for name, _ in self.pairs}

    def factors(self, residuals: Residuals) -> list[Array]:
        return [context(residuals) for context in self.contexts]

    def sums(self, views: dict[str, Array], factors: list[Array], bounds: Array) -> list[Array]:
        """For each pair the sums, (runs, candidates, features), over the runs of rows between `bounds`.

        The views have the shape (r, candidates, rows), and the factors (rows, g).
        """
        found = {}
        for name, indices in self._by_view.items():
            view, factor = views[name], np.hstack([factors[index] for index in indices])
            flat = view.reshape(-1, view.shape[2])
            sums = np.array([flat[:, a:b] @ factor[a:b] for a, b in pairwise(bounds)])
            sums = sums.reshape(len(sums), *view.shape[:2], -1).swapaxes(1, 2)
            ends = np.cumsum([factors[index].shape[1] for index in indices])
            for index, own in zip(indices, np.split(sums, ends[:-1], axis=3), strict=True):
                found[name, index] = own.reshape(*own.shape[:2], -1)
        return [found[pair] for pair in self.pairs]

    def variances(self, residuals: Residuals, factors: list[Array]) -> list[Array]:
        """Of each pair's features in one row, as the rivals show them."""
        squares = {
            name: np.mean(view[:, 1:] ** 2, axis=1, keepdims=True) for name, view in residuals.views.items()
        }
        n = len(residuals.rows)
        return [own[0, 0] / n for own in self.sums(squares, [each**2 for each in factors], np.array([0, n]))]

    def covariances(self, residuals: Residuals, factors: list[Array], statistics: Array) -> list[Array]:
        """Of each pair's features with some statistics of shape (q, candidates, rows), as (q, features)."""
        by_row = np.ascontiguousarray(statistics.T, dtype=np.float32)
        views = {
            name: (np.ascontiguousarray(view.transpose(2, 0, 1)) @ by_row).transpose(1, 2, 0)
            for name, view in residuals.views.items()
        }
        return [own[0] / statistics[0].size for own in self.sums(views, factors, np.array([0, len(by_row)]))]

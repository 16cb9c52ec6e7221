"""Criteria for the power of a test, from features of a training sample."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from manifoldstein.arrays import Array, row_dot, whitener


def regularizer(n: float) -> float:
    """γₙ, added to the features' covariance. It is about what one point at a location adds."""
    return 1 / n


@dataclass(frozen=True)
class Criterion:
    """λₙ/n = μᵀ(Σ + γₙ)⁻¹μ if `whitened`, and otherwise mFSSD²/σ.

    The first n rows are the data. μ is their mean, less that of any reference rows after them.
    """

    n: int
    absorbed: Array  # (rows, q): what a fit absorbs
    whitened: bool
    paired: bool = False

    def subset(self, rows: Array) -> Self:
        """The criterion on some rows, in ascending order."""
        return replace(self, n=int(np.sum(rows < self.n)), absorbed=self.absorbed[rows])

    def thinned_rows(self, most: int) -> Array:
        """The first rows of the data, and as many reference rows or up to four times as many."""
        count = min(self.n, most)
        others = min(len(self.absorbed) - self.n, max(count, min(most, 4 * count)))
        return np.concatenate([np.arange(count), self.n + np.arange(others)])

    @cached_property
    def _spanned(self) -> Array:
        """Orthonormal columns that span the centred statistics that a fit absorbs."""
        centred = self.absorbed - self.absorbed.mean(axis=0)
        return np.asarray(centred @ whitener(centred) / np.sqrt(len(centred))) if centred.size else centred

    def _residual(self, values: Array) -> Array:
        return values - self._spanned @ (self._spanned.T @ values) if self._spanned.size else values

    def _spread(self, values: Array) -> tuple[Array, list[tuple[Array, float]]]:
        """μ, and centred parts C with weights w such that Σ = sum of w·CᵀC."""
        values = self._residual(values)
        data, others = values[: self.n], values[self.n :]
        parts = [data - others] if self.paired else [part for part in (data, others) if len(part)]
        means = [np.full(len(part), 1 / len(part), part.dtype) @ part for part in parts]
        centred = [(part - mean, self.n / len(part) ** 2) for part, mean in zip(parts, means, strict=True)]
        return means[0] - sum(means[1:]), centred

    def each(self, values: Array, width: int) -> Array:
        """A z-score for each run of `width` columns on its own."""
        mean, parts = self._spread(values)
        variance = sum(weight * row_dot(part.T, part.T) for part, weight in parts) + regularizer(self.n)
        signal, noise = (np.reshape(v, (-1, width)).sum(axis=1) for v in (self.n * mean**2, variance))
        return np.asarray((signal / noise - 1) * np.sqrt(width / 2))

    def __call__(self, values: Array) -> tuple[float, Array]:
        """The criterion, and its gradient in the features."""
        n, (mean, parts) = self.n, self._spread(values)
        if self.whitened:
            covariance = sum(weight * (part.T @ part) for part, weight in parts)
            solved = np.linalg.solve(covariance + regularizer(n) * np.eye(len(mean)), mean).astype(
                values.dtype
            )
            value, by_mean = mean @ solved, 2 * solved
            by_parts = [np.outer(part @ solved, -2 * weight * solved) for part, weight in parts]
        else:
            # The U-statistic over its standard deviation, with the term that matters near the null.
            # Σ is only ever applied, since there can be many more features than rows.
            ((part, weight),), ridge = parts, regularizer(n)
            along, cube = part @ mean, weight * np.linalg.multi_dot([part, part.T, part]) + ridge * part
            pulled = weight * along @ part + ridge * mean
            trace = weight * np.vdot(part, part) + ridge * len(mean)
            spread = np.sqrt(4 * mean @ pulled + 2 * (weight * np.vdot(part, cube) + ridge * trace) / n)
            value = (mean @ mean - trace / n) / spread
            by_mean = (2 * mean - 4 * value * pulled / spread) / spread
            by_parts = [
                -2 * weight / spread * (part / n + 2 * value / spread * (np.outer(along, mean) + cube / n))
            ]
        gradients = [part + (-1) ** index / len(part) * by_mean for index, part in enumerate(by_parts)]
        return float(value), self._residual(
            np.concatenate([gradients[0], -gradients[0]] if self.paired else gradients)
        )

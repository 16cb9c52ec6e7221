"""What every null distribution supplies, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from manifoldstein.arrays import Array, row_dot
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition


@dataclass(frozen=True)
class Resampled:
    """Some features' total, which has mean zero under the null, for the data and for each resample."""

    totals: Array  # (1 + resamples, r); the data's come first
    terms: Array  # (blocks, r): the data's total as a sum of independent parts
    shares: Array  # of each part in that total's mean
    n: float  # the total, over n, is the mean that is tested
    covariance: Array | None  # of one row
    noise: Array  # (q, r): a root of the covariance that is in the resamples and not in the terms
    growth: Array | float = 1.0  # a factor for each term in a resample
    has_floor: bool = False  # whether the resamples must vary as much as independent rows would
    weighted: bool = False  # weights that suit the model can make a total vary less than that
    series: tuple[Array, ...] = ()  # where the order is allowed for: each sample's block sums, in order

    def along(self, basis: Array | None) -> Self:
        """The same for the combinations of features that are the columns of `basis`, or for all."""
        own = self
        if basis is not None:
            covariance = None if self.covariance is None else basis.T @ self.covariance @ basis
            changed = {name: getattr(self, name) @ basis for name in ("totals", "terms", "noise")}
            own = replace(
                self, covariance=covariance, series=tuple(part @ basis for part in self.series), **changed
            )
        if not own.has_floor or own.weighted or own.covariance is None:
            return own
        # Flipped signs see no spread where the data happen to be absent.
        spread = np.mean(row_dot(own.totals[1:], own.totals[1:]))
        factor = np.sqrt(max(1, own.n * np.trace(own.covariance) / (spread + 1e-300)))
        totals = np.vstack([own.totals[:1], factor * own.totals[1:]])
        return replace(own, totals=totals, growth=factor * own.growth, has_floor=False)

    def strengths(self, count: int) -> Array:
        """For each of `count` equal runs of features, the data's square over the resamples' mean square."""
        squares = np.sum(self.totals.reshape(len(self.totals), count, -1) ** 2, axis=2)
        return np.asarray(squares[0] / (squares[1:].mean(axis=0) + 1e-300))


class Null(ABC):
    """Where exchangeable rivals of the data come from. It says which rows to sum, and resamples the sums."""

    partition: Partition
    resamples: int

    @abstractmethod
    def resample(self, features: Sequence[Moments], statistics: Moments | None) -> list[Resampled]:
        """The same resamples for every set of features. `statistics` are those of a fit to these rows."""

    @abstractmethod
    def __str__(self) -> str: ...


def with_noise(totals: Array, noise: Array | None, seed: int) -> tuple[Array, Array]:
    """The resamples' totals with the error of a fit to other data, and that error's root."""
    if noise is None:
        return totals, np.empty((0, totals.shape[1]))
    multipliers = np.random.default_rng(seed).standard_normal((len(totals), len(noise)))
    multipliers[0] = 0
    return totals + multipliers @ noise, noise

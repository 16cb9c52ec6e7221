"""Counts in many regions, calibrated over all of them at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.engine.moments import Moments
from manifoldstein.nulls.choose import Calibration
from manifoldstein.nulls.null import Resampled


def _log_ratio(count: Array, mean: Array) -> Array:
    """Half of a Poisson deviance, which is at least zero and so loses no digits in a sum."""
    count = np.maximum(count, 1e-12)
    return np.asarray(count * np.log(count / np.maximum(mean, 1e-12)) - (count - mean))


def root_deviance(count: Array, pooled: Array, n: float, m: float) -> Array:
    """The signed root of the likelihood ratio, where n of n + m rows have `count` of the `pooled`.

    Unlike a z-score it is close to normal even where few rows are expected.
    """
    count, share = np.clip(count, np.maximum(pooled - m, 0), np.minimum(pooled, n)), pooled / (n + m)
    half = _log_ratio(count, n * share) + _log_ratio(pooled - count, m * share)
    half += _log_ratio(n - count, n * (1 - share)) + _log_ratio(m - pooled + count, m * (1 - share))
    return np.asarray(np.sign(count - n * share) * np.sqrt(2 * np.maximum(half, 0)))


@dataclass(frozen=True)
class Counts:
    """How many rows of the data, and of a second sample or a model's draws, lie in each region."""

    own: Array
    others: Array
    n: float
    m: float
    resampled: Resampled
    scales: Array  # regions of one scale share what they show of the rows' dependence
    least_dispersion: Array | float = 0.0  # where rows with large weights may be missing by chance

    @classmethod
    def of(cls, calibration: Calibration, moments: Moments, resampled: Resampled, scales: Array) -> Self:
        cut = calibration.partition.firsts[1]
        own, others = moments.sums[:cut].sum(axis=0), moments.sums[cut:].sum(axis=0)
        n, m = float(moments.masses[:cut].sum()), float(moments.masses[cut:].sum())
        if not resampled.has_floor:  # resamples may draw on a part of the rows, and so lean towards the data
            resampled = replace(resampled, totals=resampled.totals - resampled.totals.mean(axis=0))
        return cls(own, others, n, m, resampled, scales)

    @property
    def expected(self) -> Array:
        return self.others * self.n / self.m

    @cached_property
    def _pooled(self) -> Array:
        return self.own + self.others

    @cached_property
    def deviances(self) -> Array:
        return root_deviance(self.own, self._pooled, self.n, self.m)

    @cached_property
    def row_variances(self) -> Array:
        share = self._pooled / (self.n + self.m)
        return np.asarray(np.maximum(share * (1 - share), 1e-12))

    @cached_property
    def _variances(self) -> Array:
        totals = self.resampled.totals
        return np.asarray(np.einsum("rk,rk->k", totals, totals) / len(totals) + 1e-12)

    def _exchangeable(self, totals: Array) -> Array:
        """The data are one more resample, so any score is valid that treats them all alike."""
        plain = self.row_variances * self.n * self.m / (self.n + self.m)
        dispersion = np.maximum(self._variances, np.minimum(plain, 1)) / plain
        counts = (totals + self._pooled * self.n / (self.n + self.m)).astype(np.float32)
        roots = root_deviance(counts, self._pooled.astype(np.float32), self.n, self.m)
        return np.asarray(roots / np.sqrt(dispersion))

    @cached_property
    def _gain(self) -> float:
        """A total, over the excess of the count above its share of the pooled rows."""
        return self.resampled.n * (self.n + self.m) / (self.n * self.m)

    @cached_property
    def _flipped_spread(self) -> tuple[Array, Array]:
        """Each region's dispersion, as its whole scale shows it; and its own spread, drawn towards that."""
        plain, count = self.row_variances * self.resampled.n * self._gain, len(self.resampled.terms)
        dispersion = (np.bincount(self.scales, self._variances) / np.bincount(self.scales, plain))[
            self.scales
        ]
        variances = np.average([self._variances, dispersion * plain], 0, [count, constants.POOLED_BLOCKS])
        return np.maximum(dispersion, self.least_dispersion), np.sqrt(variances)

    def _flipped(self, totals: Array) -> Array:
        """Flipped signs see no spread where the data are absent, so the count must be unlikely too."""
        dispersion, spread = self._flipped_spread
        # The correction for continuity, where rows come in clumps the size of the dispersion.
        surplus = np.sign(totals) * np.maximum(np.abs(totals) / self._gain - dispersion / 2, 0)
        roots = root_deviance(
            surplus + self._pooled * self.n / (self.n + self.m), self._pooled, self.n, self.m
        )
        return np.asarray(
            np.sign(totals) * np.minimum(np.abs(roots) / dispersion**0.5, np.abs(totals) / spread)
        )

    def _scores(self, totals: Array) -> Array:
        return self._flipped(totals) if self.resampled.has_floor else self._exchangeable(totals)

    @cached_property
    def scores(self) -> Array:
        """For each region about a standard normal under the null, and positive for too many rows."""
        return self._scores(self.resampled.totals[0])

    @cached_property
    def null(self) -> Array:
        """The largest absolute score in each resample, in rising order."""
        largest = []
        for totals in np.array_split(self.resampled.totals[1:], 1 + self.resampled.totals.size // 50_000):
            scores = totals / self._flipped_spread[1] if self.resampled.has_floor else self._scores(totals)
            largest.append(np.abs(scores).max(axis=1))
        return np.sort(np.concatenate(largest))

    @cached_property
    def pvalues(self) -> Array:
        """For each region, adjusted for all of them."""
        below = np.searchsorted(self.null, np.abs(self.scores) * (1 - 1e-3) - 1e-3)
        return np.asarray((1 + len(self.null) - below) / (1 + len(self.null)))

    def threshold(self, level: float) -> float:
        """The absolute score above which a region is significant."""
        return float((self.null[-int(level * (1 + len(self.null)))] + 1e-3) / (1 - 1e-3))

    def band(self, level: float) -> Array:
        """The least and the greatest count in each region that would not be significant."""
        totals = np.linspace(-12, 12, 961)[:, None] * np.sqrt(np.maximum(self._variances, 0.1))
        counts = self.own + (totals - self.resampled.totals[0]) / self._gain
        counts = np.where(np.abs(self._scores(totals)) <= self.threshold(level), counts, np.nan)
        return np.array([np.nanmin(counts, axis=0), np.nanmax(counts, axis=0)]).clip(0, self.n)

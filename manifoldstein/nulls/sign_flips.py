"""Resamples that flip the signs of independent blocks, whatever goes on inside each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.fft import dct, idct

from manifoldstein.arrays import Array
from manifoldstein.data.order import Band
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition
from manifoldstein.nulls.null import Null, Resampled, with_noise


def slowest(terms: Array, band: Band | None) -> Array:
    """Terms along a series, as fewer with the same sum that are independent: its lowest frequencies."""
    if band is None:
        return terms
    slow = dct(terms, axis=0, norm="ortho")[: band.used + 1]
    slow[1:] *= np.sqrt(band.shortfall)
    return np.asarray(idct(slow, axis=0, norm="ortho") * np.sqrt(len(terms) / len(slow)))


@dataclass(frozen=True)
class SignFlips(Null):
    """For a series the signs are a random rotation, which needs fewer terms and gives Student's t."""

    partition: Partition
    bands: tuple[Band | None, ...]  # of the data and of any second sample, where they are series
    # "model": any second part holds its draws, block for block; "pairs" match block for block too.
    against: Literal["model", "sample", "pairs"]
    resamples: int
    seed: int

    def __str__(self) -> str:
        return f"{self.resamples} {'random rotations' if any(self.bands) else 'sign flips'}"

    def _parts(self, moments: Moments) -> tuple[list[Array], list[Array], float]:
        """For each sample, terms with mean zero under the null and their shares of the mean; and n."""
        cut = self.partition.firsts[1]
        (own, other), (masses, others) = np.split(moments.sums, [cut]), np.split(moments.masses, [cut])
        n, m = masses.sum(), others.sum()
        if self.against == "model" and (moments.mean_is_zero or not m):
            return [own], [masses / n], n
        own, other = own - np.outer(masses, moments.mean()), other - np.outer(others, moments.mean())
        if self.against == "model":
            return [own - n / m * other], [masses / n], n
        size = n * m / (n + m)
        own, other = own * size / n, other * -size / m
        if self.against == "pairs":
            gaps = own + other
            if np.abs(gaps).max() < 1e-5 * np.abs(own).max():  # equal pairs leave only round-off
                gaps[:] = 0
            return [gaps], [masses / n], size
        return [own, other], [masses * size / n**2, others * size / m**2], size

    def _independent(self, parts: list[Array]) -> Array:
        pairs = zip(parts, self.bands, strict=False)
        return np.concatenate([slowest(part, band) for part, band in pairs])

    def _growth(self, statistics: Moments | None, count: int) -> Array:
        """A factor for each term, for what a fit took from it."""
        sample, blocks = self.partition.parts[0]
        if statistics is None or len(self.partition.parts) > 1:
            return np.ones(count)
        # Without draws the fit is regressed out on the data's own rows, which shrinks each by its leverage.
        sums = self._independent([statistics.sums - np.outer(statistics.masses, statistics.mean())])
        if blocks.labels is None and not self.bands[0]:
            leverage = np.sum(sums**2, axis=1) / (blocks.sizes * len(sample))
        else:  # a block may count for no more than one row
            leverage = np.sum(np.linalg.qr(sums)[0] ** 2, axis=1)
        # With many parameters a dimension, as in a covariance matrix, the fit also acts at second order.
        power = np.interp(sums.shape[1] / sample.manifold.dim, [2, 5], [0.5, 0.75])
        return np.asarray((1 - np.minimum(leverage, 0.9)) ** -power)

    def _signs(self, count: int) -> Array:
        rng, shape = np.random.default_rng(self.seed), (1 + self.resamples, count)
        if not any(self.bands):
            return np.asarray(2.0 * rng.integers(2, size=shape, dtype=np.int8) - 1)
        turns = rng.standard_normal(shape)
        return np.asarray(turns / np.sqrt(np.mean(turns**2, axis=1, keepdims=True)))

    def resample(self, features: Sequence[Moments], statistics: Moments | None) -> list[Resampled]:
        parts = list(map(self._parts, features))
        growth = self._growth(statistics, len(self._independent(parts[0][1])))
        signs, results = self._signs(len(growth)) * growth, []
        signs[0] = 1
        weighted = any(sample.weights is not None for sample, _ in self.partition.parts)
        for moments, (own, shares, n) in zip(features, parts, strict=True):
            terms, series = self._independent(own), tuple(own) if any(self.bands) else ()
            covariance, paired = moments.covariance, self.against == "pairs"
            if paired and covariance is not None:  # that of the differences, which no change of signs alters
                covariance = terms.T @ terms / n + 1e-9 * covariance
            totals, noise = with_noise(signs @ terms, moments.noise, self.seed + 1)
            own_totals = Resampled(
                totals, terms, self._independent(shares), n, covariance, noise, growth[:, None]
            )
            results.append(replace(own_totals, has_floor=not paired, weighted=weighted, series=series))
        return results

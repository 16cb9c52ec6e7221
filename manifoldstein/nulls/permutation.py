"""Resamples that deal the rows of two independent samples anew."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data.blocks import Blocks
from manifoldstein.data.sample import Sample
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition, pooled_pilot
from manifoldstein.nulls.null import Null, Resampled


def _like(pattern: Array, total: int) -> Array:
    """Sizes that repeat the pattern, and then one block for the rest, which counts in the mean."""
    sizes = np.resize(pattern, max(constants.MOST_BLOCKS, len(pattern)))
    sizes = sizes[np.cumsum(sizes) <= total]
    return sizes if sizes.sum() == total else np.r_[sizes, total - sizes.sum()]


@dataclass(frozen=True)
class Permutation(Null):
    partition: Partition
    resamples: int
    seed: int

    @classmethod
    def of(cls, parts: Sequence[tuple[Sample, Blocks]], resamples: int, seed: int) -> "Permutation":
        """Only blocks of one size are exchangeable, so the larger sample's are cut like the smaller's."""
        pattern = min(parts, key=lambda part: len(part[0]))[1].sizes
        alike = tuple(
            (sample, replace(blocks, sizes=_like(pattern, len(sample)))) for sample, blocks in parts
        )
        return cls(Partition(alike, pooled_pilot([sample for sample, _ in parts])), resamples, seed)

    def __str__(self) -> str:
        return f"{self.resamples} permutations"

    def _labels(self, first: Array) -> Array:
        """Which blocks are in the first sample: as they are, and in each resample."""
        rng, sizes = np.random.default_rng(self.seed), self.partition.sizes
        labels = np.tile(first, (1 + self.resamples, 1))
        for size, count in zip(*np.unique(sizes[first], return_counts=True), strict=True):
            pool = np.flatnonzero(sizes == size)
            keys = rng.random((self.resamples, len(pool)), dtype=np.float32)
            labels[1:, pool] = keys <= np.sort(keys, axis=1)[:, [count - 1]]
        return labels.astype(np.float32)

    def resample(self, features: Sequence[Moments], statistics: Moments | None) -> list[Resampled]:
        sizes, rows = self.partition.sizes, self.partition.rows
        first = np.arange(len(sizes)) < self.partition.firsts[1]
        n, labels, results = sizes[first].sum(), self._labels(first), []
        # The total is nm/(n + m) times the difference of the two means.
        factors, size = np.where(first, rows - n, -n) / rows, n * (rows - n) / rows
        for moments in features:
            sums = moments.sums - np.outer(sizes, moments.mean())
            unit = np.abs(sums).max() or 1.0
            totals = unit * (labels @ (sums / unit).astype(np.float32))
            totals[0], terms = first @ sums, factors[:, None] * sums
            results.append(
                Resampled(totals, terms, factors**2 * sizes / size, size, moments.covariance, sums[:0])
            )
        return results

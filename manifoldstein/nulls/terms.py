"""A sample's total of some features, as a sum of independent terms."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.observed import Observed
from manifoldstein.data.order import Band
from manifoldstein.engine.accumulate import accumulate
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.partition import Partition
from manifoldstein.nulls.sign_flips import slowest


@dataclass(frozen=True)
class Terms:
    """One for each row, block of rows, group or stretch of a series."""

    sums: Array  # (count, r)
    masses: Array  # (count,)

    @classmethod
    def of_blocks(cls, sums: Array, masses: Array, band: Band | None) -> "Terms":
        held = masses != 0
        return cls(slowest(sums[held], band), slowest(masses[held], band))

    @classmethod
    def of(cls, observed: Observed, features: FeatureMap, rng: np.random.Generator) -> "Terms":
        sample, dependence = observed.sample, observed.dependence
        partition = Partition(((sample, dependence.blocks(sample, rng)),), sample.rows)
        (moments,) = accumulate(partition, [features])
        return cls.of_blocks(moments.sums, moments.masses, dependence.band)

    def __len__(self) -> int:
        return len(self.masses)

    @property
    def mass(self) -> float:
        return float(self.masses.sum())

    @property
    def shares(self) -> Array:
        return self.masses / self.mass

    @property
    def effective(self) -> float:
        """How many equal terms would give as precise a mean."""
        return float(1 / (self.shares @ self.shares))

    @property
    def mean(self) -> Array:
        return np.asarray(self.sums.sum(axis=0) / self.mass)

    def about(self, centre: Array) -> Array:
        """Terms that sum to the mean less `centre`."""
        return np.asarray(self.sums / self.mass - np.outer(self.shares, centre))

    def errors(self) -> Array:
        """A root of the covariance of the mean. Each term is enlarged by what the mean took from it."""
        return np.asarray(self.about(self.mean) / np.sqrt(1 - self.shares)[:, None])


def random_signs(rng: np.random.Generator, resamples: int, count: int) -> Array:
    """(1 + resamples, count), with the data's first."""
    signs = 2.0 * rng.integers(2, size=(1 + resamples, count), dtype=np.int8) - 1
    signs[0] = 1
    return signs

"""The null for a law in each row, whose features come as sums for the data and for each copy of rivals."""

from dataclasses import dataclass, replace

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data.blocks import Blocks, even_sizes
from manifoldstein.data.observed import Observed
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition
from manifoldstein.nulls.choose import Facts, choose_null
from manifoldstein.nulls.fit_correction import corrected
from manifoldstein.nulls.monte_carlo import MonteCarlo
from manifoldstein.nulls.null import Null, Resampled
from manifoldstein.nulls.sign_flips import SignFlips


@dataclass(frozen=True)
class RowSums:
    """Features that sum to zero over each row's candidates, unless the row is its only candidate."""

    sums: Array  # (blocks, candidates, r), weighted; the rivals' may be left out of a large sample's
    variances: Array | None = None  # of one row
    products: Array | None = None  # (q, r): the covariance with a fit's statistics, which are whitened


@dataclass(frozen=True)
class RowCalibration:
    null: Null
    masses: Array  # of the data's blocks
    rivals: int

    @classmethod
    def of(
        cls, observed: Observed, blocks: Blocks, masses: Array, rivals: int, seed: int
    ) -> "RowCalibration":
        sample, count, resamples = observed.sample, len(blocks.sizes), constants.ROW_RESAMPLES
        partition = Partition(((sample, blocks),) * (2 if rivals else 1), sample.rows)
        if choose_null(Facts(len(sample), observed.is_plain, has_draws=rivals > 0)) is MonteCarlo:
            slots = even_sizes(count, min(count, constants.ROW_SLOTS))
            return cls(MonteCarlo(partition, slots, rivals, resamples, seed), masses, rivals)
        return cls(
            SignFlips(partition, (observed.dependence.band,), "model", resamples, seed), masses, rivals
        )

    def _moments(self, features: RowSums) -> Moments:
        own, masses, covariance = features.sums[:, 0].astype(float), self.masses, None
        if not self.rivals:
            return Moments(own, masses, np.arange(len(own)), mean_is_zero=True)
        if isinstance(self.null, MonteCarlo):
            starts = np.cumsum(self.null.slots) - self.null.slots
            others = np.add.reduceat(features.sums[:, 1:], starts).swapaxes(0, 1).reshape(-1, own.shape[1])
            masses = np.r_[masses, np.tile(np.add.reduceat(masses, starts), self.rivals)]
        else:
            others, masses = -own, np.r_[masses, self.rivals * masses]
            covariance = None if features.variances is None else np.diag(features.variances.astype(float))
        sums = np.vstack([own, others])
        return Moments(sums, masses, np.arange(len(sums)), covariance=covariance, products=features.products)

    def resample(
        self, features: list[RowSums], statistics: RowSums | None, other_fit: float
    ) -> list[Resampled]:
        """`other_fit` is the variance of a fit to other data over that of a fit to these, or else 0."""
        moments, fit = list(map(self._moments, features)), None
        if statistics is not None:
            count, own = statistics.sums.shape[2], slice(len(self.masses))
            fit = replace(self._moments(statistics), covariance=np.eye(count))
            moments = [corrected(each, fit, count, own, other_fit) for each in moments]
        return [each.along(None) for each in self.null.resample(moments, None if other_fit else fit)]

"""The design of a test: which rows it sums, in which blocks, and how it resamples them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.stein.partition import Partition

DRAWS = 999


@dataclass(frozen=True)
class Terms:
    """Block sums of one set of features, ready to resample."""

    blocks: Array  # in the layout of the design that made them
    contrasts: Array  # (blocks, r): terms with mean zero under the null, whose total is tested
    noise: Array  # (q, r): a root of the covariance that a fit to other data adds to that total
    centred: bool  # whether the reference rows' mean was taken off
    covariance: Array | None  # of one row


class Design(ABC):
    """Any features, summed over `partition`, get their null distribution from here."""

    partition: Partition  # the data, then the reference rows: a model's draws, or a second sample
    data_rows: int
    n: float  # the total of the contrasts, over n, is the mean that is tested
    shares: Array  # of that total, for each contrast
    regrowth: Array  # a factor for each contrast when its sign is flipped
    serial: bool
    swaps: bool  # whether resamples exchange rows, and do not flip signs

    @abstractmethod
    def terms(self, sums: Array, mean_is_zero: bool, covariance: Array | None = None) -> Terms:
        """Take the fit, and where needed the reference rows' mean, out of the sums."""

    @abstractmethod
    def resampled_totals(self, terms: Terms) -> Array:
        """The features' total for the data (row 0) and for each resample under the null."""

    @abstractmethod
    def means(self, sums: Array) -> tuple[Array, Array]:
        """The features' mean over the data, and over the reference rows."""

    @abstractmethod
    def describe(self) -> str: ...


def random_signs(factors: Array, rng: np.random.Generator) -> Array:
    """A row of ones, then DRAWS rows of the factors with random signs."""
    signs = factors * (2.0 * rng.integers(2, size=(1 + DRAWS, len(factors)), dtype=np.int8) - 1)
    signs[0] = 1
    return np.asarray(signs)

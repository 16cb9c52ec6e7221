"""All that a null distribution needs to know of some features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from manifoldstein.arrays import Array


@dataclass(frozen=True)
class Moments:
    """Block sums of r features. Only `accumulate` and the exact tiles make them."""

    sums: Array  # (blocks, r), weighted
    masses: Array  # (blocks,): the total weight of each block
    blocks: Array  # their numbers in the partition, rising
    mean_is_zero: bool = False  # whether the features are known to have mean zero under the model
    covariance: Array | None = None  # (r, r), of one row
    products: Array | None = None  # (q, r): the covariance with a fit's statistics
    noise: Array | None = None  # (q, r): a root of the covariance that a fit to other data adds to the total

    def merge(self, other: "Moments") -> Self:
        """The sums over the rows of both."""
        if self.blocks[-1] < other.blocks[0]:
            sums, masses = np.vstack([self.sums, other.sums]), np.r_[self.masses, other.masses]
            return replace(self, sums=sums, masses=masses, blocks=np.r_[self.blocks, other.blocks])
        blocks = np.union1d(self.blocks, other.blocks)
        sums, masses = np.zeros((len(blocks), self.sums.shape[1])), np.zeros(len(blocks))
        for part in (self, other):
            places = np.searchsorted(blocks, part.blocks)
            sums[places] += part.sums
            masses[places] += part.masses
        return replace(self, sums=sums, masses=masses, blocks=blocks)

    def mean(self, blocks: slice = slice(None)) -> Array:
        return np.asarray(np.ones(len(self.masses[blocks])) @ self.sums[blocks] / self.masses[blocks].sum())


def narrowed(moments: Moments) -> Moments:
    """Features that outnumber the blocks and will not be whitened, as fewer with the same inner products."""
    rows = moments.sums if moments.products is None else np.vstack([moments.sums, moments.products])
    if moments.covariance is not None or rows.shape[1] <= 3 * len(rows):
        return moments
    values, axes = np.linalg.eigh(rows @ rows.T)
    sums, products = np.split(axes * np.sqrt(values.clip(0)), [len(moments.sums)])
    return replace(moments, sums=sums, products=None if moments.products is None else products)

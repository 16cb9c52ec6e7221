"""Sums of features over blocks of rows: all that a calibration needs to know of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from manifoldstein.arrays import Array
from manifoldstein.threads import map_in_order


@dataclass(frozen=True)
class Chunk:
    """Some rows, and the entries of the partition's sums to which they add."""

    rows: Array
    targets: Array
    membership: csr_array
    covariates: Array

    def reduce(self, values: Array) -> Array:
        """What `values`, one row for each of `rows`, add to the sums at `targets`."""
        return np.concatenate([self.membership @ values, self.covariates.T @ values])


@dataclass(frozen=True)
class Partition:
    """Rows in blocks. A feature's sums are one a block, then its products with each covariate."""

    order: Array  # the rows, block after block
    sizes: Array
    covariates: Array  # (rows, c), in the rows' own order

    @classmethod
    def consecutive(cls, *sizes: int) -> "Partition":
        return cls(np.arange(sum(sizes)), np.array(sizes), np.empty((sum(sizes), 0)))

    def __len__(self) -> int:
        return len(self.sizes) + int(self.covariates.shape[1])

    def chunks(self, length: int) -> Iterator[Chunk]:
        bounds = np.r_[0, np.cumsum(self.sizes)]
        products = np.arange(len(self.sizes), len(self))
        for start in range(0, len(self.order), length):
            rows = self.order[start : start + length]
            count = len(rows)
            first, last = np.searchsorted(bounds, [start, start + count - 1], side="right") - 1
            pointers = np.clip(bounds[first : last + 2] - start, 0, count)
            membership = csr_array((np.ones(count), np.arange(count), pointers), (last + 1 - first, count))
            targets = np.concatenate([np.arange(first, last + 1), products])
            yield Chunk(rows, targets, membership, self.covariates[rows])

    def sums(self, features: Callable[[Array], Array], width: int, length: int) -> Array:
        """The sums, (len(self), width), of features(rows), which is asked for `length` rows at a time."""
        return self.moments(lambda rows: [features(rows)], [width], length, squares=False)[0][0]

    def moments(
        self, features: Callable[[Array], list[Array]], widths: list[int], length: int, squares: bool = True
    ) -> list[tuple[Array, Array]]:
        """For each of several sets of features F, its sums and, if asked, FᵀF over all rows."""

        def reduce(chunk: Chunk) -> tuple[Array, list[tuple[Array, Array | float]]]:
            sets = features(chunk.rows)
            return chunk.targets, [(chunk.reduce(f), f.T @ f if squares else 0.0) for f in sets]

        totals = [(np.zeros((len(self), width)), np.zeros((width * squares,) * 2)) for width in widths]
        for targets, parts in map_in_order(reduce, self.chunks(length)):
            for (sums, products), (more_sums, more_products) in zip(totals, parts, strict=True):
                sums[targets] += more_sums
                products += more_products
        return totals

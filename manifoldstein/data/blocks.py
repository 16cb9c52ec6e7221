"""How the rows of a sample fall into blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from manifoldstein.arrays import Array

# From a piece's number to its rows, block after block (None if that is their order), and each block's count.
Arrangement: TypeAlias = Callable[[int], tuple[Array | None, Array]]


def even_sizes(total: int, count: int) -> Array:
    return np.diff(np.arange(count + 1) * total // count)


@dataclass(frozen=True)
class Blocks:
    """Rows are dealt by their labels, at random from a seed, or else in order."""

    sizes: Array
    labels: Array | None = None
    seed: int | None = None

    def arrangement(self, piece_sizes: Array) -> Arrangement:
        bounds = np.r_[0, np.cumsum(piece_sizes)]
        if (labels := self.labels) is not None:

            def by_labels(index: int) -> tuple[Array, Array]:
                own = labels[bounds[index] : bounds[index + 1]]
                return np.argsort(own, kind="stable"), np.bincount(own, minlength=len(self.sizes))

            return by_labels
        if (seed := self.seed) is None:
            edges = np.r_[0, np.cumsum(self.sizes)]
            return lambda index: (None, np.diff(edges.clip(*bounds[index : index + 2])))
        # Equal shares of each piece would make the blocks of sorted rows more alike than chance does.
        counts = np.empty((len(piece_sizes), len(self.sizes)), np.int32)
        left, rng = self.sizes, np.random.default_rng(seed)
        for index, size in enumerate(piece_sizes[:-1]):
            counts[index] = rng.multivariate_hypergeometric(left, size)
            left = left - counts[index]
        counts[-1] = left

        def at_random(index: int) -> tuple[Array, Array]:
            return np.random.default_rng([seed, index, 1]).permutation(piece_sizes[index]), counts[index]

        return at_random

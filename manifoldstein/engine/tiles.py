"""Exact moments of a kernel's features, from its Gram matrix, in quadratic time and little memory."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition
from manifoldstein.engine.scoring import Scoring
from manifoldstein.kernels import Kernel
from manifoldstein.stein.gram import TILE, gram, pivoted_cholesky
from manifoldstein.threads import map_in_order


class Pairwise(ABC):
    """A positive semidefinite kernel whose features are too many to write down."""

    mean_is_zero = False

    @abstractmethod
    def reduced(self, rows: Rows, members: csr_array) -> Array:
        """M K Mᵀ, for the Gram matrix K of the rows and the sparse matrix M."""


@dataclass(frozen=True)
class ExactKernel(Pairwise):
    """The Stein kernel h, tile by tile."""

    scoring: Scoring
    kernel: Kernel

    @property
    def mean_is_zero(self) -> bool:  # type: ignore[override]
        return self.scoring.degree > 0

    def reduced(self, rows: Rows, members: csr_array) -> Array:
        points, kernel, degree = self.scoring.scored(rows), self.kernel, self.scoring.degree
        side = 2 * TILE if degree == 0 or (len(rows) > 20 * TILE and points.at(slice(1)).depth == 1) else TILE
        by_rows, chunks = members.tocsc(), []
        for start in range(0, len(rows), side):
            own = by_rows[:, start : start + side].tocsr()
            used = np.flatnonzero(np.diff(own.indptr))
            chunks.append((points.at(slice(start, start + side)), used, own[used]))

        def below_diagonal(index: int) -> Array:
            columns, _, adder = chunks[index]
            strip = np.zeros((members.shape[0], adder.shape[1]))
            for here, used, other in chunks[index:]:
                part = other @ gram(kernel, degree, here, columns)
                strip[used] += part / 2 if here is columns else part
            return np.asarray(adder @ np.ascontiguousarray(strip.T))

        half = np.zeros((members.shape[0],) * 2)
        for (_, used, _), part in zip(chunks, map_in_order(below_diagonal, range(len(chunks))), strict=True):
            half[used] += part
        return half + half.T


def exact_moments(partition: Partition, kernel: Pairwise, statistics: FeatureMap | None = None) -> Moments:
    """The Gram matrix of the block sums is exact, and its factor stands for them."""
    tiles = list(partition.held_tiles(partition.rows))
    rows, weights = (
        Rows.joined([tile.rows for tile in tiles]),
        np.concatenate([t.runs.weights for t in tiles]),
    )
    count = len(partition.sizes)
    members = csr_array((weights, np.arange(len(rows)), np.r_[0, np.cumsum(partition.sizes)]))
    masses = members.sum(axis=1)
    if statistics:
        values = statistics(rows)
        members = vstack([members, csr_array((values - values.mean(axis=0)).T / np.sqrt(len(rows)))])
    factor = pivoted_cholesky(kernel.reduced(rows, csr_array(members)), 1e-14)[0]
    products = factor[count:] / np.sqrt(len(rows)) if statistics else None
    return Moments(factor[:count], masses, np.arange(count), kernel.mean_is_zero, products=products)

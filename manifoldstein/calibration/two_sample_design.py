"""The designs of tests of one sample against another."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.calibration.dependence import Blocking
from manifoldstein.calibration.design import DRAWS, Design, Terms, random_signs
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.rounding import Grid
from manifoldstein.stein.partition import Partition

MOST_EXCHANGED = 300  # blocks of the larger sample; its other rows still count in its mean


class TwoSampleDesign(Design):
    """Independent rows are permuted between the samples, in blocks of like size.

    Pairs, stretches of a series and groups have their signs flipped.
    """

    def __init__(
        self,
        x: Sample,
        y: Sample,
        blockings: tuple[Blocking, Blocking],
        paired: bool,
        grid: Grid | None,
        rng: np.random.Generator,
    ) -> None:
        self.data_rows, rows = len(x), len(x) + len(y)
        self.blockings, self.paired, self.rng = blockings, paired, rng
        self.grid = grid  # to which one sample was rounded, to be like the other
        self.n = len(x) * len(y) / rows
        kinds = {blocking.kind for blocking in blockings}
        self.serial, self.swaps = "serial" in kinds, kinds == {"independent"} and not paired
        sizes, self._smaller = [blocking.sizes for blocking in blockings], int(len(y) < len(x))
        if self.swaps:
            sizes[1 - self._smaller] = self._like(sizes[self._smaller], max(len(x), len(y)))
        first, second = (replace(each, sizes=own) for each, own in zip(blockings, sizes, strict=True))
        self.partition = Partition([(x, first), (y, second)])
        self._first = np.arange(len(self.partition)) < len(sizes[0])
        # The total is then n times the difference of the two means.
        self._factors = np.where(self._first, len(y), -len(x)) / rows
        self.shares = sizes[0] / len(x) if paired else self._factors**2 * self.partition.sizes / self.n
        self.regrowth = np.ones(len(self.shares))

    @staticmethod
    def _like(pattern: Array, total: int) -> Array:
        """Sizes that repeat the pattern, and then one block for the rows that are left."""
        sizes = np.resize(pattern, MOST_EXCHANGED)
        sizes = sizes[np.cumsum(sizes) <= total]
        return sizes if sizes.sum() == total else np.r_[sizes, total - sizes.sum()]

    def terms(self, sums: Array, mean_is_zero: bool, covariance: Array | None = None) -> Terms:
        blocks = sums - np.outer(self.partition.sizes, self.partition.mean(sums))
        contrasts = self._factors[:, None] * blocks
        if self.paired:
            contrasts = contrasts[self._first] + contrasts[~self._first]
            if np.abs(contrasts).max() < 1e-6 * np.abs(blocks).max():  # equal pairs leave only round-off
                contrasts[:] = 0
            if covariance is not None:  # that of the differences, which no change of signs alters
                covariance = contrasts.T @ contrasts / self.n
        return Terms(blocks, contrasts, np.empty((0, sums.shape[1])), True, covariance)

    @cached_property
    def _weights(self) -> Any:
        if not self.swaps:
            return random_signs(self.regrowth, self.rng)
        own = self._first != bool(self._smaller)
        weights = np.zeros((1 + DRAWS, len(own)), dtype=bool)
        weights[0] = own
        # Only blocks of one size are exchangeable.
        for size, count in zip(*np.unique(self.partition.sizes[own], return_counts=True), strict=True):
            pool = np.flatnonzero(self.partition.sizes == size)
            keys = self.rng.random((DRAWS, len(pool)), dtype=np.float32)
            weights[1:, pool] = keys <= np.sort(keys, axis=1)[:, [count - 1]]
        return weights * (-1.0 if self._smaller else 1.0)

    def resampled_totals(self, terms: Terms) -> Array:
        return np.asarray(self._weights @ (terms.blocks if self.swaps else terms.contrasts))

    def means(self, sums: Array) -> tuple[Array, Array]:
        other_rows = self.partition.rows - self.data_rows
        return sums[self._first].sum(axis=0) / self.data_rows, sums[~self._first].sum(axis=0) / other_rows

    def describe(self) -> str:
        rows = " and ".join(dict.fromkeys(blocking.description for blocking in self.blockings))
        method = "permutations" if self.swaps else "sign flips"
        rounding = f"; one sample is rounded to {self.grid}, so the other was too" if self.grid else ""
        return f"{DRAWS} {method} on {rows}{', in pairs' * self.paired}{rounding}"

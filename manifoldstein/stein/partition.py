"""Sums of features over blocks of rows: all that a calibration needs to know of them."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from manifoldstein.arrays import Array, Function
from manifoldstein.data.sample import MOST_HELD, Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.threads import map_in_order

# From a piece's number to its rows, block after block, and how many of them each block has.
Layout: TypeAlias = Callable[[int], tuple[Array, Array]]


@dataclass(frozen=True)
class Blocks:
    """How a sample's rows fall into blocks: by their labels, at random from a seed, or else in order."""

    sizes: Array
    labels: Array | None = None
    seed: int | None = None

    def layout(self, piece_sizes: Array) -> Layout:
        bounds = np.r_[0, np.cumsum(piece_sizes)]
        if (labels := self.labels) is not None:

            def by_labels(index: int) -> tuple[Array, Array]:
                own = labels[bounds[index] : bounds[index + 1]]
                return np.argsort(own, kind="stable"), np.bincount(own, minlength=len(self.sizes))

            return by_labels
        if (seed := self.seed) is None:
            edges = np.r_[0, np.cumsum(self.sizes)]
            return lambda index: (
                np.arange(piece_sizes[index]),
                np.diff(edges.clip(*bounds[index : index + 2])),
            )
        # Equal shares of each piece would make the blocks of sorted rows more alike than chance does.
        counts, left, rng = [], self.sizes, np.random.default_rng(seed)
        for size in piece_sizes[:-1]:
            counts.append(rng.multivariate_hypergeometric(left, size).astype(np.int32))
            left = left - counts[-1]
        counts.append(left)
        return lambda index: (
            np.random.default_rng([seed, index, 1]).permutation(piece_sizes[index]),
            counts[index],
        )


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
class Piece:
    """Rows that are in memory together."""

    points: Array
    order: Array  # the rows, block after block
    sizes: Array  # how many of them each of the partition's blocks has
    covariates: Array  # (rows, c), in the rows' own order

    def chunks(self, length: int) -> Iterator[Chunk]:
        bounds = np.r_[0, np.cumsum(self.sizes)]
        products = len(self.sizes) + np.arange(self.covariates.shape[1])
        for start in range(0, len(self.order), length):
            rows = self.order[start : start + length]
            count = len(rows)
            first, last = np.searchsorted(bounds, [start, start + count - 1], side="right") - 1
            pointers = np.clip(bounds[first : last + 2] - start, 0, count)
            membership = csr_array((np.ones(count), np.arange(count), pointers), (last + 1 - first, count))
            targets = np.concatenate([np.arange(first, last + 1), products])
            yield Chunk(rows, targets, membership, self.covariates[rows])


def _add(left: list[Array], right: list[Array]) -> list[Array]:
    return [a + b for a, b in zip(left, right, strict=True)]


def _covariate_moments(piece: Piece) -> list[Array]:
    values, pointers = piece.covariates, np.r_[0, np.cumsum(piece.sizes)]
    membership = csr_array((np.ones(len(values)), piece.order, pointers), (len(piece.sizes), len(values)))
    return [membership @ values, values.T @ values]


def no_covariates(points: Array) -> Array:
    return np.empty((len(points), 0))


def pooled_pilot(samples: Sequence[Sample]) -> Array:
    """All rows of small samples, and else some rows of each in proportion to its size."""
    if not any(sample.pieces for sample in samples):
        return np.concatenate([sample.pilot for sample in samples]) if samples[1:] else samples[0].pilot
    share = MOST_HELD / sum(map(len, samples))
    return np.concatenate([sample.spread(int(share * len(sample)) + 1) for sample in samples])


class Partition:
    """The rows of some samples, in blocks.

    A feature's sums are one a block, and then its products with each covariate. The covariates are
    centred over all rows.
    """

    def __init__(self, parts: Sequence[tuple[Sample, Blocks]], covariates: Function = no_covariates) -> None:
        self.sizes = np.concatenate([blocks.sizes for _, blocks in parts])
        self.rows, self.pilot = int(self.sizes.sum()), pooled_pilot([sample for sample, _ in parts])
        self.held: Piece | None = None
        self._parts = [(sample, blocks.layout(sample.piece_sizes)) for sample, blocks in parts]
        self._ends = np.cumsum([0, *(len(blocks.sizes) for _, blocks in parts)])
        self._covariates, self._centre = covariates, np.zeros(())
        if not any(sample.pieces for sample, _ in parts):
            starts = np.cumsum([0, *(len(sample) for sample, _ in parts)])
            orders = [start + layout(0)[0] for start, (_, layout) in zip(starts, self._parts, strict=False)]
            values = covariates(self.pilot)
            self.held = Piece(self.pilot, np.concatenate(orders), self.sizes, values - values.mean(axis=0))
            self._parts, self._covariates = [], no_covariates  # so that a result can keep it, and pickle
        sums, products = np.empty((len(self.sizes), 0)), np.empty((0, 0))
        if covariates is not no_covariates:
            sums, products = self.total(_covariate_moments)
        self._centre = sums.sum(axis=0) / self.rows
        self.covariate_sums = sums - np.outer(self.sizes, self._centre)
        self.covariate_spread = products / self.rows - np.outer(self._centre, self._centre)

    @classmethod
    def whole(cls, *samples: Sample) -> Self:
        """One block for each sample."""
        return cls([(sample, Blocks(np.array([len(sample)]))) for sample in samples])

    def __len__(self) -> int:
        return len(self.sizes) + len(self.covariate_spread)

    def viewed_as(self, points: Array) -> Self:
        """A held partition, with other points in place of its own."""
        assert self.held
        view = copy(self)
        view.pilot, view.held = points, replace(self.held, points=points)
        return view

    def mean(self, sums: Array) -> Array:
        """The features' mean over all rows."""
        return np.asarray(sums[: len(self.sizes)].sum(axis=0) / self.rows)

    def total(self, function: Callable[[Piece], list[Array]]) -> list[Array]:
        """The sums of some arrays over the pieces."""
        if self.held:
            return function(self.held)

        def on_piece(part: int, index: int, points: Array) -> list[Array]:
            sizes = np.zeros(len(self.sizes), dtype=int)
            order, sizes[self._ends[part] : self._ends[part + 1]] = self._parts[part][1](index)
            return function(Piece(points, order, sizes, self._covariates(points) - self._centre))

        parts = enumerate(self._parts)
        return reduce(_add, (sample.reduce(partial(on_piece, part), _add) for part, (sample, _) in parts))


Features: TypeAlias = Callable[[ScoredPoints], Array]


@dataclass(frozen=True)
class ScoredRows:
    """A partition whose points are scored as they are read."""

    partition: Partition
    score: Callable[[Array], ScoredPoints]

    @classmethod
    def bare(cls, partition: Partition, manifold: Manifold) -> Self:
        return cls(partition, partial(ScoredPoints.bare, manifold))

    @cached_property
    def pilot(self) -> ScoredPoints:
        return self.score(self.partition.pilot)

    def sums(self, features: Features, width: int, length: int) -> Array:
        """The sums, (len(partition), width), of features that are asked for `length` rows at a time."""
        return self.moments(lambda data: [features(data)], [width], length, squares=False)[0][0]

    def moments(
        self,
        features: Callable[[ScoredPoints], list[Array]],
        widths: list[int],
        length: int,
        squares: bool = True,
    ) -> list[tuple[Array, Array]]:
        """For each of several sets of features, its sums and, if asked, its covariance over all rows."""
        partition = self.partition

        def on_piece(piece: Piece) -> list[Array]:
            data = self.pilot if partition.held else self.score(piece.points)

            def on_chunk(chunk: Chunk) -> tuple[Array, list[tuple[Array, Array | float]]]:
                sets = features(data.take(chunk.rows))
                return chunk.targets, [(chunk.reduce(f), f.T @ f if squares else 0.0) for f in sets]

            sums = [np.zeros((len(partition), width)) for width in widths]
            products = [np.zeros((width * squares,) * 2) for width in widths]
            for targets, parts in map_in_order(on_chunk, piece.chunks(length)):
                for index, (more_sums, more_products) in enumerate(parts):
                    sums[index][targets] += more_sums
                    products[index] += more_products
            return sums + products

        totals, results = partition.total(on_piece), []
        for sums, products in zip(totals[: len(widths)], totals[len(widths) :], strict=True):
            mean = partition.mean(sums[:, : len(products)])
            results.append((sums, products / partition.rows - np.outer(mean, mean)))
        return results

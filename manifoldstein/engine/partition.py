"""The rows of some samples, in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows
from manifoldstein.data.blocks import Blocks
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.feature_map import Runs


@dataclass(frozen=True)
class Tile:
    """Some rows, block after block."""

    rows: Rows
    runs: Runs
    blocks: Array  # the number of each run's block


def tiles(rows: Rows, order: Array | None, counts: Array, first: int, length: int) -> Iterator[Tile]:
    """Cuts up rows of which blocks `first`, `first` + 1, ... hold `counts`, once they are put in `order`."""
    blocks = np.flatnonzero(counts)
    bounds = np.r_[0, np.cumsum(counts[blocks])]
    for start in range(0, len(rows), length):
        stop = min(start + length, len(rows))
        own = rows.take(slice(start, stop) if order is None else order[start:stop])
        low, high = np.searchsorted(bounds, [start, stop - 1], side="right") - 1
        weights = np.ones(len(own)) if own.weights is None else own.weights
        runs = Runs(bounds[low : high + 2].clip(start, stop) - start, weights)
        yield Tile(own, runs, first + blocks[low : high + 1])


def pooled_pilot(samples: list[Sample], limit: int = constants.PILOT_ROWS) -> Rows:
    """Rows of each sample in proportion to its size, in no order."""
    share = min(1, limit / sum(map(len, samples)))
    parts = [each.rows.take(spread_rows(len(each.pilot), int(share * len(each)) + 1)) for each in samples]
    pooled = Rows.joined(parts)
    return pooled.take(spread_rows(len(pooled), limit))


@dataclass(frozen=True)
class Partition:
    """The data's blocks come first, and then those of a second sample or of a model's draws."""

    parts: tuple[tuple[Sample, Blocks], ...]
    pilot: Rows  # in no order. Features are chosen on these, and their covariances found

    @classmethod
    def whole(cls, *samples: Sample) -> Self:
        """One block for each sample."""
        parts = tuple((sample, Blocks(np.array([len(sample)]))) for sample in samples)
        return cls(parts, pooled_pilot(list(samples)))

    @cached_property
    def sizes(self) -> Array:
        return np.concatenate([blocks.sizes for _, blocks in self.parts])

    @property
    def firsts(self) -> list[int]:
        """The number of each part's first block, and then the number of all blocks."""
        return [0, *accumulate(len(blocks.sizes) for _, blocks in self.parts)]

    @property
    def rows(self) -> int:
        return int(self.sizes.sum())

    @property
    def is_held(self) -> bool:
        """Whether all rows are in memory together."""
        return not any(sample.pieces for sample, _ in self.parts)

    def held_tiles(self, length: int) -> Iterator[Tile]:
        for (sample, blocks), first in zip(self.parts, self.firsts, strict=False):
            yield from tiles(sample.rows, *blocks.arrangement(sample.piece_sizes)(0), first, length)

"""Resamples that put each block of rows through one of a group's maps, at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manifoldstein.data.order import Band
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition
from manifoldstein.nulls.null import Null, Resampled
from manifoldstein.nulls.terms import Terms


@dataclass(frozen=True)
class GroupAction(Null):
    """The partition has the data and then each of their copies, in the same blocks.

    It is exact if the law of each block is invariant under the group.
    """

    partition: Partition
    band: Band | None
    resamples: int
    seed: int

    def __str__(self) -> str:
        return f"{self.resamples} random {'reflections' if len(self.partition.parts) == 2 else 'turns'}"

    def resample(self, features: Sequence[Moments], statistics: Moments | None) -> list[Resampled]:
        order, results, chosen = len(self.partition.parts), [], None
        for moments in features:
            copies = moments.sums.reshape(order, -1, moments.sums.shape[1])
            beside = np.hstack(list(copies - copies.mean(axis=0)))
            terms = Terms.of_blocks(beside, moments.masses[: len(beside)], self.band)
            if chosen is None:
                picks = np.random.default_rng(self.seed).integers(order, size=(self.resamples, len(terms), 1))
                chosen = (picks == np.arange(order)).reshape(self.resamples, -1).astype(np.float32)
            own = terms.sums[:, : copies.shape[2]]
            rivals = chosen @ terms.sums.reshape(-1, own.shape[1]).astype(np.float32)
            totals = np.vstack([own.sum(axis=0), rivals])
            results.append(Resampled(totals, own, terms.shares, terms.mass, None, own[:0]))
        return results

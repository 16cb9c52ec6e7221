"""Features that count rows: within balls of many sizes, and below levels of a model's density."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows
from manifoldstein.data.recording import Recording
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.features.depth import Heights
from manifoldstein.geometry.distances import Distance

BATCH = 64  # centres whose distances are held at once


@dataclass(frozen=True, eq=False)
class Blur:
    """Moves each row at random within its cell, so that a count does not depend on how a grid lies."""

    recordings: tuple[Recording, ...] = ()

    def __call__(self, rows: Rows) -> Rows:
        if not self.recordings:
            return rows
        points = rows.points
        rng = np.random.default_rng([zlib.crc32(points.tobytes()), zlib.crc32(rows.numbers.tobytes())])
        for recording in self.recordings:
            points = recording.blur(points, rng)
        return Rows(points, rows.numbers, rows.weights, rows.given)

    def reach(self, rows: Rows, distance: Distance) -> float:
        """The gap from the middle of a cell to its rim."""
        few = rows.take(slice(200))
        return float(np.quantile(np.diag(distance.gaps(few.points, self(few).points)), 0.95))


def _spread_centres(pool: Array, distance: Distance, count: int, rng: np.random.Generator) -> Array:
    """Distinct points of the pool, of which any first few cover it.

    Batches take turns: one is drawn at random, and so follows the mass; the next favours points far from
    all centres so far, and so reaches the tails and stray clusters.
    """
    pool = pool[np.sort(np.unique(pool.reshape(len(pool), -1), axis=0, return_index=True)[1])]
    count, nearest = min(count, len(pool)), np.full(len(pool), np.inf)
    chosen, favour_far = np.empty(0, dtype=int), False
    while len(chosen) < count:
        waits = rng.standard_exponential(len(pool))
        if favour_far:
            waits /= np.maximum(nearest, 1e-200)
        waits[chosen] = np.inf
        size = min(1 + len(chosen) // 8, BATCH, count - len(chosen))
        batch = np.argpartition(waits, size - 1)[:size]
        nearest = np.minimum(nearest, distance.gaps(pool[batch], pool).min(axis=0))
        chosen, favour_far = np.r_[chosen, batch], not favour_far
    return np.asarray(pool[chosen])


@dataclass(frozen=True)
class Balls(FeatureMap):
    """Whether a row lies in each ball. Every scale has balls about the first so many centres."""

    distance: Distance
    centres: Array
    limits: tuple[Array, ...]  # for each scale, the gaps at the balls' rims
    blur: Blur

    @classmethod
    def covering(
        cls, pool: Rows, distance: Distance, count: int, blur: Blur, rng: np.random.Generator
    ) -> Self:
        """Balls that hold a half, a quarter, ... of `count` centres, and are no narrower than a cell."""
        centres = _spread_centres(blur(pool).points, distance, count, rng)
        gaps, least = distance.gaps(centres, centres), blur.reach(pool, distance)
        limits: list[Array] = []
        share = 0.5
        while not limits or share * len(centres) >= constants.LEAST_CENTRES_A_BALL:
            used = min(
                len(centres), max(round(constants.BALLS_A_POINT / share), constants.MAP_CENTRES[0] // 2)
            )
            rank = int(np.ceil(share * used))
            # A little past the last centre, which may be a row of the data, so that no row lies on a rim.
            limits.append(1.001 * np.maximum(np.partition(gaps[:used, :used], rank, axis=1)[:, rank], least))
            share /= 2
        if len(centres) < min(count, len(pool)):  # so few distinct values that each gets a ball of its own
            limits.append(np.maximum(np.partition(gaps, 1, axis=1)[:, 1] / 5, least))
        return cls(distance, centres, tuple(limits), blur)

    @property
    def width(self) -> int:
        return sum(map(len, self.limits))

    @property
    def scales(self) -> Array:
        """The number of each ball's scale."""
        return np.repeat(np.arange(len(self.limits)), list(map(len, self.limits)))

    @property
    def places(self) -> Array:
        """The centre of each ball."""
        return np.concatenate([self.centres[: len(each)] for each in self.limits])

    @property
    def rims(self) -> Array:
        return np.concatenate(self.limits)

    def heaviest(self, rows: Rows) -> Array:
        """For each ball, the greatest weight among the rows nearest to its centre."""
        if rows.weights is None:
            return np.ones(self.width)
        few = rows.take(spread_rows(len(rows), 4000))
        count = min(constants.NEIGHBOURS, len(few))
        nearest = np.argpartition(self.distance.gaps(self.centres, few.points), count - 1, axis=1)[:, :count]
        weights = few.weighted(np.ones(len(few)))[nearest].max(axis=1)
        return np.concatenate([weights[: len(each)] for each in self.limits])

    def __call__(self, rows: Rows) -> Array:
        gaps = self.distance.gaps(rows.once(self.blur).points, self.centres)
        return np.hstack([gaps[:, : len(each)] <= each for each in self.limits]).astype(np.float32)


@dataclass(frozen=True)
class LowDensity(FeatureMap):
    """Whether the model's density at a row is below each of some levels."""

    heights: Heights
    levels: Array
    blur: Blur

    @classmethod
    def of(cls, heights: Heights, pilot: Rows, blur: Blur) -> Self | None:
        """At evenly spread ranks. None for a uniform model."""
        values = heights(blur(pilot))
        levels = np.unique(np.quantile(values, np.linspace(0.02, 0.98, 49), method="lower"))
        return cls(heights, levels, blur) if np.ptp(levels) > 1e-6 else None

    @property
    def width(self) -> int:
        return len(self.levels)

    def __call__(self, rows: Rows) -> Array:
        return (self.heights(rows.once(self.blur))[:, None] <= self.levels).astype(np.float32)

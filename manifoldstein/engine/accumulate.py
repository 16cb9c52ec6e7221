"""The one pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data.blocks import Arrangement
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition, Tile, tiles
from manifoldstein.threads import map_in_order

MOST_WHITENED = 520  # features; more get no covariance


@dataclass(frozen=True)
class _Pass:
    """Sums the features over the pieces of one sample."""

    maps: Sequence[FeatureMap]
    arrangement: Arrangement
    first: int  # the number of the sample's first block

    def _tile(self, tile: Tile) -> tuple[Tile, list[Array]]:
        return tile, [each.sums(tile.rows, tile.runs) for each in self.maps]

    def __call__(self, index: int, rows: Rows) -> list[Moments]:
        order, counts = self.arrangement(index)
        blocks, length = self.first + np.flatnonzero(counts), min(each.tile_rows for each in self.maps)
        totals, masses = [np.zeros((len(blocks), each.width)) for each in self.maps], np.zeros(len(blocks))
        for tile, sums in map_in_order(self._tile, tiles(rows, order, counts, self.first, length)):
            start = np.searchsorted(blocks, tile.blocks[0])
            own = slice(start, start + len(tile.blocks))
            masses[own] += np.add.reduceat(tile.runs.weights, tile.runs.bounds[:-1])
            for total, more in zip(totals, sums, strict=True):
                total[own] += more
        return [Moments(total, masses, blocks) for total in totals]


def _merged(left: list[Moments], right: list[Moments]) -> list[Moments]:
    return [a.merge(b) for a, b in zip(left, right, strict=True)]


def _centred(features: FeatureMap, rows: Rows) -> Array:
    step = 1 + constants.PILOT_NUMBERS // features.width
    parts = (
        [rows] if len(rows) <= step else [rows.take(slice(i, i + step)) for i in range(0, len(rows), step)]
    )
    values = np.concatenate([features(part) for part in parts])
    values -= np.ones(len(values), values.dtype) @ values / len(values)
    return values


def accumulate(
    partition: Partition,
    maps: Sequence[FeatureMap],
    statistics: FeatureMap | None = None,
    covariances: bool = False,
) -> list[Moments]:
    """Each map's sums over the blocks, and last those of a fit's `statistics`.

    Covariances, and products with the statistics, come from the pilot.
    """
    maps = [*maps, statistics] if statistics else maps
    passes = (
        sample.reduce(_Pass(maps, blocks.arrangement(sample.piece_sizes), first), _merged)
        for (sample, blocks), first in zip(partition.parts, partition.firsts, strict=False)
    )
    totals, pilot = reduce(_merged, passes), partition.pilot
    fitted = _centred(statistics, pilot) if statistics else np.empty((len(pilot), 0))
    spread = fitted.T @ fitted / len(fitted)

    def finished(features: FeatureMap, moments: Moments) -> Moments:
        moments = replace(moments, sums=features.finish(moments.sums), mean_is_zero=features.mean_is_zero)
        if not (statistics or covariances):
            return moments
        count = max(constants.PILOT_NUMBERS // features.width, 2000, 30 * fitted.shape[1])
        values = _centred(features, pilot if count >= len(pilot) else pilot.take(slice(count)))
        # Through the regression, so that a feature that the statistics span is taken out wholly.
        own = fitted[:count] - fitted[:count].mean(axis=0)
        slopes = np.linalg.lstsq(own.T @ own, own.T.astype(values.dtype) @ values, rcond=1e-10)[0]
        covariance = None
        if features is statistics or (covariances and features.width <= MOST_WHITENED):
            if statistics:
                values -= own.astype(values.dtype) @ slopes.astype(values.dtype)
            covariance = values.T @ values / len(values) + slopes.T @ spread @ slopes
        return replace(moments, covariance=covariance, products=spread @ slopes)

    return list(map_in_order(lambda pair: finished(maps[pair[0]], pair[1]), enumerate(totals)))

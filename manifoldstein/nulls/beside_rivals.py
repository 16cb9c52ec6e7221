"""A calibration for features of the points themselves, where each row has its own law."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array, whitener
from manifoldstein.data.blocks import Blocks
from manifoldstein.data.observed import Observed
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.partition import Partition, pooled_pilot
from manifoldstein.nulls.choose import Calibration, Facts, choose_null
from manifoldstein.nulls.monte_carlo import MonteCarlo
from manifoldstein.nulls.null import Null
from manifoldstein.nulls.sign_flips import SignFlips


@dataclass(frozen=True)
class _WithinRows(FeatureMap):
    """∂log p/∂θ, whitened, about its mean over each row's candidates."""

    slopes: Callable[[Rows], Array]
    centres: Array
    units: Array

    @property
    def width(self) -> int:
        return int(self.units.shape[1])

    def __call__(self, rows: Rows) -> Array:
        return np.asarray((self.slopes(rows) - self.centres[rows.numbers]) @ self.units)


def beside_rivals(observed: Observed, rivals: Array, resamples: int, rng: np.random.Generator) -> Calibration:
    """`rivals` are draws for every row, (copies, n, ...). They stay in the block of their row."""
    sample, copies = observed.sample, len(rivals)
    blocks, seed = observed.dependence.blocks(sample, rng), int(rng.integers(2**62))

    def drawn(numbers: Array) -> Sample:
        points = rivals[:, numbers].reshape(-1, *sample.manifold.shape)
        return Sample(sample.manifold, points, _pilot_rows=np.tile(numbers, copies), given=sample.given)

    if choose_null(Facts(len(sample), observed.is_plain, has_draws=True)) is MonteCarlo:
        null: Null = MonteCarlo.of(
            sample, blocks, lambda rows, _: drawn(rows.numbers), copies, resamples, seed
        )
    else:
        order, sizes = blocks.arrangement(np.array([len(sample)]))(0)
        labels = np.empty(len(sample), int)
        labels[slice(None) if order is None else order] = np.repeat(np.arange(len(sizes)), sizes)
        draws = drawn(np.arange(len(sample)))
        parts = (sample, Blocks(sizes, labels)), (draws, Blocks(copies * sizes, np.tile(labels, copies)))
        null = SignFlips(
            Partition(parts, pooled_pilot([draws])), (observed.dependence.band,), "model", resamples, seed
        )
    return Calibration(
        null, f"{null} on {observed.dependence}; {copies} rivals for each row", copies * len(sample)
    )


def with_fit(
    calibration: Calibration,
    slopes: Callable[[Rows], Array],
    centres: Array,
    tolerance: float,
    other_fit: float,
) -> Calibration:
    """The same, allowing for a fit with these derivatives, whose means in each row are `centres`."""
    pilot = calibration.partition.pilot
    units = whitener(slopes(pilot) - centres[pilot.numbers], tolerance)
    statistics = _WithinRows(slopes, centres, units)
    return replace(calibration, statistics=statistics, parameters=statistics.width, other_fit=other_fit)

"""Features at several scales, and their joint p-value, for the tests that have no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data.observed import Observed
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.scoring import Scoring
from manifoldstein.features.landmarks import Landmarks, spread_out
from manifoldstein.features.polynomials import Polynomials
from manifoldstein.features.reduced import Reduced
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import column_scales, rescaled
from manifoldstein.hypothesis.components import Entry
from manifoldstein.hypothesis.finding import Finding, Probe
from manifoldstein.kernels import GaussianKernel, distance_quantiles
from manifoldstein.nulls.combine import Statistic
from manifoldstein.nulls.null import Resampled

PILOT_ROWS = 1500
LANDMARKS = 96


@dataclass(frozen=True)
class Scale:
    """A Gaussian kernel, or else the polynomials up to a degree."""

    name: str
    bandwidth: float | None = None  # as a share of the median distance
    degree: int = 0
    ridge: float | None = None  # with which it is whitened, as a share of the largest variance


WIDE = Scale("broad", bandwidth=2)
BROAD = Scale("broad", bandwidth=1)
MIDDLE = Scale("middle", bandwidth=0.5, ridge=0.1)
FINE = Scale("fine", bandwidth=0.25)
LINEAR, QUADRATIC, CUBIC = (Scale("broad", degree=degree, ridge=1e-6) for degree in (1, 2, 3))


def _leading(values: Array, ridge: float | None, most: int) -> Array:
    """The principal axes of centred values. The largest variance becomes 1, and the others rise with it."""
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    top = variances[-1] + 1e-300
    count = int(np.clip(np.sum(variances > 1e-3 * top), 1, most))
    variances, axes = variances[-count:].clip(0), axes[:, -count:]
    return np.asarray(axes / np.sqrt(top if ridge is None else (variances + ridge * top) / (1 + ridge)))


@dataclass(frozen=True)
class Scales:
    """One feature map for some scales, with the columns and the bandwidth of each."""

    features: Reduced
    columns: dict[Scale, slice]
    bandwidths: dict[Scale, float | None]

    @classmethod
    def of(
        cls,
        wanted: Sequence[Scale],
        manifold: Manifold,
        points: Array,
        samples: Sequence[Observed],
        most: int,
        rng: np.random.Generator,
    ) -> "Scales":
        """With up to `most` features a scale, chosen on some of the points.

        No kernel is narrower than the cells to which the samples were rounded. Polynomials that would be too
        many are left out.
        """
        # A fixed choice of landmarks would favour some places in the order, which the resamples move.
        pilot = Rows.of(points[rng.permutation(len(points))[:PILOT_ROWS]])
        scoring = Scoring(rescaled(manifold, column_scales(manifold, pilot.points)))
        position, embed = pilot.once(scoring).position, scoring.space.embed
        near, median = distance_quantiles(position, [0.1, 0.5])
        finest = [each.recording.finest(each.sample.spread(300), embed) for each in samples if each.recording]
        candidates = position[spread_out(position, LANDMARKS, rng)]
        sources: list[FeatureMap] = []
        spans: dict[Scale, tuple[int, int]] = {}  # a source's number, and how many of its features are used
        bandwidths: dict[Scale, float | None] = dict.fromkeys(wanted)
        if degree := max(scale.degree for scale in wanted):
            sources.append(polynomials := Polynomials.of(scoring, pilot, degree))
            degrees = np.ones(polynomials.width) if polynomials.degrees is None else polynomials.degrees
            for scale in wanted:
                count = int(np.sum(degrees <= scale.degree))
                if scale.degree in degrees and (count <= most or scale.degree == 1):
                    spans[scale] = 0, count
        for scale in wanted:
            if scale.bandwidth:
                # Between tight modes that lie far apart, the median says nothing of what is fine.
                length = scale.bandwidth * (min(median, 7 * near) if scale.bandwidth < 0.4 else median)
                bandwidths[scale] = length = max(length, max(finest, default=0))
                kernel, weights = GaussianKernel(length), np.ones(len(candidates))
                sources.append(Landmarks.among(scoring, kernel, candidates, 1, 1e-3, weights))
                spans[scale] = len(sources) - 1, sources[-1].width
        return cls(*_reduced(sources, spans, pilot, most), bandwidths)


def _reduced(
    sources: list[FeatureMap], spans: dict[Scale, tuple[int, int]], pilot: Rows, most: int
) -> tuple[Reduced, dict[Scale, slice]]:
    parts = [each(pilot).astype(float) for each in sources]
    starts, values = np.cumsum([0, *(part.shape[1] for part in parts)]), np.hstack(parts)
    centre, bases, columns, end = values.mean(axis=0), [], {}, 0
    for scale, (source, count) in spans.items():
        own = slice(starts[source], starts[source] + count)
        axes = _leading(values[:, own] - centre[own], scale.ridge, most)
        bases.append(np.pad(axes, ((own.start, len(centre) - own.stop), (0, 0))))
        columns[scale], end = slice(end, end + axes.shape[1]), end + axes.shape[1]
    return Reduced(tuple(sources), centre, np.hstack(bases)), columns


def probe(
    scale: Scale, weight: float, resampled: Resampled, bandwidth: float | None, name: str = ""
) -> Probe:
    name = name or (f"polynomials up to degree {scale.degree}" if scale.degree else "kernel")
    statistic = Statistic(resampled, whitened=scale.ridge is not None)
    return Probe(Entry(name, weight, scale.name, None), statistic, 0, bandwidth)


def is_undecided(pvalue: float, tests: int = 1) -> bool:
    """Whether more resamples are worth their cost, for a p-value that is one of several."""
    low, high = constants.NEAR_THRESHOLD
    return pvalue * tests > low and (pvalue * tests < high or pvalue < 6 / constants.RESAMPLES)


def resample_counts(tests: int = 1) -> tuple[int, int]:
    """For a first look, and for an undecided p-value."""
    first = constants.RESAMPLES // 2
    return first, max(constants.MORE_EFFORT * (first + 1), 60 * tests) - 1


def settled(find: Callable[[int], Finding], tests: int = 1) -> Finding:
    """find(resamples), with more resamples where the p-value is near a usual threshold."""
    few, many = resample_counts(tests)
    finding = find(few)
    return find(many) if is_undecided(finding.pvalue, tests) else finding


def scale_fields(finding: Finding, facts: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `ScalesResult`."""
    own = {"components": finding.components, "strongest": finding.strongest}
    return finding.fields({"parameters": {}} | facts) | own | {"statistic": finding.strongest.statistic}

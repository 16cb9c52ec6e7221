"""The test of rotational, reflective or antipodal symmetry."""

import zlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed, limit_work, spread_rows
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.recording import Recording
from manifoldstein.engine.accumulate import accumulate
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition
from manifoldstein.geometry.region import Region
from manifoldstein.geometry.symmetries import Symmetry, other_symmetries, symmetries
from manifoldstein.hypothesis import scales
from manifoldstein.hypothesis.finding import Finding
from manifoldstein.hypothesis.ksd import LEAST_POINTS
from manifoldstein.hypothesis.question import with_order_checked
from manifoldstein.hypothesis.sample_results import SymmetryResult, in_brief
from manifoldstein.hypothesis.samples import mid_cell, observe_all
from manifoldstein.hypothesis.symmetry_axis import axis_slopes, estimated_symmetry
from manifoldstein.nulls.group_action import GroupAction
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work

WEIGHTS = {
    scales.BROAD: 2,
    scales.MIDDLE: 2,
    scales.FINE: 1,
    scales.LINEAR: 2,
    scales.QUADRATIC: 2,
    scales.CUBIC: 1,
}
MOST_FEATURES = 48  # of one scale
LEFT = 1e-3  # a scale with less of its variance left says nothing of the symmetry


def _evenly_rounded(recording: Recording, symmetry: Symmetry, points: Array) -> Array:
    """With the rounding error of the mirrored or quarter-turned grid too, which makes it symmetric."""
    index = max(1, round(symmetry.order / 4))
    rng = np.random.default_rng(zlib.crc32(np.ascontiguousarray(points[:50]).tobytes()))  # alike in each pass
    return symmetry.copy(recording.blur(symmetry.copy(points, index), rng), symmetry.order - index)


def _telling(moments: Moments, slopes: Array | None, order: int) -> Moments | None:
    """The part of some features that a small error in the axis leaves alone, if that can show asymmetry."""
    sums = moments.sums
    if slopes is not None:
        axes, sizes, _ = np.linalg.svd(slopes)
        sums = sums @ axes[:, np.sum(sizes > 1e-3 * sizes[0]) :]
    copies = sums.reshape(order, len(sums) // order, -1)
    is_empty = np.sum((copies - copies.mean(axis=0)) ** 2) <= LEFT * np.sum(moments.sums**2)
    return None if is_empty else replace(moments, sums=sums)


def _test(observed: Observed, symmetry: Symmetry, facts: dict[str, Any], streams: Streams) -> SymmetryResult:
    sample, manifold, rng = observed.sample, observed.sample.manifold, streams("symmetry")
    limit_work(len(sample), symmetry.order * scales.LANDMARKS // 4, "The test", "Test a part, as x[::10].")
    if observed.dependence.kind == "independent":
        symmetry = symmetry.varied(rng)
    if observed.rounded:
        sample = sample.mapped(partial(_evenly_rounded, observed.rounded, symmetry), manifold)
    copies = [sample.mapped(partial(symmetry.copy, index=index), manifold) for index in range(symmetry.order)]
    # The features are chosen on the very copies that the resamples use, so that the data do not stand out.
    chosen = spread_rows(len(sample.pilot), scales.PILOT_ROWS)
    few, orbits = sample.rows.take(chosen), np.concatenate([each.pilot[chosen] for each in copies])
    found = scales.Scales.of(list(WEIGHTS), manifold, orbits, [observed], MOST_FEATURES, rng)
    blocks = observed.dependence.blocks(sample, rng)
    partition = Partition(tuple((each, blocks) for each in copies), few)
    (moments,) = accumulate(partition, [found.features])
    slopes = axis_slopes(found.features, symmetry, few, observed.sample) if facts["estimated"] else None
    parts = {}
    for scale, columns in found.columns.items():
        own = replace(moments, sums=moments.sums[:, columns])
        if part := _telling(own, None if slopes is None else slopes[columns], symmetry.order):
            parts[scale] = part
    parts = parts or {scales.BROAD: replace(moments, sums=0 * moments.sums[:, :1])}  # each row is symmetric

    def find(resamples: int) -> Finding:
        null = GroupAction(partition, observed.dependence.band, resamples, int(rng.integers(2**62)))
        probes = [
            scales.probe(scale, WEIGHTS[scale], resampled, found.bandwidths[scale])
            for scale, resampled in zip(parts, null.resample(list(parts.values()), None), strict=True)
        ]
        allows = "; allows for the estimated axis" if facts["estimated"] else ""
        return Finding.described(probes, f"{null} on {observed.dependence}{allows}")

    return SymmetryResult(test="Symmetry test", **scales.scale_fields(scales.settled(find), facts))


@tiled_work
def symmetry_test(
    x: Any,
    symmetry: str,
    *,
    manifold: Any = None,
    axis: Any = None,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
    rng: Seed = None,
) -> SymmetryResult:
    """Test whether the law of a sample has a symmetry, with no model for that law.

    The sample is compared with its symmetrised copy by Gaussian kernels at three scales and by polynomials.
    Resamples turn or reflect each row at random, which is exact for independent rows and a given axis. An
    estimated axis is allowed for by leaving out what a small move of the axis would change.

    Parameters
    ----------
    x : sample
    symmetry : {"rotational", "reflective", "antipodal"}
        Rotational symmetry is for directions and axes, and for frames and rotations in three dimensions,
        where X and RX are alike for every turn R about the axis. Reflective symmetry is for angles, numbers,
        directions, axes and frames. Antipodal symmetry is for angles, directions and frames, and for
        Euclidean data, which it reflects through a centre.
    manifold : Manifold, optional
        By default that of data from `read`, and else Euclidean space.
    axis : float or array_like, optional
        The axis of rotation, or the normal of the mirror. For angles and Euclidean data it is the point about
        which each coordinate is reflected. By default it is estimated.
    weights, counts, dependence, groups, resolution, rounding, rng
        As for `ksd_test`.

    Returns
    -------
    SymmetryResult

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Kent([0, 0, 1], 20, 8, [1, 0, 0]).sample(150, rng=0)
    >>> ms.symmetry_test(x, "rotational", manifold=ms.Sphere(2), rng=0).pvalue < 0.01
    True
    """
    stated, streams = Stated(dependence, groups, resolution, rounding), Streams(rng)
    (observed,), (n,) = observe_all([x], manifold, LEAST_POINTS, stated, weights, counts)
    observed, frames = mid_cell(observed), streams("frame")
    space = observed.sample.manifold
    if isinstance(space, Region):  # the copies may lie outside it
        observed = replace(observed, sample=replace(observed.sample, manifold=space.base))
    whole = observed.sample.manifold
    likely = symmetries(symmetry, whole, axis, observed.sample.pilot, frames)
    chosen, estimated = likely[0], axis is None and likely[0].freedom > 0
    if estimated:
        chosen = estimated_symmetry(likely, other_symmetries(symmetry, whole, frames), observed, frames)
    against, place = f"{symmetry} symmetry", chosen.axis
    if place is not None:
        against += f" with the {'estimated' if estimated else 'given'} axis {in_brief(place)}"
    facts = {"n": n, "manifold": repr(space), "against": against, "notes": observed.notes}
    facts |= {"symmetry": symmetry, "estimated": estimated}
    facts["axis"] = place if place is None or place.ndim else float(place)
    return with_order_checked([observed], lambda change: _test(change(observed), chosen, facts, streams))

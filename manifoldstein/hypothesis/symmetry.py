"""The test of rotational, reflective or antipodal symmetry."""

import zlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed, limit_work, spread_rows
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.recording import Recording
from manifoldstein.data.rows import Rows
from manifoldstein.engine.accumulate import accumulate
from manifoldstein.engine.feature_map import FeatureMap, Runs
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition
from manifoldstein.geometry.symmetries import Symmetry, symmetries
from manifoldstein.hypothesis import scales
from manifoldstein.hypothesis.finding import Finding
from manifoldstein.hypothesis.ksd import LEAST_POINTS
from manifoldstein.hypothesis.question import with_order_checked
from manifoldstein.hypothesis.sample_results import SymmetryResult, in_brief
from manifoldstein.hypothesis.samples import mid_cell, observe_all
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
MOST_FREEDOM = 12  # of an axis that is estimated
SCREENED_ROWS, SEARCH_STEPS = 500, 8
LEFT = 1e-3  # a scale with less of its variance left says nothing of the symmetry


def _orbits(symmetry: Symmetry, points: Array) -> Array:
    return np.concatenate([symmetry.copy(points, index) for index in range(symmetry.order)])


def _mean(features: FeatureMap, points: Array, weights: Array | None) -> Array:
    """The weights are those of one copy of the rows."""
    weights = np.ones(len(points)) if weights is None else np.resize(weights, len(points))
    total = np.zeros(features.width)
    for start in range(0, len(points), step := features.tile_rows):
        own = weights[start : start + step]
        total += features.sums(Rows.of(points[start : start + step]), Runs(np.array([0, len(own)]), own))[0]
    return np.asarray(total / weights.sum())


def _slopes(features: FeatureMap, symmetry: Symmetry, rows: Rows, size: float) -> Array:
    """How the features' mean changes, (r, freedom), as the symmetrised rows move off the axis."""
    orbits = _orbits(symmetry, rows.points)
    changes = [
        _mean(features, symmetry.nudged(orbits, step), rows.weights)
        - _mean(features, symmetry.nudged(orbits, -step), rows.weights)
        for step in size * np.eye(symmetry.freedom)
    ]
    return np.asarray(np.column_stack(changes) / (2 * size))


def _short_step(observed: Observed) -> float:
    """A move of the axis that is small beside the spread. Euclidean steps are in standard deviations."""
    sample = observed.sample
    return 0.01 * (float(np.linalg.norm(sample.fingerprint[1])) if sample.manifold.compact else 1.0)


def _estimated(candidates: list[Symmetry], observed: Observed) -> Symmetry:
    """The axis about which a broad kernel sees the least asymmetry, by Gauss-Newton from the best start."""
    sample = observed.sample
    if candidates[0].freedom > MOST_FREEDOM:
        raise ValueError(f"An axis is estimated in at most {MOST_FREEDOM} dimensions. Give it as axis=.")
    rows = sample.rows.take(spread_rows(len(sample.pilot), len(sample.pilot)))
    features = scales.Scales.of(
        [scales.BROAD], sample.manifold, rows.points, [observed], MOST_FEATURES
    ).features

    def gaps(symmetry: Symmetry, own: Rows) -> Array:
        copies = _mean(features, _orbits(symmetry, own.points), own.weights)
        return np.asarray(_mean(features, own.points, own.weights) - copies)

    few = rows.take(slice(SCREENED_ROWS))
    if len(candidates) > 8:
        candidates = sorted(candidates, key=lambda each: float(np.linalg.norm(gaps(each, few))))[:4]
    best, left = min(((each, gaps(each, rows)) for each in candidates), key=lambda pair: pair[1] @ pair[1])
    for _ in range(SEARCH_STEPS):
        step = np.linalg.lstsq(_slopes(features, best, few, _short_step(observed)), left, rcond=0.05)[0]
        after = gaps(moved := best.moved(step), rows)
        gain = 1 - after @ after / (left @ left + 1e-300)
        if gain > 0:
            best, left = moved, after
        if gain < 0.2:
            break
    return best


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
    if observed.rounded:
        sample = sample.mapped(partial(_evenly_rounded, observed.rounded, symmetry), manifold)
    few = sample.rows.take(spread_rows(len(sample.pilot), scales.PILOT_ROWS))
    orbits = _orbits(symmetry, few.points)
    pilot = orbits[spread_rows(len(orbits), min(len(orbits), scales.PILOT_ROWS))]
    found = scales.Scales.of(list(WEIGHTS), manifold, pilot, [observed], MOST_FEATURES)
    blocks = observed.dependence.blocks(sample, rng)
    copies = [sample.mapped(partial(symmetry.copy, index=index), manifold) for index in range(symmetry.order)]
    partition = Partition(tuple((each, blocks) for each in copies), few)
    (moments,) = accumulate(partition, [found.features])
    slopes = _slopes(found.features, symmetry, few, _short_step(observed)) if facts["estimated"] else None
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
    observed = mid_cell(observed)
    space = observed.sample.manifold
    candidates = symmetries(symmetry, space, axis, observed.sample.pilot, streams("frame"))
    estimated = axis is None and candidates[0].freedom > 0
    chosen = _estimated(candidates, observed) if estimated else candidates[0]
    against, place = f"{symmetry} symmetry", chosen.axis
    if place is not None:
        against += f" with the {'estimated' if estimated else 'given'} axis {in_brief(place)}"
    facts = {"n": n, "manifold": repr(space), "against": against, "notes": observed.notes}
    facts |= {"symmetry": symmetry, "estimated": estimated}
    facts["axis"] = place if place is None or place.ndim else float(place)
    return with_order_checked([observed], lambda change: _test(change(observed), chosen, facts, streams))

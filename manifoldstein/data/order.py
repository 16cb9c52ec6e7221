"""Reads the order of the rows: a series has excess power at the lowest frequencies along them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.fft import dct
from scipy.special import betainc, ndtr

from manifoldstein import constants
from manifoldstein.arrays import Array, flatten, spread_rows, whitener
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.units import free_columns

LEADING = 8
MOST_STEPS = 4096  # longer sequences are summed over short runs


def leading_features(sample: Sample, partner: Sample | None = None) -> Array:
    """A few features along the rows, with mean 0 and variance 1, and no trace of any column's unit.

    For paired samples they are those of the differences, in which what the pairs share cancels.
    """
    values = sample.profile if partner is None else sample.profile - partner.profile
    if (run := -(-len(values) // MOST_STEPS)) > 1:
        values = np.add.reduceat(values, np.arange(0, len(values), run))[:-1]
    values = values - values.mean(axis=0)
    spread, free = np.sqrt(np.mean(values**2, axis=0)), free_columns(sample.manifold, sample.pilot)
    spread[~free] = spread[~free].max(initial=0)
    values = values[:, spread > 0] / spread[spread > 0]
    if not values.size:
        return np.empty((len(values), 0))
    few = values[spread_rows(len(values), 300 if values.shape[1] > 100 else 2000)]
    _, sizes, axes = np.linalg.svd(few, full_matrices=False)
    features = values @ axes[sizes > 1e-6 * sizes.max(initial=0)][:LEADING].T
    if LEADING < values.shape[1] <= 200:  # one column among many may be the only series
        features = np.hstack([features, values[:, values.std(axis=0) > 1e-6]])
    return np.asarray(features / features.std(axis=0))


def _power(features: Array) -> Array:
    """The cosine transform's power at each frequency from the first, as shares of each feature's total."""
    power = dct(features, axis=0, norm="ortho")[1:] ** 2
    return np.asarray((power + 1e-300) / (power + 1e-300).sum(axis=0))


def independence_pvalues(features: Array) -> tuple[float, Array]:
    """For no excess in the lowest 4, 8, ... frequencies: of all features together, and of each alone."""
    power = np.cumsum(_power(features), axis=0)
    total, count = power.shape
    if total < 8 or not count:
        return 1.0, np.ones(count)
    bands = np.unique(np.r_[2 ** np.arange(2, int(np.log2(total))), total // 2])
    shares, pooled = np.minimum(power[bands - 1], 1), min(count, LEADING)
    low, high = bands / 2, (total - bands) / 2
    each = betainc(high[:, None], low[:, None], 1 - shares).min(axis=0) * len(bands)
    together = betainc(pooled * high, pooled * low, 1 - shares[:, :pooled].mean(axis=1)).min() * len(bands)
    return float(min(count, 2) * min(together, count * each.min())), each


@dataclass(frozen=True)
class Band:
    """The lowest frequencies, whose power stands in for that at frequency zero: the variance of the mean."""

    flat: int  # how many have nearly that power
    used: int
    shortfall: float  # the power at zero, over the mean power of those used
    slow_share: float  # of the variance, in the lowest eight frequencies


def flat_band(features: Array) -> Band:
    """The narrowest among the features, each fitted by white noise plus an autoregression or long memory."""
    power = _power(features)
    total = len(power)
    starts = np.unique(np.geomspace(1, total + 1, 40).astype(int))[:-1] - 1
    counts = np.diff(np.r_[starts, total])
    waves = np.sin(np.pi / 2 * (starts + (counts + 1) / 2) / (total + 1)) * 2 * (total + 1) / np.pi
    grid = np.meshgrid([2, 0.7], np.geomspace(0.5, total, 30), np.r_[0, np.geomspace(0.3, 1e6, 18)])
    slopes, corners, heights = (each.reshape(-1, 1) for each in grid)
    shapes = (1 + heights / (1 + (waves / corners) ** slopes)) / (1 + heights)
    # Twice Whittle's negative log likelihood, with each shape's level profiled out.
    losses = total * np.log((1 / shapes) @ np.add.reduceat(power, starts))
    losses += (np.log(shapes) @ counts)[:, None] + constants.LONG_MEMORY * (slopes < 2)
    best = np.repeat(shapes[losses.argmin(axis=0)], counts, axis=1)
    means = (np.cumsum(best, axis=1) / np.arange(1, total + 1)).min(axis=0)
    flat, (least, most) = int(np.sum(means >= constants.FLAT)), constants.BAND
    used = min(max(least, min(flat, most, total // 4)), total)
    return Band(flat, used, float(1 / max(means[used - 1], 0.5)), float(power[:8].sum(axis=0).max()))


def _best_seam(features: Array) -> tuple[float, int]:
    """The place where the mean changes most, and the sum of squares that a change there explains."""
    n = len(features)
    if n < 10:
        return 0.0, 0
    before = np.arange(1, n)
    sums = np.cumsum(features - features.mean(axis=0), axis=0)[:-1]
    gains = (np.sum(sums**2, axis=1) * n / (before * (n - before)))[2:-2]
    return float(gains.max()), int(gains.argmax()) + 3


def is_stacked(features: Array, most: int, level: float) -> bool:
    """Whether the rows come from up to `most` sources, with no dependence inside each at this level."""
    features, seams = features[:, :LEADING], [0, len(features)]
    cosines = dct(features, axis=0, norm="ortho")
    for _ in range(most - 1):
        found = [(*_best_seam(features[a:b]), a) for a, b in pairwise(seams)]
        gain, place, start = max(found)
        if not gain:
            break
        seams = sorted([*seams, start + place])
        for index in range(1, len(seams) - 1):  # an early seam may have been drawn towards a later one
            if moved := _best_seam(features[seams[index - 1] : seams[index + 1]])[1]:
                seams[index] = seams[index - 1] + moved
        parts = [part - part.mean(axis=0) for part in np.split(features, seams[1:-1])]
        if gain < constants.CLEAR_SEAM * np.mean(np.concatenate(parts) ** 2):
            break
        # A smooth cycle, such as the seasons, is described better by a few cosines than by steps.
        # They are three terms more, at a price of 2 each.
        by_steps, by_cosines = (
            np.sum(each**2, axis=0) for each in (np.vstack(parts), cosines[len(seams) + 2 :])
        )
        if np.mean(np.log((by_steps + 1e-9) / (by_cosines + 1e-9))) > 6 / len(features):
            continue
        # Sources may differ in spread too, and the features are correlated within them.
        within = np.concatenate([part / (part.std(axis=0) + 1e-9) for part in parts])
        within = within @ whitener(within, 1e-6)
        likeness = np.sum(within[1:] * within[:-1]) / np.sqrt(within.size)  # of neighbours, as a z-score
        if min(independence_pvalues(within)[0], 2 * ndtr(-likeness)) > level:
            return True
    return False


def is_sorted(sample: Sample) -> bool:
    """Whether some coordinate only runs one way, but for long jumps back where a new band starts."""
    points, manifold = sample.pilot, sample.manifold
    views = [flatten(points), manifold.to_chart(points)]
    views += [sample.notation.form.write(points)] if sample.notation else []
    steps = np.diff(np.hstack(views), axis=0)
    noise = 1e-9 * np.abs(steps).max(axis=0)
    ahead, behind = np.sum(steps > noise, axis=0), np.sum(steps < -noise, axis=0)
    for column in np.flatnonzero(np.minimum(ahead, behind) < np.maximum(ahead, behind) / 3):
        step = steps[:, column] * np.sign(ahead[column] - behind[column])
        forward, back = step[step > noise[column]], -step[step < -noise[column]]
        if len(back) and np.quantile(back, 0.25) < 3 * np.median(forward):
            continue
        # A path can run one way too, but it never halts, and each of its steps is like the last.
        halts = len(forward) + len(back) < 0.8 * len(step)
        if halts or len(forward) < 3 or np.median(np.abs(np.diff(np.log(forward)))) > 0.65:
            return True
    return False

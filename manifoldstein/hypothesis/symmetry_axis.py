"""Estimates the axis of a symmetry, and what an error in it does to the features."""

import numpy as np

from manifoldstein.arrays import Array, spread_rows
from manifoldstein.data.observed import Observed
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.feature_map import FeatureMap, Runs
from manifoldstein.geometry.symmetries import Symmetry
from manifoldstein.hypothesis import scales

MOST_FREEDOM = 12  # of an axis that is estimated
MOST_FEATURES = 48  # of one scale
SCREENED_ROWS, FINALISTS, SEARCH_STEPS = 300, 3, 8
CLEARLY_BETTER = 0.25  # of the asymmetry about the moments' axis, below which a searched one replaces it


def orbits_of(symmetry: Symmetry, points: Array) -> Array:
    return np.concatenate([symmetry.copy(points, index) for index in range(symmetry.order)])


def _mean(features: FeatureMap, points: Array, weights: Array | None) -> Array:
    """The weights are those of one copy of the rows."""
    weights = np.ones(len(points)) if weights is None else np.resize(weights, len(points))
    total = np.zeros(features.width)
    for start in range(0, len(points), step := features.tile_rows):
        own = weights[start : start + step]
        total += features.sums(Rows.of(points[start : start + step]), Runs(np.array([0, len(own)]), own))[0]
    return np.asarray(total / weights.sum())


def axis_slopes(features: FeatureMap, symmetry: Symmetry, rows: Rows, sample: Sample) -> Array:
    """How the features' mean changes, (r, freedom), as the symmetrised rows move off the axis."""
    # The move is small beside the spread. Euclidean steps are in standard deviations.
    size = 0.01 * (float(np.linalg.norm(sample.fingerprint[1])) if sample.manifold.compact else 1.0)
    orbits = orbits_of(symmetry, rows.points)
    changes = [
        _mean(features, symmetry.nudged(orbits, step), rows.weights)
        - _mean(features, symmetry.nudged(orbits, -step), rows.weights)
        for step in size * np.eye(symmetry.freedom)
    ]
    return np.asarray(np.column_stack(changes) / (2 * size))


class _Asymmetry:
    """The gap between the mean features of a sample and those of its symmetrised copy."""

    def __init__(self, observed: Observed, rng: np.random.Generator) -> None:
        self.sample = sample = observed.sample
        self.rows = sample.rows.take(spread_rows(len(sample.pilot), len(sample.pilot)))
        self.few = self.rows.take(slice(SCREENED_ROWS))
        # Whitened first moments tell a wrong axis from chance, as in a thin girdle of few points.
        wanted = [scales.BROAD, scales.MIDDLE, scales.LINEAR]
        found = scales.Scales.of(wanted, sample.manifold, self.rows.points, [observed], MOST_FEATURES, rng)
        self.features = found.features
        self._means = {
            len(own): _mean(self.features, own.points, own.weights) for own in (self.rows, self.few)
        }

    def gaps(self, symmetry: Symmetry, rows: Rows) -> Array:
        copies = _mean(self.features, orbits_of(symmetry, rows.points)[len(rows) :], rows.weights)
        return np.asarray((self._means[len(rows)] - copies) * (1 - 1 / symmetry.order))

    def size(self, symmetry: Symmetry) -> float:
        return float(np.sum(self.gaps(symmetry, self.rows) ** 2))

    def screened(self, symmetry: Symmetry) -> float:
        return float(np.sum(self.gaps(symmetry, self.few) ** 2))

    def refined(self, symmetry: Symmetry) -> Symmetry:
        """By Gauss-Newton steps."""
        left = self.gaps(symmetry, self.rows)
        for _ in range(SEARCH_STEPS):
            slopes = axis_slopes(self.features, symmetry, self.few, self.sample)
            moved = symmetry.moved(np.linalg.lstsq(slopes, left, rcond=0.05)[0])
            after = self.gaps(moved, self.rows)
            gain = 1 - after @ after / (left @ left + 1e-300)
            if gain > 0:
                symmetry, left = moved, after
            if gain < 0.1:
                break
        return symmetry


def estimated_symmetry(
    likely: list[Symmetry], others: list[Symmetry], observed: Observed, rng: np.random.Generator
) -> Symmetry:
    """The best of those that the moments point to, unless a search among the others does clearly better."""
    if likely[0].freedom > MOST_FREEDOM:
        raise ValueError(f"An axis is estimated in at most {MOST_FREEDOM} dimensions. Give it as axis=.")
    asymmetry = _Asymmetry(observed, rng)
    best = min(likely, key=asymmetry.size)
    if not others:
        return best
    start = min(sorted(others, key=asymmetry.screened)[:FINALISTS], key=asymmetry.size)
    searched = asymmetry.refined(start)
    return searched if asymmetry.size(searched) < CLEARLY_BETTER * asymmetry.size(best) else best

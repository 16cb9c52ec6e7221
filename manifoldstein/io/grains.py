"""One orientation for each grain of an EBSD map."""

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.geometry.stiefel import SpecialOrthogonal

GRAIN_ANGLE = 5.0  # degrees of misorientation, from which two neighbours lie in different grains
CHUNK = 50_000


def _nearest_equivalents(points: Array, targets: Array, group: Array) -> tuple[Array, Array]:
    """For each point, the member S of the group that takes X·S closest to its target, and the cosine left."""
    traces = flatten(points.transpose(0, 2, 1) @ targets) @ flatten(group).T
    return traces.argmax(axis=1), (traces.max(axis=1) - 1) / 2


def neighbours(positions: Array, indexed: Array) -> Array:
    """Pairs of indexed rows that touch, on a square or a hexagonal grid.

    A row that is not indexed stands for the nearest that is, so that gaps do not break a grain up.
    """
    from scipy.spatial import KDTree

    rows = np.flatnonzero(np.isfinite(positions).all(axis=1))
    tree, known, gaps = KDTree(positions[rows]), rows[indexed[rows]], rows[~indexed[rows]]
    some = tree.query(positions[rows[:: 1 + len(rows) // 1000]], k=3)[0]
    if len(rows) < 3 or not len(known) or not some[:, 1].all():  # no positions were recorded
        return np.empty((0, 2), dtype=int)
    stand_in = np.arange(len(positions))
    stand_in[gaps] = known[KDTree(positions[known]).query(positions[gaps])[1]]
    # The steps along x and y may differ.
    steps = np.array(
        [np.median(np.diff(np.unique(axis))) if np.ptp(axis) else 0 for axis in positions[rows].T]
    )
    reach = 1.2 * np.median(some[:, 1]) if steps.max() < 1.2 * np.median(some[:, 1]) else 1.01 * steps.max()
    left, right = np.sort(stand_in[rows[tree.query_pairs(reach, output_type="ndarray")]], axis=1).T
    return np.column_stack(
        np.divmod(np.unique((left * len(positions) + right)[left < right]), len(positions))
    )


def _by_chance(pairs: int, order: int, angle: float) -> float:
    """The 99.9% quantile of the number of pairs of uniform orientations that lie within the angle."""
    from scipy.stats import binom

    return float(binom.ppf(0.999, pairs, min(1, order * (angle - np.sin(angle)) / np.pi)))


def grain_means(points: Array, pairs: Array, group: Array, degrees: float) -> tuple[Array, Array]:
    """The first point of each grain, in order, and the grain's mean.

    A grain is a set of points that are joined by pairs with a misorientation under `degrees`. If no more are
    joined than among random orientations, the map's step is wider than its grains, and each point is one.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    joined = np.zeros(len(pairs), dtype=bool)
    for start in range(0, len(pairs), CHUNK):
        left, right = points[pairs[start : start + CHUNK].T]
        joined[start : start + CHUNK] = _nearest_equivalents(left, right, group)[1] > np.cos(
            np.radians(degrees)
        )
    if joined.sum() <= _by_chance(len(pairs), len(group), np.radians(degrees)) < len(pairs) / 10:
        return np.arange(len(points)), points
    links = coo_array((np.ones(joined.sum(), dtype=bool), tuple(pairs[joined].T)), (len(points), len(points)))
    grains = connected_components(links, directed=False)[1]
    firsts = np.unique(grains, return_index=True)[1]
    totals = np.zeros((len(firsts), 3, 3))
    for start in range(0, len(points), CHUNK):
        own, part = grains[start : start + CHUNK], points[start : start + CHUNK]
        np.add.at(totals, own, part @ group[_nearest_equivalents(part, points[firsts[own]], group)[0]])
    order = np.argsort(firsts)
    return firsts[order], SpecialOrthogonal(3).project(totals[order])

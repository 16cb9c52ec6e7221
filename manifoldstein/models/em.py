"""Fits a mixture within an exponential family by EM, from many starts at once.

A state is an array (starts, k, q + 1): for each component, the means over the rows of its share times
the statistics, and last of its share alone. A start whose component has collapsed turns to NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, row_dot, squared_distances
from manifoldstein.data.sample import Sample
from manifoldstein.models.built_in import FromMeans
from manifoldstein.models.likelihood import NoFit
from manifoldstein.models.weighting import typical_points

SEARCH_ROWS = 300  # for each component
STARTS = 4  # for each component
MOST_CYCLES = 200
MOST_KEPT = 1_000_000  # statistics; any more are computed anew in each pass


def _with_ones(kind: type[FromMeans], points: Array) -> Array:
    return np.vstack([kind.statistics(points).T, np.ones(len(points))])


def _expected(statistics: Array, weights: Array | None, naturals: Array) -> Array:
    """For each start, the next state's sums over these rows, and last the log likelihood."""
    starts, k, size = naturals.shape
    shares = (naturals.reshape(-1, size) @ statistics).reshape(starts, k, -1)
    top = shares.max(axis=1, keepdims=True)
    np.exp(np.subtract(shares, top, out=shares), out=shares)
    total = shares.sum(axis=1, keepdims=True)
    heights = top + np.log(total)
    if weights is not None:
        heights *= weights
    shares *= (1 if weights is None else weights) / total
    sums = (shares.reshape(starts * k, -1) @ statistics.T).reshape(starts, -1)
    return np.concatenate([sums, heights.sum(axis=2)], axis=1)


@dataclass(frozen=True)
class _Steps:
    naturals: Callable[[Array], Array]
    expected: Callable[[Array], Array]
    n: int
    least: float  # weight of a component

    def step(self, state: Array) -> tuple[Array, Array]:
        """The next state, and the log likelihood of this one."""
        weights = np.where(state[..., -1:] >= self.least, state[..., -1:], np.nan)
        naturals = self.naturals((state[..., :-1] / weights).reshape(weights.size, -1)).reshape(state.shape)
        naturals[..., -1:] += np.log(weights)
        sums = self.expected(naturals)
        return sums[:, :-1].reshape(state.shape) / self.n, np.fmax(sums[:, -1], -np.inf)

    def climb(self, state: Array, cycles: int, tolerance: float) -> tuple[Array, Array]:
        """Varadhan and Roland's SQUAREM: two steps, and a leap along them if that is no worse."""
        reach, heights = np.full(len(state), 4.0), np.full(len(state), -np.inf)
        for _ in range(cycles):
            first, before = self.step(state)
            second, heights = self.step(first)
            if not (heights - before > tolerance / reach).any():
                return first, heights
            pace, bend = flatten(first - state), flatten(second - 2 * first + state)
            leap = np.fmin(np.sqrt(row_dot(pace, pace) / row_dot(bend, bend)), reach).clip(1)[:, None]
            landed, higher = self.step(state + (2 * leap * pace + leap**2 * bend).reshape(state.shape))
            better = higher >= heights
            reach = np.where(better, np.maximum(reach, 4 * leap[:, 0]), np.maximum(reach / 4, 1))
            state = np.where(better[:, None, None], landed, second)
            heights = np.maximum(heights, higher)
        return state, heights


def _starts(position: Array, statistics: Array, count: int, k: int, rng: np.random.Generator) -> Array:
    """Soft splits of the rows about k of them, each drawn the likelier the farther from those before."""
    distances, gaps = [], np.ones((count, len(position)))
    for index in range(k):
        ladder = np.cumsum(gaps, axis=1)
        rows = np.sum(ladder < rng.random((count, 1)) * ladder[:, -1:], axis=1)
        distances.append(np.abs(squared_distances(position[rows], position)))
        gaps = np.minimum(gaps, distances[-1]) if index else distances[0]
    shares = np.exp((gaps - np.array(distances)) / (gaps.mean(axis=1, keepdims=True) / 2 + 1e-300))
    # The last start is a core within a halo, which no split by place leads to.
    offsets = position - position.mean(axis=0)
    rings = np.argsort(np.argsort(row_dot(offsets, offsets))) * k // len(position)
    shares[:, -1] = rings == np.arange(k)[:, None]
    return np.asarray((shares / shares.sum(axis=0)).swapaxes(0, 1) @ statistics.T / len(position))


def _best_distinct(heights: Array) -> Array:
    """The starts from the most likely down, without those that have met a better one."""
    order = np.argsort(-heights)
    return np.asarray(order[np.concatenate([[True], heights[order[:-1]] - heights[order[1:]] > 0.003])])


def most_likely_totals(kind: type[FromMeans], fixed: dict[str, Any], k: int, sample: Sample) -> Array:
    """The state, (k, q + 1), of the best mixture that the starts lead to."""
    n, manifold, least = len(sample), sample.manifold, 2 * (sample.manifold.dim + 1)
    naturals = partial(kind.naturals, manifold=manifold, fixed=fixed)
    few = typical_points(sample, SEARCH_ROWS * k)
    statistics, rng = _with_ones(kind, few), np.random.default_rng(0)
    search = _Steps(naturals, partial(_expected, statistics, None), len(few), least / len(few))
    expected: Callable[[Array], Array] = search.expected
    if n * len(statistics) > MOST_KEPT:

        def expected(values: Array) -> Array:
            return n * sample.mean(
                lambda rows: _expected(_with_ones(kind, rows.points), rows.weights, values)
            )

    elif n > len(few) or sample.weights is not None:
        expected = partial(_expected, _with_ones(kind, sample.points), sample.weights)
    whole = _Steps(naturals, expected, n, least / n)
    # The weaker starts are dropped as the search goes on. If all the others collapse, it begins anew.
    for count, *survivors in ((STARTS * k, 2 * k, k), (4 * STARTS * k, 2 * STARTS * k))[
        : 2 * (n >= least * k)
    ]:
        with np.errstate(all="ignore"):
            states = _starts(manifold.embed(few), statistics, count, k, rng)
            states, heights = search.step(search.step(states)[0])
            for kept in survivors:
                states, heights = search.climb(states[_best_distinct(heights)[:kept]], 2, 0.01)
            for index in _best_distinct(heights):
                state, height = whole.climb(states[[index]], MOST_CYCLES, 1e-5 + 1e-10 * n)
                if np.isfinite(height[0]) and state[0, :, -1].min() >= whole.least:
                    return np.asarray(state[0])
    raise NoFit(
        f"No mixture of {k} {kind.__name__} components fits these {n} points: from every start a component "
        f"collapsed, onto one point or to fewer than {least}. Try fewer components."
    )

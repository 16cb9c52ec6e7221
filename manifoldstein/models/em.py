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
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.built_in import FromMeans
from manifoldstein.models.columns import log_sums_and_shares
from manifoldstein.models.likelihood import NoFit
from manifoldstein.models.weighting import typical_points

SEARCH_ROWS = 1000  # for each component
STARTS = 4  # for each component
PATCHES = 16  # of each of two kinds
EXCHANGES = 3  # for each component
MOST_EXCHANGES = 30
CLEAR_GAIN = 2.0  # in log likelihood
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

    def last_allowed(self, state: Array) -> tuple[Array | None, float]:
        """The best state from which EM would make a component too light, and its log likelihood."""
        best, best_height = None, -np.inf
        for _ in range(MOST_CYCLES * 10):
            following, heights = self.step(state)
            light = following[..., -1].min(axis=1) < self.least
            if light.any() and heights[light].max() > best_height:
                best, best_height = state[light][heights[light].argmax()], heights[light].max()
            if not len(state := following[np.isfinite(heights) & ~light]):
                break
        return best, best_height

    def best_maximum(self, starts: Array) -> Array | None:
        """The first maximum that a start leads to, unless an earlier rose far higher as it collapsed."""
        for index, start in enumerate(starts):
            state, height = self.climb(start[None], MOST_CYCLES, 1e-5 + 1e-10 * self.n)
            if np.isfinite(height[0]) and state[0, :, -1].min() >= self.least:
                lightest, higher = self.last_allowed(starts[:index]) if index else (None, -np.inf)
                return lightest if higher > height[0] + CLEAR_GAIN else state[0]
        return None


def least_rows(manifold: Manifold) -> int:
    """The rows' worth of weight that a component must hold. With fewer, the likelihood has false peaks."""
    return 2 * (manifold.dim + 1)


def collapsed(name: str, k: int, sample: Sample) -> NoFit:
    return NoFit(
        f"No mixture of {k} {name} components fits these {len(sample)} points: from every start a component "
        f"collapsed, onto one point or to fewer than {least_rows(sample.manifold)}. Try fewer components."
    )


def _unit_free(position: Array, manifold: Manifold) -> Array:
    """Coordinates that have a unit are each measured by their own spread."""
    return position if manifold.compact else position / (position.std(axis=0) + 1e-300)


def starting_shares(
    position: Array, manifold: Manifold, count: int, k: int, rng: np.random.Generator
) -> Array:
    """Soft splits, (count, k, rows), about k rows, each drawn the likelier the farther from those before."""
    position = _unit_free(position, manifold)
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
    return np.asarray((shares / shares.sum(axis=0)).swapaxes(0, 1))


def _best_distinct(heights: Array) -> Array:
    """The starts from the most likely down, without those that have met a better one."""
    order = np.argsort(-heights)
    return np.asarray(order[np.concatenate([[True], heights[order[:-1]] - heights[order[1:]] > 0.003])])


def _patches(position: Array, heights: Array, least: int, rng: np.random.Generator) -> Array:
    """Sets of rows, (sets, rows), that a new component might hold. `heights` is the present log density."""
    n, worst = len(position), np.argsort(heights)
    centres = worst[(n * rng.random(PATCHES) ** np.resize([4, 1], PATCHES)).astype(int)]
    sizes = np.geomspace(n / 25, n / 3, PATCHES).clip(1.5 * least, n - 1).astype(int)
    distances = squared_distances(position[centres], position)
    near = distances <= np.sort(distances, axis=1)[np.arange(PATCHES), sizes][:, None]
    # A few ill-explained rows from all over find what is no cluster, such as a girdle or a halo.
    scattered = np.zeros(near.shape, dtype=bool)
    places = rng.random((PATCHES, least)) * np.geomspace(least, n, PATCHES)[:, None]
    scattered[np.arange(PATCHES)[:, None], worst[places.astype(int)]] = True
    return np.vstack([near, scattered]).astype(float)


@dataclass(frozen=True)
class _Search:
    """The search for the best maximum, on a few rows."""

    steps: _Steps
    statistics: Array
    position: Array
    least: int
    rng: np.random.Generator

    def narrowed(self, states: Array, survivors: tuple[int, ...]) -> tuple[Array, Array]:
        """Climb, and drop the weaker starts on the way."""
        states, heights = self.steps.step(self.steps.step(states)[0])
        for kept in survivors:
            states, heights = self.steps.climb(states[_best_distinct(heights)[:kept]], 2, 0.01)
        return states, heights

    def exchanges(self, state: Array) -> Array:
        """The most promising states in which one component has given way to a new one."""
        k, n = len(state), len(self.position)
        logs = self.steps.naturals(state[:, :-1] / state[:, -1:]) @ self.statistics + np.log(state[:, -1:])
        cores = np.exp(logs - logs.max(axis=1, keepdims=True)) * 0.8  # the part of each that is near its mode
        heights, shares = log_sums_and_shares(logs)
        sums = _patches(self.position, heights, self.least, self.rng) @ self.statistics.T
        logs = self.steps.naturals(sums[:, :-1] / sums[:, -1:]) @ self.statistics - heights
        # Each newcomer first joins the whole mixture, with a weight from a few steps of EM.
        ratios, weights = np.exp(np.fmin(np.fmax(logs, -300), 300)), np.full((len(sums), 1), 0.1)
        for _ in range(2):
            weights = np.mean(ratios / (ratios + 1 / weights - 1), axis=1, keepdims=True).clip(1e-9, 0.9)
        best = np.argsort(-np.log(weights * ratios + 1 - weights).sum(axis=1))[:EXCHANGES]
        taken = ratios[best] / (ratios[best] + 1 / weights[best] - 1)
        states = []
        for index in range(k):  # and then the others share out the rows of one that leaves
            others = np.delete(shares, index, axis=0)
            others /= others.sum(axis=0)
            own = np.concatenate([taken[:, None], (1 - taken[:, None]) * others], axis=1)
            states.append(own @ self.statistics.T / n)
            for split, core in enumerate(np.delete(cores, index, axis=0)):  # or one parts into core and halo
                own = np.vstack([others, core * others[split]])
                own[split] -= own[-1]
                states.append(own[None] @ self.statistics.T / n)
        return np.concatenate(states)

    def starts(self, manifold: Manifold, k: int, count: int) -> Array:
        shares = starting_shares(self.position, manifold, count, k, self.rng)
        return np.asarray(shares @ self.statistics.T / len(self.position))

    def maxima(self, manifold: Manifold, k: int, count: int) -> Array:
        """States near the maxima that `count` starts and then exchanges lead to, the most likely first."""
        states, heights = self.narrowed(self.starts(manifold, k, count), (count // 2, count // 4))
        failures = 0
        for _ in range(MOST_EXCHANGES):
            if failures >= k - 1 or not np.isfinite(top := heights.max()):
                break
            found, higher = self.narrowed(self.exchanges(states[heights.argmax()]), (2 * k, k))
            states, heights = np.concatenate([states, found]), np.concatenate([heights, higher])
            failures += higher.max() < top + 0.5
        return np.asarray(states[_best_distinct(heights)])


def _steps_on(sample: Sample, kind: type[FromMeans], naturals: Callable[[Array], Array]) -> _Steps:
    n = len(sample)

    def in_pieces(values: Array) -> Array:
        return n * sample.mean(lambda rows: _expected(_with_ones(kind, rows.points), rows.weights, values))

    expected: Callable[[Array], Array] = in_pieces
    if n * len(_with_ones(kind, sample.pilot[:1])) <= MOST_KEPT:
        expected = partial(_expected, _with_ones(kind, sample.points), sample.weights)
    return _Steps(naturals, expected, n, least_rows(sample.manifold) / n)


def most_likely_totals(kind: type[FromMeans], fixed: dict[str, Any], k: int, sample: Sample) -> Array:
    """The state, (k, q + 1), of the best mixture that the search finds."""
    n, manifold, least = len(sample), sample.manifold, least_rows(sample.manifold)
    if n < least * k:
        raise collapsed(kind.__name__, k, sample)
    naturals = partial(kind.naturals, manifold=manifold, fixed=fixed)
    few = typical_points(sample, SEARCH_ROWS * k)
    statistics, whole = _with_ones(kind, few), _steps_on(sample, kind, naturals)
    steps = _Steps(naturals, partial(_expected, statistics, None), len(few), least / min(n, len(few)))
    search = _Search(steps, statistics, manifold.embed(few), least, np.random.default_rng(0))
    with np.errstate(all="ignore"):
        for count in (STARTS * k, 4 * STARTS * k):  # more, if all the others collapse
            states = search.maxima(manifold, k, count)
            if len(few) < n <= 20 * len(few):  # a few rows may misjudge maxima that are nearly level
                climbed, heights = whole.climb(states[:k], 2, 0.01)
                states[:k] = climbed[np.argsort(-heights)]
            if (state := whole.best_maximum(states)) is not None:
                return state
        state = whole.last_allowed(search.starts(manifold, k, STARTS * k))[0]
    if state is None:
        raise collapsed(kind.__name__, k, sample)
    return state

"""A search for modes that neither the data nor the cooled chains have reached."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.models.sampling.chart import Chart
from manifoldstein.models.sampling.patches import Patches, group
from manifoldstein.models.sampling.starts import Target, Walk

REACH = 30  # standard deviations of the main mode
SCOUTS = 400
MOST_HINTS = 100


@dataclass(frozen=True)
class Survey:
    """Points from every mode that was found, in the chart, and the patches that cover them."""

    theta: Array
    heights: Array
    patches: Patches

    @classmethod
    def of(cls, chart: Chart, theta: Array, heights: Array) -> "Survey":
        theta, heights = theta[np.isfinite(heights)], heights[np.isfinite(heights)]
        return cls(theta, heights, Patches.fit(chart, theta, heights, group(chart, theta, heights)))

    @property
    def ratios(self) -> Array:
        return self.patches.ratios(self.theta, self.heights)

    @property
    def labels(self) -> Array:
        return np.asarray(self.patches.log_terms(self.theta).argmax(axis=0))


def _heights(target: Target, states: Array) -> Array:
    return np.asarray(np.nan_to_num(np.add(*target.evaluate(states)), nan=-np.inf, neginf=-np.inf))


def _settle(
    target: Target, walk: Walk, states: Array, sizes: Array, steps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Chains that each tune a step size of their own, and so climb into the nearest mode at any distance."""
    heights = _heights(target, states)
    for _ in range(steps):
        moved = walk(states, sizes, rng)
        moved_heights = _heights(target, moved)
        accept = moved_heights > heights - rng.standard_exponential(len(states))
        states[accept], heights[accept] = moved[accept], moved_heights[accept]
        sizes = np.minimum(sizes * np.where(accept, 1.35, 0.9), 3 if target.start.manifold.compact else REACH)
    return states[np.isfinite(heights)], sizes[np.isfinite(heights)]


def _scouts(target: Target, walk: Walk, main: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Starts at all distances from the main mode, and a step size for each."""
    manifold = target.start.manifold
    # In few dimensions a mode can hide in the main one's long tail, but starts can be dense.
    count = SCOUTS * (4 if manifold.dim <= 3 else 1)
    sizes = np.geomspace(0.02, 3, count) if manifold.compact else np.geomspace(3, REACH, count)
    states = walk(main[rng.integers(len(main), size=count)], sizes, rng)
    if manifold.compact:
        states[::2] = target.start.draw(len(states[::2]), rng)
    return states, sizes / (4 * np.sqrt(manifold.dim))


def survey(target: Target, cooled: Array, hints: Array | None, rng: np.random.Generator) -> Survey:
    """The modes of the `cooled` states, and any others that scouts climb into, from afar or from `hints`."""
    start, dim = target.start, target.start.manifold.dim
    chart = Chart(start.manifold, target.log_density)

    def charted(states: Array) -> tuple[Array, Array]:
        theta = chart.coordinates(start.points(states))
        return theta, chart.heights(theta)

    known = Survey.of(chart, *charted(cooled))
    labels = known.labels
    main = start.states(chart.points(known.theta[labels == np.bincount(labels).argmax()]))
    walk = start.walk_like(main)
    states, sizes = _scouts(target, walk, main, rng)
    if hints is not None:
        states = np.concatenate([states, start.states(hints[:MOST_HINTS])])
        sizes = np.append(sizes, np.full(len(states) - len(sizes), sizes.min()))
    states, sizes = _settle(target, walk, states, sizes, 30 + 15 * dim, rng)
    if not len(states):
        return known

    # A scout has found something if the patches make its place far rarer than the density does.
    theta, heights = charted(states)
    excess = known.patches.ratios(theta, heights) - np.quantile(known.ratios, 0.99)
    new = np.flatnonzero(excess > 2 + np.sqrt(dim))
    if not len(new):
        return known
    clones = np.resize(new, len(cooled))
    theta, heights = charted(_settle(target, walk, states[clones], sizes[clones], 20 + 10 * dim, rng)[0])
    return Survey.of(chart, np.vstack([known.theta, theta]), np.append(known.heights, heights))

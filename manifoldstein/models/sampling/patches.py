"""A mixture of Student laws in the chart, one for each mode, that stands in for a density."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manifoldstein.arrays import Array, row_dot
from manifoldstein.models.sampling.chart import Chart

DEGREES = 5
MOST_GROUPS = 32
VALLEY = 1.5  # a dip in the log density that parts two modes
LEAST_WEIGHT = 0.02  # shared among all patches, so that a mode whose mass was underrated is still proposed


def group(chart: Chart, theta: Array, heights: Array) -> Array:
    """A label for each point: that of the highest point which it reaches without crossing a valley.

    A point far below a peak starts a group of its own, so that a background or a long tail gets a patch.
    Points that fall in no sizeable group share the label 0.
    """
    dim = theta.shape[1]
    depth = dim / 2 + 4 * np.sqrt(dim / 2) + 4  # a normal law hardly ever lies further below its peak
    labels, waiting = np.zeros(len(theta), dtype=int), np.ones(len(theta), dtype=bool)
    for label in range(1, MOST_GROUPS + 1):
        if np.count_nonzero(waiting) < _least_members(dim):
            break
        leader = np.where(waiting, heights, -np.inf).argmax()
        near = np.flatnonzero(waiting & (heights >= heights[leader] - depth))
        line = chart.offsets(theta[near], theta[leader])
        between = theta[leader] + np.array([0.25, 0.5, 0.75])[:, None, None] * line
        lowest = chart.heights(between.reshape(-1, dim)).reshape(3, -1).min(axis=0)
        members = near[(lowest > heights[near] - VALLEY) | (near == leader)]
        waiting[members] = False
        if len(members) >= _least_members(dim):
            labels[members] = label
    return labels


def _least_members(dim: int) -> int:
    return 10 + 2 * dim


def _root(offsets: Array) -> Array:
    """A root of the covariance, without the correlations that chance alone would give."""
    count, dim = offsets.shape
    spread = np.sqrt(np.mean(offsets**2, axis=0)) + 1e-150
    standard = offsets / spread
    values, axes = np.linalg.eigh(standard.T @ standard / count)
    chance = np.abs(np.sqrt(np.abs(values)) - 1) < 1.2 * np.sqrt(dim / count)  # the Marchenko-Pastur range
    if chance.any():
        values[chance] = values[chance].mean()
    return np.asarray(spread[:, None] * axes * np.sqrt(np.maximum(values, 1e-14)))


@dataclass(frozen=True)
class Patches:
    chart: Chart
    centres: Array  # (k, dim)
    roots: Array  # (k, dim, dim)
    weights: Array

    @classmethod
    def fit(cls, chart: Chart, theta: Array, heights: Array, labels: Array) -> "Patches":
        """One patch for each sizeable group, weighted by the mass that the group's heights imply."""
        names, counts = np.unique(labels, return_counts=True)
        groups = [labels == name for name in names[counts >= _least_members(theta.shape[1])]]
        groups = groups or [np.ones(len(theta), dtype=bool)]
        centres = np.array([chart.mean(theta[members]) for members in groups])
        offsets = [chart.offsets(theta[own], centre) for own, centre in zip(groups, centres, strict=True)]
        alone = cls(chart, centres, np.array([_root(own) for own in offsets]), np.ones(len(groups)))
        ratios = heights - alone.log_terms(theta)
        masses = np.array([np.median(ratio[own]) for ratio, own in zip(ratios, groups, strict=True)])
        masses = np.exp(masses - masses.max())
        weights = (1 - LEAST_WEIGHT) * masses / masses.sum() + LEAST_WEIGHT / len(groups)
        return cls(chart, centres, alone.roots, weights)

    @cached_property
    def _inverse_roots(self) -> Array:
        return np.linalg.inv(self.roots)

    @cached_property
    def _log_scales(self) -> Array:
        return np.asarray(np.log(self.weights) - np.linalg.slogdet(self.roots)[1])

    def distances(self, theta: Array) -> Array:
        """Squared distances from each centre in its patch's units, (k, n)."""
        distances = np.empty((len(self.centres), len(theta)))
        for index, (centre, inverse) in enumerate(zip(self.centres, self._inverse_roots, strict=True)):
            standard = self.chart.offsets(theta, centre) @ inverse.T
            distances[index] = row_dot(standard, standard)
        return distances

    def log_terms_at(self, distances: Array) -> Array:
        power = (DEGREES + self.centres.shape[1]) / 2
        return np.asarray(self._log_scales[:, None] - power * np.log1p(distances / DEGREES))

    def log_terms(self, theta: Array) -> Array:
        """The log of each patch's weight times its density, (k, n), up to one constant."""
        return self.log_terms_at(self.distances(theta))

    def noise(self, labels: Array, rng: np.random.Generator) -> Array:
        """Normal offsets, each in the shape of its patch."""
        noise = rng.standard_normal((len(labels), self.centres.shape[1]))
        if len(self.roots) == 1:
            return np.asarray(noise @ self.roots[0].T)
        for label, root in enumerate(self.roots):
            noise[labels == label] = noise[labels == label] @ root.T
        return noise

    def place(self, labels: Array, offsets: Array) -> tuple[Array, Array, Array]:
        """Proposals: their coordinates, their `distances`, and the log ratio of the density to ours."""
        theta = self.centres[labels] + offsets
        distances = self.distances(theta)
        ratios = self.chart.heights(theta) - np.logaddexp.reduce(self.log_terms_at(distances))
        # A patch ends half a turn from its centre.
        ratios[(np.abs(offsets[:, self.chart.manifold.chart_angles]) > np.pi).any(axis=1)] = -np.inf
        return theta, distances, ratios

    def propose(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent proposals, and the log ratio of the density to theirs."""
        labels = rng.choice(len(self.weights), count, p=self.weights)
        stretch = np.sqrt(DEGREES / rng.chisquare(DEGREES, (count, 1)))
        theta, _, ratios = self.place(labels, stretch * self.noise(labels, rng))
        return theta, ratios

    def ratios(self, theta: Array, heights: Array) -> Array:
        return np.asarray(heights - np.logaddexp.reduce(self.log_terms(theta)))

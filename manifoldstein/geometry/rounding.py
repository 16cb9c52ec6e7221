"""Finds the grid to which data were rounded, and rounds a model's draws in the same way."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, parameter
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold

USUAL_ANGLE_STEPS = np.radians([45, 30, 22.5, 20, 15, 11.25, 10, 5, 2, 1, 0.5, 0.1])
ROWS_SEARCHED = 1000
MANY_ANGLES = 30  # so many that, in sparse data, a few lie on some grid by chance
ANGLE_SLACK = 0.05  # in steps; loose, for 22.5° typed as 23 and for rounded vectors


@dataclass(frozen=True)
class Grid:
    """A lattice in each chart coordinate. A step of 0 leaves that coordinate as it is."""

    manifold: Manifold
    steps: Array
    offsets: Array
    first_angles: Array  # where the data's turn starts: a step need not divide 2π
    bias: float  # about how many standard errors the rounding moves a variance

    def __str__(self) -> str:
        steps = zip(self.steps, self.manifold.chart_angles, strict=True)
        names = (f"{np.degrees(step):.4g}°" if angle else f"{step:.4g}" for step, angle in steps if step)
        return " and ".join(list(dict.fromkeys(names))[:4])

    def round(self, points: Array) -> Array:
        theta = self.manifold.to_chart(points)
        turned = self.first_angles + (theta - self.first_angles) % (2 * np.pi)
        theta = np.where(self.manifold.chart_angles, turned, theta)
        on = self.steps > 0
        steps, offsets = self.steps[on], self.offsets[on]
        theta[:, on] = offsets + steps * np.round((theta[:, on] - offsets) / steps)
        return self.manifold.pack(self.manifold.from_chart(theta))


def _nodes(values: Array, step: float) -> tuple[float, Array]:
    """The offset of the best lattice with this step, and the values in steps from it."""
    phase = np.angle(np.exp(2j * np.pi * (values - values[0]) / step).sum())
    offset = values[0] + step * phase / (2 * np.pi)
    return float(offset), (values - offset) / step


def _ties(values: Array, is_angle: Array | bool) -> Array:
    """Which sorted values equal the next, but for round-off."""
    return np.asarray(np.diff(values, axis=0) <= np.where(is_angle, 1e-9, 1e-14 * np.abs(values[1:])))


def _misses(columns: Array, step: Array | float) -> Array:
    """How far, in steps, a few values of each column are off its first one's lattice. A quick no."""
    few = (columns[:: 1 + len(columns) // 12] - columns[0]) / step
    return np.asarray(np.abs(few - np.round(few)).max(axis=-2))


def _find_step(values: Array, is_angle: bool) -> float:
    """The coarsest lattice that holds the sorted values, or 0."""
    span, gaps = values[-1] - values[0], np.diff(values)
    distinct = gaps[~_ties(values, is_angle)]
    # Each candidate comes with the distance from a node, in steps, that still counts as on it.
    candidates = []
    if is_angle and len(values) >= 8:
        candidates += [(step, ANGLE_SLACK) for step in USUAL_ANGLE_STEPS if gaps.min() < 0.1 * step]
    if 0 < len(distinct) < len(gaps):  # without ties a grid is too fine to matter
        candidates += [(span / round(span * parts / distinct.min()), 2e-3) for parts in (1, 2, 3)]
    for step, slack in sorted(candidates, reverse=True):
        if _misses(values[:, None], step) > 2 * slack:
            continue
        nodes = _nodes(values, step)[1]
        whole = np.round(nodes)
        # Tight clusters sit on any coarse lattice; a real one has neighbouring nodes in use.
        if np.abs(nodes - whole).max() < slack and (np.diff(whole) == 1).any():
            return float(step)
    return 0.0


def find_grid(sample: Sample, resolution: Any = None) -> Grid | None:
    """The stated grid, or the one found in the data. None if it is too fine to matter."""
    manifold = sample.manifold
    theta = np.sort(manifold.to_chart(sample.spread(ROWS_SEARCHED)), axis=0)
    if resolution is None:
        steps, angles = np.zeros(manifold.dim), manifold.chart_angles
        tied = _ties(theta, angles).any(axis=0)
        usual = (_misses(theta, USUAL_ANGLE_STEPS[:, None, None]) <= 2 * ANGLE_SLACK).any(axis=0)
        for index in np.flatnonzero(angles & usual | tied):
            steps[index] = _find_step(theta[:, index], angles[index])
        if angles.sum() > MANY_ANGLES and np.mean(steps[angles] > 0) < 0.5:
            steps[angles] = 0
    else:
        shape = (manifold.dim,) if np.ndim(resolution) else ()
        steps = parameter(resolution, "resolution", shape, least=0) * np.ones(manifold.dim)
    offsets, squared_bias = np.zeros(manifold.dim), 0.0
    for index in np.flatnonzero(steps):
        offsets[index], nodes = _nodes(theta[:, index], steps[index])
        whole = np.round(nodes)
        if resolution is not None and (miss := np.abs(nodes - whole).max()) > 0.2:
            raise ValueError(
                f"The data are not on a grid of resolution {steps[index]:g}: chart coordinate "
                f"{index} is up to {miss:.2f} steps off it. For angles, resolution is in radians."
            )
        # Sheppard's step²/12, over σ², is about the squared chance that two rows tie.
        counts = np.unique(whole, return_counts=True)[1]
        tie_chance = (counts * (counts - 1)).sum() / (len(whole) * (len(whole) - 1))
        squared_bias += len(sample) / 2 * tie_chance**4
    if (resolution is None and squared_bias < 0.02**2) or not steps.any():
        return None
    first_angles = np.where((theta[0] >= 0) & (theta[-1] > np.pi), 0, -np.pi)
    return Grid(manifold, steps, offsets, first_angles, float(np.sqrt(squared_bias)))

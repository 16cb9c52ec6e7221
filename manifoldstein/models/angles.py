"""Quadrature and exact draws for a smooth density of one angle.

`curvature` bounds the second derivative of minus its log, and sets how fine a grid must be.
"""

import numpy as np

from manifoldstein.arrays import Array, Function
from manifoldstein.models.sampling import accept_until

MOST_CURVATURE = 1e10


def half_turn_nodes(curvature: float) -> Array:
    """Midpoints on (0, π). With their negatives they integrate the density to round-off."""
    count = 24 + int(5 * np.sqrt(min(curvature, MOST_CURVATURE)))
    return (np.arange(count) + 0.5) * np.pi / count


def log_mean_and_weights(log_density: Array) -> tuple[float, Array]:
    """The log of the mean of a density at the nodes, and the probability of each."""
    weights = np.exp(log_density - log_density.max())
    return float(log_density.max() + np.log(weights.mean())), weights / weights.sum()


def draw_angles(log_density: Function, curvature: float, n: int, rng: np.random.Generator) -> Array:
    """By rejection from a step function."""
    edges, width = np.linspace(-np.pi, np.pi, 2 * len(half_turn_nodes(4 * curvature)), retstep=True)
    values = log_density(edges)
    # Between two edges the log density is above their chord by at most the second term.
    heights = np.maximum(values[:-1], values[1:]) + curvature * width**2 / 8
    chances = log_mean_and_weights(heights)[1]

    def propose(count: int) -> Array:
        cell = rng.choice(len(chances), count, p=chances)
        angle = edges[cell] + width * rng.random(count)
        return np.asarray(angle[heights[cell] - log_density(angle) < rng.standard_exponential(count)])

    return accept_until(n, propose)

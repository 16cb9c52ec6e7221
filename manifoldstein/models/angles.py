"""Fast sines, quadrature and exact draws for a smooth density of one angle.

`curvature` bounds the second derivative of minus its log, and sets how fine a grid must be.
"""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function
from manifoldstein.models.sampling import accept_until

MOST_CURVATURE = 1e10
FEW_DRAWS = 1000  # NumPy's own sampler is faster for so few


def from_half_tangents(tangents: Array) -> tuple[Array, Array]:
    """1 - cos θ and sin θ, from tan(θ/2)."""
    sines = 2 * tangents / (1 + tangents * tangents)
    return sines * tangents, sines


def versine_and_sine(angles: Array) -> tuple[Array, Array]:
    """1 - cos θ and sin θ. NumPy's tangent is several times faster than its sine, and keeps small angles."""
    return from_half_tangents(np.tan(angles / 2))


def turned(angles: Any, tangents: Array) -> Array:
    """angles + θ in [-π, π], from tan(θ/2)."""
    own = np.tan(np.divide(angles, 2))
    with np.errstate(divide="ignore"):
        return np.asarray(2 * np.arctan((own + tangents) / (1 - own * tangents)))


def draw_half_tangents(kappa: Any, n: int, rng: np.random.Generator) -> Array:
    """n values of tan(θ/2) under exp(κ·cos θ), for one κ or n, by rejection from a wrapped Cauchy law."""
    b = 1 / (2 * kappa + np.sqrt(4 * kappa * kappa + 1))
    cauchy = np.tan(np.pi * (rng.random(n) - 0.5))
    tangents = np.sqrt(b) * cauchy
    stretch = 1 / (1 + tangents * tangents)
    ratio = np.exp(2 * kappa * (stretch - 1 / (1 + b))) * (1 + b) / 2 * (1 + cauchy * cauchy) * stretch
    rejected = np.flatnonzero(rng.random(n) > ratio)
    again = kappa[rejected] if np.ndim(kappa) else kappa
    if len(rejected) > FEW_DRAWS:
        tangents[rejected] = draw_half_tangents(again, len(rejected), rng)
    else:
        tangents[rejected] = np.tan(rng.vonmises(0, again, len(rejected)) / 2)
    return np.asarray(tangents)


def draw_von_mises(mu: Any, kappa: Any, n: int, rng: np.random.Generator) -> Array:
    """n angles. Each parameter is one number, or n."""
    if n <= FEW_DRAWS:
        return rng.vonmises(mu, kappa, n)
    return turned(mu, draw_half_tangents(kappa, n, rng))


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

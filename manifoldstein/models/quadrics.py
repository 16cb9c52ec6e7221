"""The constant, the moments and the sampler of exp(Σ aᵢxᵢ² + gᵢxᵢ) on a sphere.

They serve the Watson, Bingham, Kent and Fisher-Bingham laws and, through quaternions, the matrix Fisher law.
"""

import numpy as np
from scipy.special import gammaln

from manifoldstein.arrays import Array
from manifoldstein.models.likelihood import maximize
from manifoldstein.models.sampling import accept_until

MOST_NODES = 200_000


def _saddle(gaps: Array, pulls: Array | float = 0.0) -> float:
    """The t > 0 with Σ 1/(2s) + pull/s² = 1, for s = t + gap. Newton's steps rise to it from below."""
    t = max(0.5, float(np.max(np.sqrt(pulls) - gaps)))
    for _ in range(50):
        inverse = 1 / (t + gaps)
        drawn = pulls * inverse**2
        total = np.sum(inverse / 2 + drawn)
        step = float(total * (total - 1) / (inverse @ (inverse / 2 + 2 * drawn)))
        t += step
        if step < 1e-6 * t:
            break
    return t


def _contour(exponents: Array, linear: Array | float) -> tuple[float, Array, Array]:
    """log E exp(Σ aᵢxᵢ² + gᵢxᵢ) under the uniform law, and weights with the 1/(t - aᵢ) at their nodes.

    The mean is Γ(d/2) times the inverse Laplace transform of Π(t - aᵢ)^(-1/2)·exp(gᵢ²/(4(t - aᵢ))) at 1.
    On a parabola through the saddle point the trapezoid rule converges geometrically.
    """
    gaps, pulls, half = exponents.max() - exponents, linear**2 / 4, len(exponents) / 2
    saddle = _saddle(gaps, pulls)
    width = half + np.sum(pulls / (saddle + gaps))
    step, reach = min(saddle / width / 12, 0.2 / np.sqrt(width)), np.sqrt((50 + 6 * half) / width)
    u = np.arange(0, reach, max(step, reach / MOST_NODES))
    shifted = (saddle + width * (2j * u - u**2))[:, None] + gaps
    inverse = 1 / shifted
    exponent = shifted[:, exponents.argmax()] + (pulls * inverse - np.log(shifted) / 2).sum(axis=1)
    terms = np.exp(exponent - exponent[0]) * (1 + 1j * u)
    terms[0] /= 2
    total = terms.sum().real
    log_mean = gammaln(half) + exponent[0].real + np.log(2 * total * width * u[1] / np.pi)
    return float(log_mean + exponents.max()), terms / total, inverse


def bingham_integrals(exponents: Array) -> tuple[float, Array]:
    """log E exp(Σ aᵢxᵢ²) under the uniform law, and E xᵢ² under the tilted law."""
    log_mean, weights, inverse = _contour(exponents, 0.0)
    return log_mean, (weights @ inverse).real / 2


def fisher_bingham_integrals(linear: Array, quadratic: Array) -> tuple[float, Array, Array]:
    """log E exp(g·x + xᵀAx) under the uniform law, and E x and E xxᵀ under the tilted law."""
    exponents, axes = np.linalg.eigh(quadratic)
    log_mean, weights, inverse = _contour(exponents, linear @ axes)
    centres = linear @ axes * inverse / 2
    second = (np.diag(weights @ inverse) / 2 + centres.T * weights @ centres).real
    return log_mean, axes @ (weights @ centres).real, axes @ second @ axes.T


def fit_exponents(squares: Array, basis: Array) -> Array:
    """The c for which exponents c @ basis are most likely, given the means of xᵢ²."""
    basis = basis - basis[:, [squares.argmax()]]  # a common shift changes nothing
    guess = 0.5 / squares.max() - 0.5 / squares
    start = np.linalg.lstsq((basis * squares).T, guess * squares)[0]

    def likelihood(coefficients: Array) -> tuple[float, Array]:
        log_mean, expected = bingham_integrals(coefficients @ basis)
        return coefficients @ basis @ squares - log_mean, basis @ (squares - expected)

    spread = np.sqrt(len(squares)) * (basis * squares).T  # each xᵢ² varies by about its mean
    return maximize(likelihood, start, np.vstack([spread, -spread]))


def _propose_bingham(gaps: Array, count: int, rng: np.random.Generator) -> Array:
    """By rejection from an angular Gaussian, the envelope of Kent, Ganeiber and Mardia (2018)."""
    saddle, half = _saddle(gaps), len(gaps) / 2
    columns = rng.standard_normal((len(gaps), count))
    squares = columns * columns
    lengths = 1 / (saddle + gaps) @ squares
    level = np.ones(len(gaps)) @ squares / lengths
    kept = np.flatnonzero(level - half - half * np.log(level / half) < rng.standard_exponential(count))
    return np.asarray(columns.take(kept, axis=1) / np.sqrt(np.outer(saddle + gaps, lengths[kept]))).T


def draw_bingham(exponents: Array, n: int, rng: np.random.Generator) -> Array:
    """Unit vectors with density exp(Σ aᵢxᵢ²)."""
    return accept_until(n, lambda count: _propose_bingham(exponents.max() - exponents, count, rng))


def _log_cosh(t: Array) -> Array:
    """But for a constant."""
    return np.asarray(np.abs(t) - np.log1p(np.tanh(np.abs(t))))


def draw_fisher_bingham(linear: Array, quadratic: Array, n: int, rng: np.random.Generator) -> Array:
    """Axes with density cosh(g·x)·exp(xᵀAx), and then their signs.

    log cosh t is concave in t², so its tangent at the mean of t² gives a Bingham envelope.
    """
    touch = np.sqrt(max(linear @ fisher_bingham_integrals(linear, quadratic)[2] @ linear, 1e-100))
    slope = np.tanh(touch) / (2 * touch)
    exponents, axes = np.linalg.eigh(quadratic + slope * np.outer(linear, linear))

    def propose(count: int) -> Array:
        points = _propose_bingham(exponents.max() - exponents, count, rng) @ axes.T
        t = points @ linear
        slack = _log_cosh(touch) + slope * (t**2 - touch**2) - _log_cosh(t)
        signs = np.where(2 * rng.random(len(t)) - 1 < np.tanh(t), 1.0, -1.0)
        kept = np.flatnonzero(slack < rng.standard_exponential(len(t)))
        return np.asarray(points.take(kept, axis=0) * signs[kept, None])

    return accept_until(n, propose)

"""The Bingham law on axes. As a law of quaternions it also serves the matrix Fisher law on SO(3)."""

from typing import Any, Self

import numpy as np
from scipy.special import gammaln

from manifoldstein.arrays import Array, normalize, parameter, row_dot
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sample import Sample
from manifoldstein.models.family import BuiltIn, maximize, no_fit, shape_error
from manifoldstein.models.sampling import accept_until


def _saddle(gaps: Array) -> float:
    """The t > 0 with Σ 1/(2(t + gap)) = 1. Newton's steps rise to it from ½."""
    t = 0.5
    for _ in range(50):
        inverse = 0.5 / (t + gaps)
        step = inverse.sum() * (inverse.sum() - 1) / (2 * inverse @ inverse)
        t += step
        if step < 1e-9:
            break
    return t


def bingham_integrals(exponents: Array) -> tuple[float, Array]:
    """log E exp(Σ aᵢxᵢ²) under the uniform law on the sphere, and E xᵢ² under the tilted law.

    The mean is Γ(d/2) times the inverse Laplace transform of Π(t - aᵢ)^(-1/2) at 1. On a parabola
    through the saddle point the trapezoid rule converges geometrically.
    """
    gaps, width = exponents.max() - exponents, len(exponents) / 2
    saddle = _saddle(gaps)
    step = min(saddle / width / 12, 0.2 / np.sqrt(width))
    u = np.arange(0, np.sqrt(50 / width) + 2, step)
    shifted = (saddle + width * (2j * u - u**2))[:, None] + gaps
    exponent = shifted[:, exponents.argmax()] - np.log(shifted).sum(axis=1) / 2
    terms = np.exp(exponent - exponent[0]) * (1 + 1j * u)
    terms[0] /= 2
    total = terms.sum().real
    log_mean = gammaln(width) + exponent[0].real + np.log(2 * total * width * step / np.pi)
    return float(log_mean + exponents.max()), (terms @ (0.5 / shifted)).real / total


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


def draw_bingham(exponents: Array, n: int, rng: np.random.Generator) -> Array:
    """Unit vectors with density exp(Σ aᵢxᵢ²), by rejection from an angular Gaussian.

    The envelope is that of Kent, Ganeiber and Mardia (2018).
    """
    gaps, half = exponents.max() - exponents, len(exponents) / 2
    saddle = _saddle(gaps)

    def propose(count: int) -> Array:
        points = normalize(rng.standard_normal((count, len(gaps))) / np.sqrt(saddle + gaps))
        level = saddle + points**2 @ gaps
        return np.asarray(
            points[level - half - half * np.log(level / half) < rng.standard_exponential(count)]
        )

    return accept_until(n, propose)


class Bingham(BuiltIn):
    """exp(xᵀAx) on axes, with A symmetric.

    `fit` is by maximum likelihood, and returns the A whose largest eigenvalue is 0.
    """

    parameter_names = ("A",)

    def __init__(self, A: Any) -> None:
        matrix = parameter(A, "A", (None, None))
        self.manifold = Projective(len(matrix) - 1)
        self.A = (parameter(matrix, "A", (len(matrix),) * 2) + matrix.T) / 2
        self._exponents, self._axes = np.linalg.eigh(self.A)
        self.log_normalizer = bingham_integrals(self._exponents)[0]

    def log_density_at(self, points: Array) -> Array:
        return row_dot(points @ self.A, points)

    def score_at(self, points: Array) -> Array:
        return np.asarray(2 * points @ self.A)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return np.asarray(draw_bingham(self._exponents, n, rng) @ self._axes.T)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if len(shape) != 1 or shape[0] < 2:
            raise shape_error(cls, "(n, d) with d ≥ 2", shape)
        return Projective(shape[0] - 1)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        squares, axes = np.linalg.eigh(sample.points.T @ sample.points / len(sample))
        if squares[0] < 1e-13:
            raise no_fit(cls, "they are too few, or all lie in one plane")
        exponents = fit_exponents(squares, np.eye(len(squares))[:-1])
        return cls(axes[:, :-1] * exponents @ axes[:, :-1].T)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        turned = points @ self._axes
        rows, columns = np.triu_indices(len(self.A))
        return {"A": turned[:, rows[:-1]] * turned[:, columns[:-1]]}

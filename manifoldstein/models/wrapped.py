"""Laws of the line, wrapped around the circle."""

from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, parameter
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import Circle, wrap
from manifoldstein.models.angles import turned, versine_and_sine
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.columns import in_blocks, log_sums_and_shares
from manifoldstein.models.likelihood import no_fit
from manifoldstein.models.parameters import angle_parameter, move_angle, move_size
from manifoldstein.models.weighting import typical_points


class _Wrapped(BuiltIn):
    manifold = Circle()
    log_normalizer = 0.0

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return cls.manifold

    @classmethod
    def _resultant(cls, sample: Sample) -> tuple[float, float]:
        """The mean direction, and a mean resultant length from which a search can start."""
        mean = np.exp(1j * typical_points(sample, 5000)).mean()
        if abs(mean) > 1 - 1e-14:
            raise no_fit(cls, "they coincide")
        return float(np.angle(mean)), max(float(abs(mean)), 0.05)


def move_rho(value: Array, step: Array) -> Array:
    odds = move_size(value / (1 - value), step)
    return np.asarray(odds / (1 + odds))


class WrappedCauchy(_Wrapped):
    """The wrapped Cauchy law on the circle, 1 / (1 + rho² - 2·rho·cos(x - mu)).

    Its peak is sharper and its tails are heavier than those of the von Mises law. `fit` is by maximum
    likelihood.

    Parameters
    ----------
    mu : float
        The mean direction, in radians.
    rho : float
        The mean resultant length, in [0, 1).

    References
    ----------
    Mardia and Jupp (2000). Directional Statistics. Wiley.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.WrappedCauchy(1, 0.7).sample(5000, rng=0)
    >>> fit = ms.WrappedCauchy.fit(x)
    >>> round(fit.rho, 1)
    0.7
    """

    moves: ClassVar = {"mu": move_angle, "rho": move_rho}

    def __init__(self, mu: float, rho: float) -> None:
        self.mu = float(angle_parameter(mu, "mu", ()))
        self.rho = float(parameter(rho, "rho", (), least=0))
        if self.rho >= 1:
            raise ValueError(f"rho must be below 1, not {rho!r}.")

    def _chord(self, points: Array) -> Array:
        return np.asarray((1 - self.rho) ** 2 + 2 * self.rho * versine_and_sine(points - self.mu)[0])

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(np.log((1 - self.rho**2) / self._chord(points)))

    def score_at(self, points: Array) -> Array:
        return np.asarray(-2 * self.rho * versine_and_sine(points - self.mu)[1] / self._chord(points))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return turned(self.mu, (1 - self.rho) / (1 + self.rho) * rng.standard_cauchy(n))

    @classmethod
    def start(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        """A rough fit."""
        few = typical_points(sample, 5000)
        if "rho" not in fixed and 2 * np.unique(wrap(few).round(12), return_counts=True)[1].max() >= len(few):
            raise no_fit(cls, "half of them or more are one point")
        # The median and the quartiles, since far points of this law sway the mean.
        mu = cls._resultant(sample)[0]
        low, middle, high = np.quantile(wrap(few - mu), [0.25, 0.5, 0.75])
        width = np.clip(np.tan((high - low) / 4), 1e-9, 0.9)
        return cls(mu + middle, (1 - width) / (1 + width))

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        return cls.searched(sample, fixed, cls.start(sample, fixed))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        versines, chord = versine_and_sine(points - self.mu)[0], self._chord(points)
        return {"mu": self.score_at(points), "rho": (1 - self.rho - versines) / chord}


class WrappedNormal(_Wrapped):
    """A normal law wrapped around the circle, Σₖ exp(-(x - mu + 2πk)² / 2·sigma²).

    `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : float
        The mean direction, in radians.
    sigma : float
        The standard deviation before wrapping, in radians.

    References
    ----------
    Mardia and Jupp (2000). Directional Statistics. Wiley.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.WrappedNormal(1, 0.5).sample(5000, rng=0)
    >>> fit = ms.WrappedNormal.fit(x)
    >>> round(fit.sigma, 1)
    0.5
    """

    moves: ClassVar = {"mu": move_angle, "sigma": lambda value, step: value * np.exp(step)}

    def __init__(self, mu: float, sigma: float) -> None:
        self.mu = float(angle_parameter(mu, "mu", ()))
        self.sigma = float(parameter(sigma, "sigma", (), least=1e-100))

    def _series(self, points: Array) -> Array:
        """Columns log p, p′/p and p″/p: by turns if the law is narrow, and by harmonics if it is wide."""
        offset = wrap(points - self.mu)
        if self.sigma > 2:
            orders = np.arange(1.0, 5)
            sizes, phases = 2 * np.exp(-((orders * self.sigma) ** 2) / 2), np.outer(offset, orders)
            cos, sin = np.cos(phases), np.sin(phases)
            density = 1 + cos @ sizes
            first, second = -sin @ (orders * sizes), -cos @ (orders**2 * sizes)
            return np.column_stack([np.log(density), first / density, second / density])
        z = (offset + 2 * np.pi * np.arange(-2, 3)[:, None]) / self.sigma
        log_sums, shares = log_sums_and_shares(z * z / -2)
        first, second = np.einsum("kn,kn->n", shares, z), np.einsum("kn,kn,kn->n", shares, z, z)
        log_density = log_sums + np.log(np.sqrt(2 * np.pi) / self.sigma)
        return np.array([log_density, -first / self.sigma, (second - 1) / self.sigma**2]).T

    def log_density_at(self, points: Array) -> Array:
        return in_blocks(lambda block: self._series(block)[:, 0], points, width=5)

    def score_at(self, points: Array) -> Array:
        return in_blocks(lambda block: self._series(block)[:, 1], points, width=5)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return wrap(rng.normal(self.mu, self.sigma, n))

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        mu, length = cls._resultant(sample)
        return cls.searched(sample, fixed, cls(mu, np.sqrt(-2 * np.log(length))))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        # By the heat equation, a change of the variance is one of p″.
        return dict(zip(self.parameter_names, in_blocks(self._series, points, width=5).T[1:], strict=True))

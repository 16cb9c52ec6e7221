"""Laws of one angle that need not be symmetric: the generalised and the sine-skewed von Mises."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, parameter
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import Circle, wrap
from manifoldstein.models.angles import draw_angles, half_turn_nodes, log_mean_and_weights, versine_and_sine
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.likelihood import maximize, no_fit
from manifoldstein.models.parameters import angle_parameter, move_angle, move_size
from manifoldstein.models.von_mises import VonMises
from manifoldstein.models.weighting import mean_of, typical_points

ORDERS = np.array([1, 2])


def _harmonics(angles: Array) -> Array:
    """cos - 1 and sin of the angles and of their doubles. Small angles keep their digits."""
    versines, sines = versine_and_sine(np.outer(ORDERS, angles))
    return np.vstack([-versines, sines]).T


def _nodes(kappa: Array) -> Array:
    half = half_turn_nodes(kappa @ ORDERS**2)
    return np.concatenate([-half, half])


class GeneralizedVonMises(BuiltIn):
    """The generalised von Mises law on the circle, exp(κ₁cos(x - μ₁) + κ₂cos 2(x - μ₂)).

    It can be skewed, or have two modes. `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : array_like, shape (2,)
        A direction and an axis, in radians.
    kappa : array_like, shape (2,)
        Their concentrations, at least 0.

    References
    ----------
    Gatto and Jammalamadaka (2007). The generalized von Mises distribution. Statistical Methodology 4,
    341-353.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.GeneralizedVonMises([0, 1], [1, 2]).sample(5000, rng=0)
    >>> fit = ms.GeneralizedVonMises.fit(x)
    >>> fit.kappa.round().tolist()
    [1.0, 2.0]
    """

    manifold = Circle()
    moves: ClassVar = {"mu": move_angle, "kappa": move_size}

    def __init__(self, mu: Any, kappa: Any) -> None:
        self.mu = angle_parameter(mu, "mu", (2,))
        self.kappa = parameter(kappa, "kappa", (2,), least=0)

    @cached_property
    def log_normalizer(self) -> float:
        return log_mean_and_weights(self.log_density_at(_nodes(self.kappa)))[0]

    def _waves(self, points: Array) -> tuple[Array, Array]:
        """1 - cos and sin of x - μ₁ and of 2(x - μ₂), each (2, n)."""
        return versine_and_sine(ORDERS[:, None] * (points - self.mu[:, None]))

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(self.kappa @ (1 - self._waves(points)[0]))

    def score_at(self, points: Array) -> Array:
        return np.asarray(-ORDERS * self.kappa @ self._waves(points)[1])

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return draw_angles(self.log_density_at, self.kappa @ ORDERS**2, n, rng)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return cls.manifold

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        first, few = VonMises.estimate(sample, {}), typical_points(sample, 1000)
        if fixed:
            starts = (cls([first.mu, first.mu + turn], [first.kappa, 0.1]) for turn in (0.1, np.pi / 2))
            return cls.searched(sample, fixed, *starts)
        if len(np.unique(wrap(few).round(12))) < 3:
            raise no_fit(cls, "they lie on two points")
        means = mean_of(sample, lambda points: _harmonics(points - first.mu))

        def likelihood(natural: Array) -> tuple[float, Array]:
            statistics = _harmonics(_nodes(np.hypot(natural[:2], natural[2:]))) - means
            log_mean, weights = log_mean_and_weights(statistics @ natural)
            return -log_mean, -weights @ statistics

        cos, sin = np.split(maximize(likelihood, np.r_[first.kappa, 0, 0, 0], _harmonics(few - first.mu)), 2)
        mu = wrap(ORDERS * first.mu + np.arctan2(sin, cos)) / ORDERS
        return cls(mu, np.hypot(cos, sin))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        versines, sines = self._waves(points)
        return {"mu": self.kappa * sines.T, "kappa": 1 - versines.T}


class SineSkewedVonMises(BuiltIn):
    """The sine-skewed von Mises law on the circle, exp(kappa·cos(x - mu))·(1 + skew·sin(x - mu)).

    `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : float
        The centre of the law before it is skewed, in radians.
    kappa : float
        The concentration, at least 0.
    skew : float
        In [-1, 1]. A positive value moves mass to the angles above `mu`.

    References
    ----------
    Abe and Pewsey (2011). Sine-skewed circular distributions. Statistical Papers 52, 683-707.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> x = ms.SineSkewedVonMises(0, 1, 0.8).sample(1000, rng=0)
    >>> bool(np.mean(x > 0) > 0.6)
    True
    """

    manifold = Circle()
    moves: ClassVar = {
        "mu": move_angle,
        "kappa": move_size,
        "skew": lambda value, step: np.sin(np.arcsin(value) + step),
    }

    def __init__(self, mu: float, kappa: float, skew: float) -> None:
        self._base = VonMises(mu, kappa)
        self.mu, self.kappa, self.log_normalizer = self._base.mu, self._base.kappa, self._base.log_normalizer
        self.skew = float(parameter(skew, "skew", (), least=-1))
        if self.skew > 1:
            raise ValueError(f"skew must be at most 1, not {skew!r}.")

    def _tilt(self, points: Array) -> Array:
        return np.asarray(np.maximum(1 + self.skew * versine_and_sine(points - self.mu)[1], 1e-16))

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(self._base.log_density_at(points) + np.log(self._tilt(points)))

    def score_at(self, points: Array) -> Array:
        tilting = self.skew * (1 - versine_and_sine(points - self.mu)[0]) / self._tilt(points)
        return np.asarray(self._base.score_at(points) + tilting)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        points = self._base.draw(n, rng)
        return wrap(np.where(2 * rng.random(n) < self._tilt(points), points, 2 * self.mu - points))

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return cls.manifold

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        # No skew is a stationary point, so the search starts on each side of it.
        even = VonMises.estimate(sample, {})
        skews = [float(parameter(fixed["skew"], "skew", ()))] if "skew" in fixed else [-0.6, 0.6]
        starts = (cls(even.mu - np.arctan2(skew, even.kappa + 0.2), even.kappa, skew) for skew in skews)
        return cls.searched(sample, fixed, *starts)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        # Where the density nearly vanishes, 1/tilt would give a few points all the weight.
        versines, sin = versine_and_sine(points - self.mu)
        cos, tilt = 1 - versines, self._tilt(points) + 0.01
        return {"mu": self.kappa * sin - self.skew * cos / tilt, "kappa": cos, "skew": sin / tilt}

"""The von Mises law on the circle, and the von Mises-Fisher law on spheres."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, normalize, parameter, row_dot
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle
from manifoldstein.models.angles import draw_von_mises, versine_and_sine
from manifoldstein.models.bessel import COINCIDENT, concentration, concentrations, draw_versines, log_mean_exp
from manifoldstein.models.built_in import FromMeans, vector_length
from manifoldstein.models.parameters import angle_parameter, move_angle, move_size, move_unit, unit_parameter


def _mirror_to(mu: Array) -> tuple[Array, float]:
    """The unit normal of the mirror that takes sign·e₁ to mu, and that sign, chosen to keep digits."""
    sign = -1.0 if mu[0] > 0 else 1.0
    return normalize(mu - sign * np.eye(1, len(mu))[0]), sign


def across(mu: Array, points: Array) -> Array:
    """The points' parts across mu, without the coordinate that follows from the others or is round-off."""
    kept = np.delete(np.arange(len(mu)), np.abs(mu).argmax())
    return np.asarray(points.T[kept] - np.outer(mu[kept], points @ mu)).T


class _Resultant(FromMeans):
    """A law whose statistic is a unit vector, and whose fit is closed in form."""

    @classmethod
    def naturals(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Array:
        if fixed:
            return super().naturals(means, manifold, fixed)
        d, length = means.shape[1], np.sqrt(row_dot(means, means))
        kappa = concentrations(d, np.where(length > COINCIDENT, np.nan, length))
        return np.column_stack([means * (kappa / length)[:, None], -kappa - log_mean_exp(d, kappa)])


class VonMises(_Resultant):
    """The von Mises law on the circle, exp(kappa·cos(x - mu)).

    `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : float
        The mean direction, in radians.
    kappa : float
        The concentration, at least 0.

    References
    ----------
    Mardia and Jupp (2000). Directional Statistics. Wiley.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> round(ms.VonMises.fit([0.2, 0.5, 0.8]).mu, 6)
    0.5
    """

    moves: ClassVar = {"mu": move_angle, "kappa": move_size}

    def __init__(self, mu: float, kappa: float) -> None:
        self.manifold = Circle()
        self.mu = float(angle_parameter(mu, "mu", ()))
        self.kappa = float(parameter(kappa, "kappa", (), least=0))
        self.log_normalizer = float(log_mean_exp(2, self.kappa)[0])

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(-self.kappa * versine_and_sine(points - self.mu)[0])

    def score_at(self, points: Array) -> Array:
        return np.asarray(-self.kappa * versine_and_sine(points - self.mu)[1])

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return draw_von_mises(self.mu, self.kappa, n, rng)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return Circle()

    @classmethod
    def statistics(cls, points: Array) -> Array:
        versines, sines = versine_and_sine(points)
        return np.array([1 - versines, sines]).T

    @property
    def natural(self) -> Array:
        return np.append(
            self.kappa * np.array([np.cos(self.mu), np.sin(self.mu)]), -self.kappa - self.log_normalizer
        )

    @classmethod
    def from_means(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Self:
        cos, sin = means
        mu = float(angle_parameter(fixed.get("mu", np.arctan2(sin, cos)), "mu", ()))
        return cls(mu, fixed.get("kappa", concentration(2, cos * np.cos(mu) + sin * np.sin(mu))))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        if not self.kappa:  # mu then has no effect, and a fit that ends here was stopped by the bound
            return {}
        versines, sines = versine_and_sine(points - self.mu)
        return {"mu": sines, "kappa": 1 - versines}


class VonMisesFisher(_Resultant):
    """The von Mises-Fisher law on a sphere, exp(kappa·⟨mu, x⟩). On S² it is Fisher's law.

    `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : array_like, shape (d,)
        The mean direction, a unit vector.
    kappa : float
        The concentration, at least 0.

    References
    ----------
    Fisher (1953). Dispersion on a sphere. Proceedings of the Royal Society A 217, 295-305.

    Wood (1994). Simulation of the von Mises Fisher distribution. Communications in Statistics - Simulation
    and Computation 23, 157-164.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMisesFisher([0, 0, 1], 20).sample(5000, rng=0)
    >>> fit = ms.VonMisesFisher.fit(x)
    >>> abs(fit.kappa - 20) < 2
    True
    """

    moves: ClassVar = {"mu": move_unit, "kappa": move_size}

    def __init__(self, mu: Any, kappa: float) -> None:
        self.mu = unit_parameter(mu, "mu")
        self.kappa = float(parameter(kappa, "kappa", (), least=0))
        self.manifold = Sphere(len(self.mu) - 1)

    @cached_property
    def log_normalizer(self) -> float:
        return float(log_mean_exp(len(self.mu), self.kappa)[0])

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(self.kappa * (points @ self.mu - 1))

    def score_at(self, points: Array) -> Array:
        return np.tile(self.kappa * self.mu, (len(points), 1))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        # The points are drawn about the first axis and reflected, so that no draw can be parallel to mu.
        d, (mirror, sign) = len(self.mu), _mirror_to(self.mu)
        points, versines = np.empty((n, d)), draw_versines(d, self.kappa, n, rng)
        for start in range(0, n, step := 16 + 30_000 // d):  # rows that stay in the cache
            own = versines[start : start + step]
            columns = np.empty((d, len(own)))
            columns[0] = sign * (1 - own)
            sideways = rng.standard_normal(out=columns[1:])
            sideways *= np.sqrt(np.maximum(own * (2 - own), 0) / np.einsum("dn,dn->n", sideways, sideways))
            columns -= np.outer(2 * mirror, mirror @ columns)
            points[start : start + step] = columns.T
        return points

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return Sphere(vector_length(cls, shape) - 1)

    @classmethod
    def statistics(cls, points: Array) -> Array:
        return points

    @property
    def natural(self) -> Array:
        return np.append(self.kappa * self.mu, -self.kappa - self.log_normalizer)

    @classmethod
    def from_means(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Self:
        if "mu" in fixed:
            mu = unit_parameter(fixed["mu"], "mu", len(means))
        else:
            mu = normalize(means) if means.any() else np.eye(1, len(means))[0]
        return cls(mu, fixed.get("kappa", concentration(len(mu), float(means @ mu))))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        if not self.kappa:  # as for VonMises
            return {}
        return {"mu": across(self.mu, points), "kappa": points @ self.mu}

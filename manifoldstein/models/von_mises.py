"""The von Mises law on the circle, and the von Mises-Fisher law on spheres."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, normalize, parameter, row_dot
from manifoldstein.geometry.coefficients import sphere_tangent
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle
from manifoldstein.models.bessel import COINCIDENT, concentration, concentrations, draw_versines, log_mean_exp
from manifoldstein.models.built_in import FromMeans, vector_length
from manifoldstein.models.parameters import angle_parameter, move_angle, move_size, move_unit, unit_parameter


def draw_around(means: Array, directions: Array, versines: Array) -> Array:
    """The points at the angle given by `versines` from `means`, in place of the orthogonal `directions`."""
    sines = np.sqrt(np.maximum(versines * (2 - versines), 0) / row_dot(directions, directions))
    directions *= sines[:, None]
    directions += np.einsum("n,nd->nd" if means.ndim == 2 else "n,d->nd", 1 - versines, means)
    return directions


def across(mu: Array, points: Array) -> Array:
    """The points' parts across mu, without the coordinate that follows from the others or is round-off."""
    return np.delete(sphere_tangent(mu, points), np.abs(mu).argmax(), axis=1)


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
    """exp(kappa·cos(x - mu)) on the circle. `fit` is by maximum likelihood."""

    moves: ClassVar = {"mu": move_angle, "kappa": move_size}

    def __init__(self, mu: float, kappa: float) -> None:
        self.manifold = Circle()
        self.mu = float(angle_parameter(mu, "mu", ()))
        self.kappa = float(parameter(kappa, "kappa", (), least=0))
        self.log_normalizer = float(log_mean_exp(2, self.kappa)[0])

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(self.kappa * (np.cos(points - self.mu) - 1))

    def score_at(self, points: Array) -> Array:
        return np.asarray(-self.kappa * np.sin(points - self.mu))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return rng.vonmises(self.mu, self.kappa, n)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return Circle()

    @classmethod
    def statistics(cls, points: Array) -> Array:
        return np.stack([np.cos(points), np.sin(points)]).T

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
        return {"mu": np.sin(points - self.mu), "kappa": np.cos(points - self.mu)}


class VonMisesFisher(_Resultant):
    """exp(kappa·⟨mu, x⟩) on a sphere, with `mu` a unit vector. `fit` is by maximum likelihood."""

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
        d = len(self.mu)
        points, versines = rng.standard_normal((n, d)), draw_versines(d, self.kappa, n, rng)
        for start in range(0, n, step := 1 + 30_000 // d):  # rows that stay in the cache
            directions = points[start : start + step]
            directions -= np.einsum("n,d->nd", directions @ self.mu, self.mu)
            draw_around(self.mu, directions, versines[start : start + step])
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

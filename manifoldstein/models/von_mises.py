"""The von Mises law on the circle, and the von Mises-Fisher law on spheres."""

from typing import Any, Self

import numpy as np

from manifoldstein.arrays import Array, normalize, parameter, row_dot
from manifoldstein.geometry.coefficients import sphere_tangent
from manifoldstein.geometry.manifold import TOLERANCE, Manifold
from manifoldstein.geometry.sample import Sample
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle
from manifoldstein.models.bessel import concentration, draw_versines, log_mean_exp
from manifoldstein.models.family import BuiltIn, shape_error


def angle_parameter(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    angles = parameter(value, name, shape)
    if (np.abs(angles) > 4 * np.pi).any():
        raise ValueError(f"{name} = {value!r} looks like degrees. Give it in radians.")
    return angles


def unit_parameter(value: Any, name: str, size: int | None = None) -> Array:
    vector = parameter(value, name, (size,))
    length = np.linalg.norm(vector)
    if abs(length - 1) > TOLERANCE:
        raise ValueError(f"{name} must be a unit vector, but has length {length:.6g}.")
    return np.asarray(vector / length)


def draw_around(means: Array, directions: Array, versines: Array) -> Array:
    """The points at the angle given by `versines` from `means`, towards the orthogonal `directions`."""
    sines = np.sqrt(np.maximum(versines * (2 - versines), 0) / row_dot(directions, directions))
    return np.asarray((1 - versines)[:, None] * means + sines[:, None] * directions)


class VonMises(BuiltIn):
    """exp(kappa·cos(x - mu)) on the circle. `fit` is by maximum likelihood."""

    parameter_names = ("mu", "kappa")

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
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        cos, sin = sample.manifold.embed(sample.points).mean(axis=0)
        mu = float(angle_parameter(fixed.get("mu", np.arctan2(sin, cos)), "mu", ()))
        return cls(mu, fixed.get("kappa", concentration(2, cos * np.cos(mu) + sin * np.sin(mu))))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        if not self.kappa:  # mu then has no effect, and a fit that ends here was stopped by the bound
            return {}
        return {"mu": np.sin(points - self.mu), "kappa": np.cos(points - self.mu)}


class VonMisesFisher(BuiltIn):
    """exp(kappa·⟨mu, x⟩) on a sphere, with `mu` a unit vector. `fit` is by maximum likelihood."""

    parameter_names = ("mu", "kappa")

    def __init__(self, mu: Any, kappa: float) -> None:
        self.mu = unit_parameter(mu, "mu")
        self.kappa = float(parameter(kappa, "kappa", (), least=0))
        self.manifold = Sphere(len(self.mu) - 1)
        self.log_normalizer = float(log_mean_exp(len(self.mu), self.kappa)[0])

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(self.kappa * (points @ self.mu - 1))

    def score_at(self, points: Array) -> Array:
        return np.tile(self.kappa * self.mu, (len(points), 1))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        directions = rng.standard_normal((n, len(self.mu)))
        directions -= np.outer(directions @ self.mu, self.mu)
        return draw_around(self.mu, directions, draw_versines(len(self.mu), np.full(n, self.kappa), rng))

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if len(shape) != 1 or shape[0] < 2:
            raise shape_error(cls, "(n, d) with d ≥ 2", shape)
        return Sphere(shape[0] - 1)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        mean = sample.points.mean(axis=0)
        best = normalize(mean) if mean.any() else sample.points[0]
        mu = unit_parameter(fixed.get("mu", best), "mu", len(mean))
        return cls(mu, fixed.get("kappa", concentration(len(mu), float(mean @ mu))))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        if not self.kappa:  # as for VonMises
            return {}
        across = sphere_tangent(self.mu, points)
        # The largest coordinate of mu is dropped: it follows from the others, or is round-off.
        return {"mu": np.delete(across, np.abs(self.mu).argmax(), axis=1), "kappa": points @ self.mu}

"""Frozen SciPy distributions. Those that we have in closed form become our own classes."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.hyperbolic import SPDMatrices
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.geometry.torus import Circle, wrap
from manifoldstein.models.adapters.foreign import Foreign, between, discrete, unknown_support
from manifoldstein.models.model import Model
from manifoldstein.models.normal import Normal
from manifoldstein.models.uniform import Uniform
from manifoldstein.models.von_mises import VonMises, VonMisesFisher
from manifoldstein.models.wrapped import WrappedCauchy


class _Scalar(Foreign):
    """A law on the line. On the circle, an angle is taken in the turn that the support covers."""

    def __init__(self, law: Any, name: str, on_circle: bool) -> None:
        self.law, self.name, self.on_circle = law, name, on_circle
        self.low, self.high = law.support()
        self.shape = np.shape(self.low)
        if np.isnan(self.low).any():
            raise ValueError(f"The parameters of {name} are not valid.")
        if on_circle and not np.allclose(self.high - self.low, 2 * np.pi):
            raise ValueError(f"{name} is no law on the circle: its support is not one turn of 2π.")

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        if hasattr(self.law, "rvs"):
            return np.asarray(self.law.rvs(size=(count, *self.shape), random_state=rng))
        return np.asarray(self.law.sample(count, rng=rng))

    def log_densities(self, values: Array) -> Array:
        if self.on_circle:
            values = self.low + (values - self.low) % (2 * np.pi)
        return np.asarray(self.law.logpdf(values))


class _Multivariate(Foreign):
    def __init__(self, law: Any, name: str, shape: tuple[int, ...]) -> None:
        self.law, self.name, self.shape = law, name, shape

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return np.reshape(self.law.rvs(size=count, random_state=rng), (count, *self.shape))

    def log_densities(self, values: Array) -> Array:
        # The Wishart laws stack their matrices along the last axis.
        stacked = np.moveaxis(values, 0, -1) if self.name.endswith("wishart") else values
        return np.atleast_1d(self.law.logpdf(stacked))


def _own(kind: Any, **parameters: Any) -> Model:
    """Our class, with a law for each row where a parameter is an array."""
    values = {name: np.squeeze(value) for name, value in parameters.items()}
    model: Model = kind.per_row(**values) if any(map(np.ndim, values.values())) else kind(**values)
    return model


def _classic(law: Any, manifold: Manifold | None) -> Model:
    name = law.dist.name
    names = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0.0, "scale": 1.0} | dict(zip(names, law.args, strict=False)) | law.kwds
    given = {key: np.asarray(value, dtype=float) for key, value in given.items()}
    if name in ("vonmises", "wrapcauchy") and not np.allclose(given["scale"], 1):
        raise ValueError(
            f"scipy.stats.{name} is a law on the circle only with scale 1, not {given['scale']}. "
            "Angles are radians; in a fit, pass fscale=1."
        )
    if name == "vonmises":
        return _own(VonMises, mu=wrap(given["loc"]), kappa=given["kappa"])
    if name == "wrapcauchy":
        return _own(WrappedCauchy, mu=wrap(given["loc"]), rho=given["c"])
    if name == "norm" and manifold in (None, Euclidean(1)) and np.ndim(law.mean()) < 2:
        return _own(Normal, mean=given["loc"], cov=given["scale"] ** 2)
    return _scalar(law, f"scipy.stats.{name}", manifold)


def _scalar(law: Any, name: str, manifold: Manifold | None) -> Model:
    scalar = _Scalar(law, name, on_circle=manifold == Circle())
    return scalar.model(manifold or between(scalar.low, scalar.high, int(np.prod(scalar.shape[1:]))))


def _multivariate(law: Any, manifold: Manifold | None) -> Model:
    name = type(law).__name__.removesuffix("_frozen")
    match name:
        case "vonmises_fisher":
            return VonMisesFisher(law.mu, law.kappa)
        case "multivariate_normal":
            return Normal(law.mean, law.cov)
        case "uniform_direction":
            return Uniform(manifold or Sphere(law.dim - 1))
        case "special_ortho_group":
            return Uniform(manifold or SpecialOrthogonal(law.dim))
        case "multivariate_t":
            manifold = manifold or Euclidean(law.dim)
        case "wishart" | "invwishart":
            manifold = manifold or SPDMatrices(law.dim)
    if hasattr(law, "pmf"):
        raise discrete(f"scipy.stats.{name}")
    if manifold is None or not hasattr(law, "logpdf"):
        raise unknown_support(f"scipy.stats.{name}")
    return _Multivariate(law, f"scipy.stats.{name}", manifold.shape).model(manifold)


def from_scipy(thing: Any, manifold: Manifold | None) -> Model | None:
    bases = {base.__name__ for base in type(thing).__mro__ if base.__module__.startswith("scipy.stats.")}
    if bases & {"rv_discrete_frozen", "DiscreteDistribution"}:
        raise discrete("This")
    if "rv_continuous_frozen" in bases:
        return _classic(thing, manifold)
    if "multi_rv_frozen" in bases:
        return _multivariate(thing, manifold)
    if "_ProbabilityDistribution" in bases:
        return _scalar(thing, f"scipy.stats.{type(thing).__name__}", manifold)
    return None

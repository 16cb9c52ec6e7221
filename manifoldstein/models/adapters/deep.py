"""The distributions of PyTorch and NumPyro, which share one interface."""

import sys
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.hyperbolic import SPDMatrices
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle, Torus
from manifoldstein.models.adapters.foreign import Foreign, between, discrete, unknown_support
from manifoldstein.models.frameworks import JaxFunction, TorchFunction
from manifoldstein.models.model import Model
from manifoldstein.tensors import plain


def _kinds(thing: Any) -> set[str]:
    return {base.__name__ for base in type(thing).__mro__}


def _summed(law: Any, shape: tuple[int, ...], x: Any) -> Any:
    """The log density of whole points, for tensors of either framework."""
    return law.log_prob(x.reshape((len(x), *shape))).reshape((len(x), -1)).sum(1)


class _Distribution(Foreign):
    def __init__(self, law: Any, library: str) -> None:
        self.law, self.name = law, f"{library}.{type(law).__name__}"
        self.shape = (*law.batch_shape, *law.event_shape)

    def _support(self) -> Any:
        try:
            support = self.law.support
        except NotImplementedError:
            return None
        while hasattr(support, "base_constraint"):
            support = support.base_constraint
        return support

    def _is_von_mises(self) -> bool:
        """PyTorch gives the real line as the support of its von Mises law."""
        law = self.law
        while _kinds(law) & {"Independent", "MixtureSameFamily"}:
            law = law.base_dist if "Independent" in _kinds(law) else law.component_distribution
        return "VonMises" in _kinds(law)

    def default_manifold(self) -> Manifold:
        support, event = self._support(), tuple(self.law.event_shape)
        # A batch (n, d) of scalar laws stands for n points with independent coordinates.
        size = int(np.prod(event or self.shape[1:]))
        if "_Circular" in _kinds(support) or self._is_von_mises():
            return Circle() if size == 1 else Torus(size)
        if "_Sphere" in _kinds(support):
            return Sphere(size - 1)
        if "_PositiveDefinite" in _kinds(support):
            return SPDMatrices(event[0])
        if len(event) > 1 or not (
            "_Real" in _kinds(support) or {"lower_bound", "upper_bound"} & {*dir(support)}
        ):
            raise unknown_support(self.name)
        low, high = getattr(support, "lower_bound", -np.inf), getattr(support, "upper_bound", np.inf)
        return between(np.asarray(plain(low)), np.asarray(plain(high)), size)

    def on(self, manifold: Manifold | None) -> Model:
        if getattr(self._support(), "is_discrete", False):
            raise discrete(self.name)
        return self.model(manifold or self.default_manifold())


class _Torch(_Distribution):
    def __init__(self, law: Any) -> None:
        super().__init__(law, "torch.distributions")
        self.like = self._sample(1, 0)

    def _sample(self, count: int, seed: int) -> Any:
        """PyTorch draws from the process's own generator, whose state is put back."""
        import torch

        with torch.random.fork_rng():
            torch.manual_seed(seed)
            return self.law.sample(torch.Size([count]))

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(plain(self._sample(count, int(rng.integers(2**63)))))

    def log_densities(self, values: Array) -> Array:
        return np.asarray(plain(self.law.log_prob(self.like.new_tensor(values))))

    def function(self, manifold: Manifold) -> Any:
        if isinstance(manifold, SPDMatrices):  # whose volume term is added outside the framework
            return super().function(manifold)
        return TorchFunction(manifold, partial(_summed, self.law, self.shape), self.like)


class _NumPyro(_Distribution):
    def draws(self, count: int, rng: np.random.Generator) -> Array:
        import jax

        # A single law is drawn in runs of one length, so that its sampler is compiled once.
        length = 4096 if np.prod(self.shape) <= 64 else count
        seeds = rng.integers(2**31, size=-(-count // length))
        parts = [self.law.sample(jax.random.PRNGKey(seed), (length,)) for seed in seeds]
        return np.concatenate(parts, dtype=float)[:count]

    def log_densities(self, values: Array) -> Array:
        return np.asarray(self.law.log_prob(values), dtype=float)

    def function(self, manifold: Manifold) -> Any:
        if isinstance(manifold, SPDMatrices):
            return super().function(manifold)
        return JaxFunction(manifold, partial(_summed, self.law, self.shape))


def from_torch(thing: Any, manifold: Manifold | None) -> Model | None:
    library = sys.modules.get("torch.distributions")
    if library is None or not isinstance(thing, library.Distribution):
        return None
    return _Torch(thing).on(manifold)


def from_numpyro(thing: Any, manifold: Manifold | None) -> Model | None:
    library = sys.modules.get("numpyro.distributions")
    if library is None or not isinstance(thing, library.Distribution):
        return None
    return _NumPyro(thing, "numpyro.distributions").on(manifold)

"""Log densities written in PyTorch or JAX, as functions of packed NumPy points with exact gradients.

A framework is looked for only if the user's program has imported it.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.sampling.chart import with_angles_wrapped
from manifoldstein.progress import progress
from manifoldstein.tensors import plain

PROBES = 5  # rows


class Traced(ABC):
    """A log density that a framework can differentiate. It is given angles in [-π, π)."""

    batch: int

    def __init__(self, manifold: Manifold, function: Callable[[Any], Any]) -> None:
        self.manifold, self.function = manifold, function

    @abstractmethod
    def _values(self, points: Array) -> Array: ...

    @abstractmethod
    def _gradients(self, points: Array) -> Array: ...

    def _in_batches(self, step: Callable[[Array], Array], x: Any) -> Array:
        points, parts = with_angles_wrapped(self.manifold, self.manifold.pack(x)), []
        with progress("Evaluating the model", "points", len(points)) as bar:
            for start in range(0, len(points), self.batch):
                parts.append(step(points[start : start + self.batch]))
                bar.update(len(parts[-1]))
        return np.concatenate(parts) if parts else np.empty(0)

    def __call__(self, x: Any) -> Array:
        return self._in_batches(self._values, x)

    def score(self, x: Any) -> Array:
        return self._in_batches(self._gradients, x)


class TorchFunction(Traced):
    batch = 4096

    def __init__(self, manifold: Manifold, function: Callable[[Any], Any], like: Any) -> None:
        """`like` is a tensor of the precision and on the device that the function needs."""
        super().__init__(manifold, function)
        self.like = like.detach().new_empty(0)

    def _values(self, points: Array) -> Array:
        import torch

        with torch.no_grad():
            return np.atleast_1d(plain(self.function(self.manifold.unpack(self.like.new_tensor(points)))))

    def _gradients(self, points: Array) -> Array:
        import torch

        with torch.enable_grad():
            x = self.like.new_tensor(points).requires_grad_()
            total = self.function(self.manifold.unpack(x)).sum()
            return np.asarray(plain(torch.autograd.grad(total, x)[0]))


class JaxFunction(Traced):
    batch = 128  # every call has just this many rows, since JAX compiles anew for each shape

    def _padded(self, points: Array) -> Any:
        import jax

        return jax.numpy.asarray(points[np.arange(self.batch) % len(points)])

    def _values(self, points: Array) -> Array:
        values = np.asarray(self.function(self.manifold.unpack(self._padded(points))), dtype=float)
        return np.atleast_1d(values)[: len(points)]

    def _gradients(self, points: Array) -> Array:
        import jax

        gradient = jax.grad(lambda x: self.function(self.manifold.unpack(x)).sum())
        return np.asarray(gradient(self._padded(points)), dtype=float)[: len(points)]


def _probes(manifold: Manifold, count: int) -> Array:
    rng = np.random.default_rng(0)
    if manifold.compact:
        return manifold.pack(manifold.random_uniform(count, rng))
    return manifold.pack(manifold.from_chart(rng.uniform(0.5, 1, (count, manifold.dim))))


def _module(manifold: Manifold, module: Any) -> TorchFunction:
    import torch

    for layer in module.modules():
        kind = type(layer).__name__
        if layer.training and ("BatchNorm" in kind or ("Dropout" in kind and getattr(layer, "p", 1))):
            raise ValueError(
                f"The network has a {kind} layer in training mode, so its value at a point is not one "
                "number. Call its eval() first."
            )
    tensors = (tensor for tensor in [*module.parameters(), *module.buffers()] if tensor.is_floating_point())
    return TorchFunction(manifold, module, next(tensors, torch.empty(0)))


def traced(manifold: Manifold, function: Callable[[Any], Any]) -> Traced | None:
    """The function under the framework that it is written in, as a trial call shows, or None."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if isinstance(function, Traced):
        return function
    if torch and isinstance(function, torch.nn.Module):
        return _module(manifold, function)
    if not (torch or jax):
        return None
    # A function that fails in every trial is left to raise its own error, on the data.
    with suppress(Exception), np.errstate(all="ignore"):
        values = function(manifold.unpack(_probes(manifold, JaxFunction.batch)))
        if jax and isinstance(values, jax.Array):
            return JaxFunction(manifold, function)
        if not (torch and isinstance(values, torch.Tensor)):
            return None
    if not torch:
        return None
    for precision in (torch.float64, torch.float32):
        with suppress(Exception):
            candidate = TorchFunction(manifold, function, torch.empty(0, dtype=precision))
            candidate(_probes(manifold, PROBES))
            return candidate
    return None


def own_score(function: Traced) -> Callable[[Any], Any] | None:
    """The framework's gradient, unless the function leaves the framework on its way."""
    with suppress(Exception):
        function.score(_probes(function.manifold, PROBES))
        return function.score
    return None

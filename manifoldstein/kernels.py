"""Kernels on the embedding, each given by its profile f in the squared distance s."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array, parameter, row_dot, spread_rows, squared_distances
from manifoldstein.geometry.manifold import Manifold

Terms = Sequence[Array | float]


class Kernel(ABC):
    """A kernel k(x, y) = f(|ι(x) - ι(y)|²). A subclass writes `profile`."""

    scales: tuple[float, ...] | None = None  # what each coordinate of the embedding is divided by

    @abstractmethod
    def profile(self, distance: Array, order: int) -> Array:
        """The derivative of f of this order, from 0 to 4, at squared distances."""

    def combine(self, distance: Array, terms: Terms) -> Array:
        """The sum over j of terms[j] times the j-th derivative of f."""
        return np.asarray(sum(term * self.profile(distance, j) for j, term in enumerate(terms)))

    def profiles(self, distance: Array, count: int) -> list[Array]:
        """f and its derivatives, `count` in all."""
        return [self.profile(distance, order) for order in range(count)]

    def check(self, position: Array) -> None:  # noqa: B027
        """Raise a ValueError if the kernel does not suit these embedded points."""


def _positive(value: float, name: str) -> None:
    if parameter(value, name, ()) <= 0:
        raise ValueError(f"{name} must be positive, not {value!r}.")


class Exponential(Kernel):
    """f(s) = exp(rate·s)."""

    @property
    @abstractmethod
    def rate(self) -> float: ...

    def profile(self, distance: Array, order: int) -> Array:
        return np.asarray(self.rate**order * np.exp(self.rate * distance))

    def profiles(self, distance: Array, count: int) -> list[Array]:
        values = np.exp(self.rate * distance)
        return [values, *(self.rate**order * values for order in range(1, count))]

    def combine(self, distance: Array, terms: Terms) -> Array:
        rate = self.rate
        values = rate * distance
        np.exp(values, out=values)
        if len(terms) > 1:
            total = terms[-1] * rate
            for term in terms[-2:0:-1]:
                total += term
                total *= rate
            if not np.isscalar(terms[0]) or terms[0]:
                total += terms[0]
        else:
            total = terms[0]
        values *= total
        return values


@dataclass(frozen=True)
class GaussianKernel(Exponential):
    """exp(-|x - y|² / (2·bandwidth²))."""

    bandwidth: float
    scales: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        _positive(self.bandwidth, "bandwidth")
        if self.scales is not None:
            scales = parameter(self.scales, "scales", (None,), least=1e-300)
            object.__setattr__(self, "scales", tuple(scales.tolist()))

    def __repr__(self) -> str:
        scales = "" if self.scales is None else f", scales={self.scales}"
        return f"GaussianKernel(bandwidth={self.bandwidth}{scales})"

    def check(self, position: Array) -> None:
        if self.scales is not None and len(self.scales) != position.shape[1]:
            raise ValueError(
                f"The kernel has {len(self.scales)} scales, but the embedding has {position.shape[1]}."
            )

    @property
    def rate(self) -> float:
        return -0.5 / float(self.bandwidth) ** 2


@dataclass(frozen=True)
class VonMisesKernel(Exponential):
    """exp(eta·(⟨x, y⟩ - |x|²)), for embeddings of constant norm.

    There it equals the Gaussian kernel with bandwidth 1/√eta.
    """

    eta: float

    def __post_init__(self) -> None:
        _positive(self.eta, "eta")

    @property
    def rate(self) -> float:
        return -0.5 * float(self.eta)

    def check(self, position: Array) -> None:
        norms = np.sqrt(row_dot(position, position))
        if np.ptp(norms) > 1e-9 * norms.max():
            raise ValueError(
                "VonMisesKernel needs an embedding of constant norm, but these points' norms run "
                f"from {norms.min():.3g} to {norms.max():.3g}. Use GaussianKernel or IMQKernel."
            )


@dataclass(frozen=True)
class IMQKernel(Kernel):
    """The inverse multiquadric, (1 + |x - y|²/bandwidth²)^(-1/2)."""

    bandwidth: float

    def __post_init__(self) -> None:
        _positive(self.bandwidth, "bandwidth")

    def profile(self, distance: Array, order: int) -> Array:
        return self.combine(distance, [0.0] * order + [1.0])

    def combine(self, distance: Array, terms: Terms) -> Array:
        width = float(self.bandwidth) ** 2
        # Round-off can leave a distance below zero by more than a very small width.
        inverse = 1 / (np.maximum(distance, 0) + width)
        total = terms[-1]
        for order in range(len(terms) - 2, -1, -1):
            total = total * inverse
            total *= -0.5 - order
            total += terms[order]
        return np.asarray(np.sqrt(width * inverse) * total)


@dataclass(frozen=True)
class GaussianSum(Kernel):
    """A weighted sum of Gaussian kernels."""

    bandwidths: tuple[float, ...]
    weights: tuple[float, ...]

    def profile(self, distance: Array, order: int) -> Array:
        distance, total = np.maximum(distance, 0).astype(np.float32), np.zeros((), np.float32)
        for bandwidth, weight in zip(self.bandwidths, self.weights, strict=True):
            rate = -0.5 / bandwidth**2
            total = total + weight * rate**order * np.exp(rate * distance)
        return np.asarray(total, dtype=float)


def distance_quantiles(position: Array, shares: list[float]) -> list[float]:
    """Quantiles of the distance between distinct embedded points, from at most 256 of them."""
    few = position[spread_rows(len(position), 256)]
    distances = squared_distances(few, few)
    if distances.max() <= 0:  # nearly all rows are one point
        distances = squared_distances(position, few[:1])
    distances = np.sort(distances[distances > 1e-14 * distances.max()])
    if not len(distances):
        return [1.0] * len(shares)
    return [float(np.sqrt(distances[int(share * len(distances))])) for share in shares]


def median_distance(manifold: Manifold, points: Array) -> float:
    return distance_quantiles(manifold.embed(points[spread_rows(len(points), 2000)]), [0.5])[0]


def kernel_length(kernel: Kernel) -> float:
    """The bandwidth of the Gaussian kernel that has the same curvature at its peak."""
    value, slope = kernel.profiles(np.zeros(1), 2)
    return float(np.sqrt(-value[0] / (2 * slope[0])))

"""Kernels on the embedding, each given by its profile f in the squared distance s."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array, parameter, row_dot, spread_rows, squared_distances
from manifoldstein.geometry.manifold import Manifold

Terms = Sequence[Array | float]


class Kernel(ABC):
    """A kernel k(x, y) = f(|ι(x) - ι(y)|²), for the manifold's embedding ι.

    A subclass writes `profile`, which gives f and its first four derivatives. The kernel must be positive
    definite. `check_stein_identity` checks both.

    References
    ----------
    Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012). A kernel two-sample test. Journal of Machine
    Learning Research 13, 723-773.

    Examples
    --------
    The kernel with f(s) = 1/(1 + s):

    >>> import manifoldstein as ms
    >>> from math import factorial
    >>> class Cauchy(ms.Kernel):
    ...     def profile(self, distance, order):
    ...         return (-1) ** order * factorial(order) / (1 + distance) ** (order + 1)
    >>> ms.check_stein_identity(ms.VonMises(0, 2), kernel=Cauchy(), rng=0).passed
    True
    """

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
    """The Gaussian kernel, exp(-|x - y|² / (2·bandwidth²)), for embedded points x and y.

    Parameters
    ----------
    bandwidth : float
        A distance in the embedding. For angles and directions, a small one is nearly an angle in radians.
    scales : sequence of float, optional
        What each coordinate of the embedding is divided by, before distances are taken. Only Euclidean
        coordinates may have a scale other than 1. Default tests set the scales so that no column's unit
        matters, and ``result.kernel`` holds them.

    References
    ----------
    Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012). A kernel two-sample test. Journal of Machine
    Learning Research 13, 723-773.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> round(float(ms.GaussianKernel(2).profile(4.0, 0)), 4)  # at a distance of one bandwidth
    0.6065

    With a scale of 1,000, a column in metres counts as it would in kilometres.

    >>> import numpy as np
    >>> km = np.array([[0.3, 1.0], [-1.2, 0.4], [0.8, -2.0]])
    >>> plain = ms.ksd(km, ms.Normal([0, 0], np.eye(2)), kernel=ms.GaussianKernel(1))
    >>> kernel = ms.GaussianKernel(1, scales=(1, 1000))
    >>> scaled = ms.ksd(km * [1, 1000], ms.Normal([0, 0], np.diag([1, 1000**2])), kernel=kernel)
    >>> bool(np.isclose(plain, scaled))
    True
    """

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
    """The von Mises kernel, exp(eta·(⟨x, y⟩ - |x|²)), for embeddings of constant norm.

    Angles, directions, axes and rotations have such embeddings, and there it equals the Gaussian kernel with
    the bandwidth 1/√eta. It is exp(eta·⟨x, y⟩) divided by its peak, which changes no p-value.

    Parameters
    ----------
    eta : float
        The concentration. A larger one looks at finer detail.

    References
    ----------
    Xu and Matsuda (2021). Interpretable Stein goodness-of-fit tests on Riemannian manifolds. ICML.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x, model = [0.1, 0.5, 2.0, -1.0], ms.VonMises(0, 2)
    >>> ms.ksd(x, model, kernel=ms.VonMisesKernel(4)) == ms.ksd(x, model, kernel=ms.GaussianKernel(0.5))
    True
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
    """The inverse multiquadric kernel, (1 + |x - y|²/bandwidth²)^(-1/2).

    It falls far more slowly than the Gaussian kernel, so points far out in the tails still count.

    Parameters
    ----------
    bandwidth : float
        A distance in the embedding.

    References
    ----------
    Gorham and Mackey (2017). Measuring sample quality with kernels. ICML.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> round(float(ms.IMQKernel(1).profile(99.0, 0)), 6)  # at a squared distance of 99
    0.1
    """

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
        distance = np.maximum(distance, 0).astype(np.float32)
        total = np.zeros_like(distance)
        for bandwidth, weight in zip(self.bandwidths, self.weights, strict=True):
            rate = -0.5 / bandwidth**2
            total += weight * rate**order * np.exp(rate * distance)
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

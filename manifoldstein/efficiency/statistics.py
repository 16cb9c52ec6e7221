"""What each test's slope is made of: a signal under the alternative, and a noise under the null."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array, Function, whitener
from manifoldstein.efficiency.quadrature import Nodes

PILOT_DIRECTIONS = 40


def _top_eigenvectors(matrix: Array, count: int) -> tuple[Array, Array]:
    """The largest eigenvalues in ascending order, and their vectors."""
    from scipy.sparse.linalg import eigsh  # slow to import

    if len(matrix) <= 10 * count:
        values, vectors = np.linalg.eigh(matrix)
        return values[-count:], vectors[:, -count:]
    start = np.random.default_rng(0).standard_normal(len(matrix))
    values, vectors = eigsh(matrix, count, which="LA", v0=start, tol=1e-10)
    return values, vectors


class _RunningTop:
    """The top eigenvalue of a symmetric pencil, from one noisy copy of it after another.

    The top eigenvalue of a noisy matrix is too large, most of all where it is repeated, as under
    any symmetric null. So each copy is measured along the top vector of those before it.
    """

    def __init__(self) -> None:
        self._earlier: Array | None = None

    def __call__(self, matrix: Array, metric: Array) -> float:
        from scipy.linalg import eigh

        earlier = self._earlier
        self._earlier = np.stack([matrix, metric]) + (0 if earlier is None else earlier)
        if earlier is None:
            return np.nan
        vector = eigh(*earlier)[1][:, -1]
        return float(vector @ matrix @ vector / (vector @ metric @ vector))


class Statistic(ABC):
    """The slope is signal ** exponent / noise."""

    exponent = 1

    @abstractmethod
    def terms(self, null: Nodes, alternative: Nodes) -> tuple[float, float]:
        """The signal and the noise. On the first batches of draws the noise may be NaN, while it learns."""


class KernelStatistic(Statistic):
    """KSD² over the top eigenvalue of h under the null."""

    def __init__(self, gram: Callable[[Array, Array], Array], centred: bool) -> None:
        self._gram, self._centred = gram, centred
        self._pilot: tuple[Array, Array] | None = None
        self._top = _RunningTop()

    def terms(self, null: Nodes, alternative: Nodes) -> tuple[float, float]:
        signal = self._mean(self._gram(alternative.points, alternative.points), alternative)
        matrix = self._gram(null.points, null.points)
        if self._centred:
            across = alternative.weights @ self._gram(alternative.points, null.points) @ null.weights
            signal += self._mean(matrix, null) - 2 * across
            matrix -= (matrix @ null.weights)[:, None]
            matrix -= null.weights @ matrix
        return signal, self._noise(matrix, null)

    @staticmethod
    def _mean(matrix: Array, nodes: Nodes) -> float:
        weights = nodes.weights
        return float(nodes.pair_mean(weights @ matrix @ weights, weights @ matrix.diagonal()))

    def _noise(self, matrix: Array, null: Nodes) -> float:
        if not null.drawn:
            roots = np.sqrt(null.weights)
            matrix *= roots
            matrix *= roots[:, None]
            return float(_top_eigenvectors(matrix, 1)[0][0])
        n = len(matrix)
        np.fill_diagonal(matrix, 0)
        if self._pilot is None:
            values, vectors = _top_eigenvectors(matrix, PILOT_DIRECTIONS)
            self._pilot = null.points, vectors[:, values > 0.01 * values[-1]]
            return np.nan
        # Rayleigh-Ritz on the first batch's eigenfunctions.
        functions = self._gram(null.points, self._pilot[0]) @ self._pilot[1]
        if self._centred:
            functions -= functions.mean(axis=0)
        return self._top(functions.T @ matrix @ functions / (n - 1), functions.T @ functions)


class NormKernelStatistic(KernelStatistic):
    """KSD² over √E h² under the null."""

    def _noise(self, matrix: Array, null: Nodes) -> float:
        return float(np.sqrt(self._mean(np.square(matrix, out=matrix), null)))


class LinearKernelStatistic(KernelStatistic):
    """The mean of h over n/2 disjoint pairs is normal, so its slope is KSD⁴ over 2·E h²."""

    exponent = 2

    def _noise(self, matrix: Array, null: Nodes) -> float:
        return 2 * self._mean(np.square(matrix, out=matrix), null)


def _moments(features: Function, nodes: Nodes) -> tuple[Array, Array]:
    """The mean of the features, and their covariance."""
    values = features(nodes.points)
    mean = nodes.weights @ values
    return mean, (values - mean).T * nodes.weights @ (values - mean)


class FiniteSetStatistic(Statistic):
    """|E φ|² over the top eigenvalue of the features' covariance under the null."""

    def __init__(self, features: Function) -> None:
        self._features, self._top = features, _RunningTop()

    def terms(self, null: Nodes, alternative: Nodes) -> tuple[float, float]:
        mean, spread = _moments(self._features, alternative)
        signal = float(alternative.pair_mean(mean @ mean, mean @ mean + np.trace(spread)))
        covariance = _moments(self._features, null)[1]
        if null.drawn:
            return signal, self._top(covariance, np.eye(len(mean)))
        return signal, float(np.linalg.eigvalsh(covariance)[-1])


@dataclass(frozen=True)
class HotellingStatistic(Statistic):
    """μᵀΣ⁻¹μ for the difference of the features at one point of each sample. Its null law is chi-square."""

    features: Function

    def terms(self, null: Nodes, alternative: Nodes) -> tuple[float, float]:
        (first, first_spread), (second, second_spread) = (
            _moments(self.features, nodes) for nodes in (null, alternative)
        )
        # A feature that is constant, or repeats another, has no say.
        units = whitener(self.features(np.concatenate([null.points, alternative.points])), 1e-6)
        gap = (first - second) @ units
        value = gap @ np.linalg.pinv(units.T @ (first_spread + second_spread) @ units, hermitian=True) @ gap
        # On draws, chance alone adds 1/n for each feature.
        return float(value - null.drawn * len(gap) / len(null.weights)), 1.0

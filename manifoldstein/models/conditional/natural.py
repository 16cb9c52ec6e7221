"""Exponential families in their natural parameters, for many rows at once."""

from abc import ABC, abstractmethod

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.geometry.hyperbolic import symmetric_basis
from manifoldstein.models.bessel import log_mean_exp, mean_cosine
from manifoldstein.models.conditional import batches
from manifoldstein.models.conditional.batches import Batch


class Natural(ABC):
    """The laws exp(η·T(x)). `natural` holds one η a row."""

    @abstractmethod
    def statistics(self, points: Array) -> Array:
        """T, (n, q)."""

    @abstractmethod
    def batch(self, natural: Array) -> Batch: ...

    @abstractmethod
    def moments(self, natural: Array) -> tuple[Array, Array, Array]:
        """For each row the log normalising constant, and the mean and the covariance of T."""


class Directions(Natural):
    def statistics(self, points: Array) -> Array:
        return points

    def batch(self, natural: Array) -> Batch:
        return batches.fisher_from_natural(natural)

    def moments(self, natural: Array) -> tuple[Array, Array, Array]:
        laws, d = batches.fisher_from_natural(natural), natural.shape[1]
        kappa = np.maximum(laws.kappa, 1e-8)
        length = mean_cosine(d, kappa)
        across = length / kappa
        # For a tight law the exact variance along the mean is all round-off.
        along = np.where(kappa > 1e4 * d, (d - 1) / (2 * kappa**2), 1 - length**2 - (d - 1) * across)
        outer = laws.mu[:, :, None] * laws.mu[:, None]
        covariance = across[:, None, None] * np.eye(d) + (along - across)[:, None, None] * outer
        return log_mean_exp(d, kappa) + kappa, length[:, None] * laws.mu, covariance


class Angles(Directions):
    def statistics(self, points: Array) -> Array:
        return np.column_stack([np.cos(points), np.sin(points)])

    def batch(self, natural: Array) -> Batch:
        return batches.VonMisesBatch(np.arctan2(natural[:, 1], natural[:, 0]), np.hypot(*natural.T))


def _bingham_moments(exponents: Array) -> tuple[Array, Array, Array]:
    """For exp(Σ aᵢxᵢ²) with rising a: its log integral up to one constant, E xᵢ², and E xᵢ²xⱼ².

    Each is an inverse Laplace transform, taken by the trapezoid rule on Weideman and Trefethen's parabola.
    """
    d, gaps = exponents.shape[1], exponents[:, -1:] - exponents
    count = 10 + d
    path = 1 + 3j * (np.arange(count) + 0.5) / count
    nodes = np.pi * count / 12 * path**2
    inverse = 1 / (nodes[:, None] + gaps[:, None])
    weights = np.exp(nodes) * path * np.sqrt(inverse * (1 + gaps[:, None])).prod(axis=2)
    total = weights.real.sum(axis=1)
    weighted = weights[:, :, None] * inverse / total[:, None, None]
    fourth = (weighted.swapaxes(1, 2) @ inverse).real * (1 + 2 * np.eye(d)) / 4
    log_integral = np.log(total) - np.log1p(gaps).sum(axis=1) / 2 + exponents[:, -1]
    return log_integral, weighted.real.sum(axis=1) / 2, fourth


class _Quadratic(Natural):
    """Laws whose statistics are quadratic forms of a unit vector."""

    forms: Array  # (q, d, d)

    def matrices(self, natural: Array) -> Array:
        return np.asarray(natural @ flatten(self.forms)).reshape(-1, *self.forms.shape[1:])

    def moments(self, natural: Array) -> tuple[Array, Array, Array]:
        exponents, axes = np.linalg.eigh(self.matrices(natural))
        log_integral, second, fourth = _bingham_moments(exponents)
        forms = axes.swapaxes(1, 2)[:, None] @ self.forms @ axes[:, None]
        diagonal = np.diagonal(forms, axis1=2, axis2=3)
        mean = (diagonal @ second[:, :, None])[:, :, 0]
        diagonal = diagonal - diagonal[:, :, -1:]  # the squares sum to 1, and the last is nearly all of it
        covariance = diagonal @ (fourth - second[:, :, None] * second[:, None]) @ diagonal.swapaxes(1, 2)
        rows, columns = np.triu_indices(exponents.shape[1], 1)
        mixed = 2 * forms[:, :, rows, columns]
        return log_integral, mean, covariance + mixed * fourth[:, None, rows, columns] @ mixed.swapaxes(1, 2)


class Axes(_Quadratic):
    def __init__(self, d: int) -> None:
        self.forms = symmetric_basis(d)[:-1].reshape(-1, d, d)  # the last square follows from the others

    def statistics(self, points: Array) -> Array:
        return np.asarray(flatten(points[:, :, None] * points[:, None]) @ flatten(self.forms).T)

    def batch(self, natural: Array) -> Batch:
        return batches.BinghamBatch(self.matrices(natural))


class Rotations(_Quadratic):
    forms = batches.ROTATION_FORMS

    def statistics(self, points: Array) -> Array:
        return flatten(points)

    def batch(self, natural: Array) -> Batch:
        return batches.RotationBatch(natural.reshape(-1, 3, 3))

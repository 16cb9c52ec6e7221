"""The commonest laws for many rows at once. Points have the shape (copies, rows, ...)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize, row_dot
from manifoldstein.geometry.torus import wrap
from manifoldstein.models.bessel import draw_versines
from manifoldstein.models.frame_draws import DIAGONAL_FROM_SQUARES, ROTATION_FROM_PRODUCTS


def _rotation_forms() -> Array:
    rows, columns = np.triu_indices(4)
    forms = np.zeros((9, 4, 4))
    forms[:, rows, columns] = flatten(ROTATION_FROM_PRODUCTS).T / 2
    return forms + forms.swapaxes(1, 2)


ROTATION_FORMS = _rotation_forms()  # entry a of the flattened rotation with quaternion q is qᵀ·forms[a]·q


class Batch(ABC):
    """Arrays of parameters, each with one entry a row."""

    def take(self, index: Array) -> Self:
        return type(self)(*(values.take(index, axis=0) for values in vars(self).values()))

    @abstractmethod
    def log_density(self, points: Array) -> Array: ...

    @abstractmethod
    def draw(self, copies: int, rng: np.random.Generator) -> Array: ...


@dataclass
class VonMisesBatch(Batch):
    mu: Array
    kappa: Array

    def log_density(self, points: Array) -> Array:
        return np.asarray(self.kappa * (np.cos(points - self.mu) - 1))

    def draw(self, copies: int, rng: np.random.Generator) -> Array:
        return rng.vonmises(self.mu, self.kappa, (copies, len(self.mu)))


@dataclass
class WrappedCauchyBatch(Batch):
    mu: Array
    rho: Array

    def log_density(self, points: Array) -> Array:
        chord = (1 - self.rho) ** 2 + 4 * self.rho * np.sin((points - self.mu) / 2) ** 2
        return np.asarray(np.log((1 - self.rho**2) / chord))

    def draw(self, copies: int, rng: np.random.Generator) -> Array:
        width = (1 - self.rho) / (1 + self.rho)
        return wrap(self.mu + 2 * np.arctan(width * rng.standard_cauchy((copies, len(self.mu)))))


@dataclass
class FisherBatch(Batch):
    mu: Array
    kappa: Array

    def log_density(self, points: Array) -> Array:
        return np.asarray(self.kappa * (row_dot(points, self.mu) - 1))

    def draw(self, copies: int, rng: np.random.Generator) -> Array:
        (n, d), mu = self.mu.shape, np.ascontiguousarray(self.mu.T)[:, None]
        versines = draw_versines(d, np.tile(self.kappa, copies), copies * n, rng).reshape(copies, n)
        points = rng.standard_normal((d, copies, n))  # coordinates first, which is several times as fast
        points -= mu * np.sum(points * mu, axis=0)
        points *= np.sqrt(np.maximum(versines * (2 - versines), 0) / np.sum(points**2, axis=0))
        points += mu * (1 - versines)
        return np.moveaxis(points, 0, 2)


@dataclass
class NormalBatch(Batch):
    mean: Array
    root: Array
    inverse_root: Array

    def log_density(self, points: Array) -> Array:
        standard = np.einsum("nij,cnj->cni", self.inverse_root, points - self.mean)
        return -row_dot(standard, standard) / 2

    def draw(self, copies: int, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((copies, *self.mean.shape))
        return np.asarray(self.mean + np.einsum("nij,cnj->cni", self.root, noise))


def _draw_on_axes(exponents: Array, copies: int, rng: np.random.Generator) -> Array:
    """Unit vectors with density exp(Σ aᵢxᵢ²), by rejection from an angular Gaussian for each row."""
    (n, d), gaps = exponents.shape, np.ascontiguousarray((exponents.max(axis=1)[:, None] - exponents).T)
    saddles = np.full(n, 0.5)
    for _ in range(8):  # Newton's steps to Σ 1/(2(t + gap)) = 1, where the envelope is tightest
        inverse = 1 / (saddles + gaps)
        total = inverse.sum(axis=0) / 2
        saddles += 2 * total * (total - 1) / np.sum(inverse**2, axis=0)
    points, pending = np.empty((copies * n, d)), np.arange(copies * n)
    while len(pending):
        precisions = (saddles + gaps).take(pending % n, axis=1)
        noise = rng.standard_normal((d, len(pending)))
        proposals = noise / np.sqrt(precisions)
        squares = np.sum(proposals**2, axis=0)
        level = np.sum(noise**2, axis=0) / squares
        points[pending] = (proposals / np.sqrt(squares)).T
        pending = pending[
            level - d / 2 * (1 + np.log(2 * level / d)) > rng.standard_exponential(len(pending))
        ]
    return points.reshape(copies, n, d)


@dataclass
class BinghamBatch(Batch):
    A: Array

    def log_density(self, points: Array) -> Array:
        return row_dot(np.einsum("nij,cnj->cni", self.A, points), points)

    def draw(self, copies: int, rng: np.random.Generator) -> Array:
        exponents, axes = np.linalg.eigh(self.A)
        return np.asarray(np.einsum("nij,cnj->cni", axes, _draw_on_axes(exponents, copies, rng)))


def _rotations(quaternions: Array) -> Array:
    products = quaternions[..., :, None] * quaternions[..., None, :]
    return np.asarray(products.reshape(-1, 16) @ flatten(ROTATION_FORMS).T).reshape(*products.shape[:2], 3, 3)


@dataclass
class RotationBatch(Batch):
    """The matrix Fisher law on SO(3), which is a Bingham law of quaternions."""

    F: Array

    def log_density(self, points: Array) -> Array:
        return np.asarray(np.einsum("nij,cnij->cn", self.F, points))

    def draw(self, copies: int, rng: np.random.Generator) -> Array:
        forms = (flatten(self.F) @ flatten(ROTATION_FORMS)).reshape(-1, 4, 4)
        return _rotations(BinghamBatch(forms).draw(copies, rng))


@dataclass
class IsotropicRotationBatch(Batch):
    mean: Array
    kappa: Array

    def log_density(self, points: Array) -> Array:
        return np.asarray(self.kappa * np.einsum("nij,cnij->cn", self.mean, points))

    def draw(self, copies: int, rng: np.random.Generator) -> Array:
        exponents = np.outer(self.kappa, DIAGONAL_FROM_SQUARES.sum(axis=0))
        return np.asarray(self.mean @ _rotations(_draw_on_axes(exponents, copies, rng)))


def fisher_from_natural(natural: Array) -> FisherBatch:
    kappa = np.sqrt(row_dot(natural, natural))
    return FisherBatch(normalize(np.where(kappa[:, None] > 0, natural, 1.0)), kappa)

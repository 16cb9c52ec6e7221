"""The matrix Fisher (Langevin) law on rotations and frames."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import betaln

from manifoldstein.arrays import Array, flatten, normalize, parameter, row_dot
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sample import Sample
from manifoldstein.geometry.stiefel import SpecialOrthogonal, Stiefel, orthogonal_part
from manifoldstein.models.bessel import concentration, draw_versines, log_mean_exp, mean_cosine
from manifoldstein.models.bingham import bingham_integrals, draw_bingham, fit_exponents
from manifoldstein.models.family import BuiltIn, maximize, no_fit, shape_error
from manifoldstein.models.sampling import SamplingError, accept_until, draw_from_density
from manifoldstein.models.score_matching import ExponentialFamily
from manifoldstein.models.von_mises import draw_around

# The diagonal of a rotation is this matrix times the squares of its quaternion (w, x, y, z).
DIAGONAL_FROM_SQUARES = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
_GAUSS_LEGENDRE = np.polynomial.legendre.leggauss(48)


def _signed_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """An SVD with a square left factor. For a square matrix the two factors have one handedness."""
    left, values, right = np.linalg.svd(matrix)
    if len(left) == len(right) and np.linalg.det(left @ right) < 0:
        left[:, -1] *= -1
        values[-1] *= -1
    return left, values, right


def _rotations(quaternions: Array) -> Array:
    w, vector = quaternions[:, 0, None, None], quaternions[:, 1:]
    cross = np.cross(np.eye(3), vector[:, None, :])
    return np.asarray((2 * w**2 - 1) * np.eye(3) + 2 * (vector[:, :, None] * vector[:, None, :] + w * cross))


def _two_column_integrals(d: int, values: Array) -> tuple[float, Array]:
    """log E exp(s₁(X₁₁ - 1) + s₂(X₂₂ - 1)) for uniform X on Stiefel(d, 2), and E Xⱼⱼ under the tilted law.

    Given X₂₁ = sin φ, each of the two entries is cos φ times a coordinate of a uniform point on S^(d-2).
    """
    nodes, weights = _GAUSS_LEGENDRE
    sizes = np.abs(values)
    reach = min(np.pi / 2, 12 / np.sqrt(sizes.sum() + d))
    cos = np.cos(reach * (nodes + 1) / 2)
    pulls = np.outer(sizes, cos)
    logs = (log_mean_exp(d - 1, pulls) + pulls - values[:, None]).sum(axis=0) + (d - 2) * np.log(cos)
    weights = weights * np.exp(logs - logs.max())
    log_mean = logs.max() + np.log(reach * weights.sum()) - betaln(0.5, (d - 1) / 2)
    return float(log_mean), np.sign(values) * (cos * mean_cosine(d - 1, pulls) @ weights) / weights.sum()


def _fit_two_columns(d: int, means: Array) -> Array:
    def likelihood(values: Array) -> tuple[float, Array]:
        log_mean, expected = _two_column_integrals(d, values)
        return values @ (means - 1) - log_mean, means - expected

    start = np.array([concentration(d, mean) for mean in means])
    spread = np.diag(1 - means)
    return maximize(likelihood, start, np.vstack([spread, -spread]))


def _propose_columns(d: int, values: Array, count: int, rng: np.random.Generator) -> Array:
    """Hoff's rejection sampler for exp(Σ valuesⱼ·Xⱼⱼ): each column is von Mises-Fisher given the earlier."""
    columns: list[Array] = []
    log_ratio = np.zeros(count)
    for index, value in enumerate(values[: d - 1]):
        pull = orthogonal_part(np.tile(np.eye(d)[index], (count, 1)), columns)
        kappa, mean = value * np.sqrt(row_dot(pull, pull)), normalize(pull)
        directions = orthogonal_part(rng.standard_normal((count, d)), [*columns, mean] * 2)
        columns.append(draw_around(mean, directions, draw_versines(d - index, kappa, rng)))
        if index:
            log_ratio += log_mean_exp(d - index, kappa) + kappa - log_mean_exp(d - index, value) - value
    if len(values) == d:  # the handedness fixes the last column
        last = normalize(orthogonal_part(rng.standard_normal((count, d)), columns * 2))
        last *= np.sign(np.linalg.det(np.stack([*columns, last], axis=2)))[:, None]
        columns.append(last)
        log_ratio += values[-1] * last[:, -1] - abs(values[-1])
    return np.asarray(np.stack(columns, axis=2)[log_ratio > -rng.standard_exponential(count)])


class MatrixFisher(BuiltIn):
    """exp(tr(FᵀX)), on SO(d) when F is square and otherwise on a Stiefel manifold.

    `fit` is by maximum likelihood on SO(3) and for one or two columns, and otherwise by score matching.
    Draws are exact, unless many columns are concentrated: then they come from checked MCMC.
    """

    parameter_names = ("F",)

    def __init__(self, F: Any, manifold: Any = None) -> None:
        self.F = parameter(F, "F", (None, None))
        self.manifold = self.default_manifold(self.F.shape)
        if manifold is not None and as_manifold(manifold) != self.manifold:
            raise ValueError(f"An F of shape {self.F.shape} belongs on {self.manifold}, not {manifold}.")
        self._left, self._values, self._right = _signed_svd(self.F)
        if self.F.shape == (2, 2):  # only their sum counts
            self._values = np.array([self._values.sum(), 0])

    @cached_property
    def log_normalizer(self) -> float:
        d, k = self.F.shape
        if d == 2 or k == 1:
            return float(log_mean_exp(d, self._values[0])[0] + self._values[0])
        if k == 2:
            return _two_column_integrals(d, self._values)[0] + float(self._values.sum())
        if d == 3:
            return bingham_integrals(self._values @ DIAGONAL_FROM_SQUARES)[0]
        return super().log_normalizer

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(flatten(points) @ self.F.ravel())

    def score_at(self, points: Array) -> Array:
        return np.tile(self.F, (len(points), 1, 1))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        d, k = self.F.shape
        if d == 3:
            frames = _rotations(draw_bingham(self._values @ DIAGONAL_FROM_SQUARES[:k], n, rng))[:, :, :k]
        else:
            try:
                frames = accept_until(n, lambda count: _propose_columns(d, self._values, count, rng))
            except SamplingError:
                return draw_from_density(self.manifold, self.log_density_at, n, rng, hints)
        return np.asarray(flatten(frames) @ np.kron(self._left.T, self._right)).reshape(n, d, k)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if len(shape) != 2:
            raise shape_error(cls, "(n, d, k)", shape)
        return SpecialOrthogonal(shape[0]) if shape[0] == shape[1] else Stiefel(*shape)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        _, d, k = sample.points.shape
        left, means, right = _signed_svd(sample.points.mean(axis=0))
        if d == 2 or k == 1:
            values = np.full(k, concentration(d, means[0]) / k)
        elif k == 2:
            values = _fit_two_columns(d, means)
        elif d == 3:
            squares = (1 + means @ DIAGONAL_FROM_SQUARES) / 4
            if squares.min() < 1e-14:
                raise no_fit(cls, "they are too few, or differ only by turns about one or two axes")
            values = fit_exponents(squares, DIAGONAL_FROM_SQUARES)
        else:
            return cls(ExponentialFamily(sample.manifold, flatten).estimate(sample).theta.reshape(d, k))
        return cls(left[:, :k] * values @ right)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        return {"F": flatten(points)}

    def estimating_function(self, points: Array) -> Array | None:
        d, k = self.F.shape
        if d <= 3 or k <= 2:
            return None
        return self.manifold.coefficients(points, self.score_at(points)).drift

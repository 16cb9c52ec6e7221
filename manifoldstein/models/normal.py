"""The normal law on R^d."""

from typing import Any, Self

import numpy as np

from manifoldstein.arrays import Array, parameter, row_dot
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sample import Sample
from manifoldstein.models.family import BuiltIn, no_fit, shape_error


def _is_positive_definite(cov: Array) -> bool:
    variances = np.diag(cov)
    if (variances <= 0).any():
        return False
    return bool(np.linalg.eigvalsh(cov / np.sqrt(np.outer(variances, variances)))[0] > 1e-12)


class Normal(BuiltIn):
    """The normal law. `cov` is a matrix, or one variance for all coordinates.

    `fit` gives the maximum-likelihood estimate, whose covariance divides by n.
    """

    parameter_names = ("mean", "cov")

    def __init__(self, mean: Any, cov: Any) -> None:
        self.mean = parameter(np.atleast_1d(mean), "mean", (None,))
        dim = len(self.mean)
        self.manifold = Euclidean(dim)
        self.cov = parameter(cov if np.ndim(cov) else cov * np.eye(dim), "cov", (dim, dim))
        if np.abs(self.cov - self.cov.T).max() > 1e-8 * self.cov.max() or not _is_positive_definite(self.cov):
            raise ValueError("cov must be symmetric and positive definite.")
        self._root = np.linalg.cholesky(self.cov)
        self._inverse_root = np.linalg.inv(self._root)
        self.log_normalizer = dim / 2 * np.log(2 * np.pi) + np.log(np.diag(self._root)).sum()

    def _standardize(self, points: Array) -> Array:
        return np.asarray((points - self.mean) @ self._inverse_root.T)

    def log_density_at(self, points: Array) -> Array:
        standard = self._standardize(points)
        return -row_dot(standard, standard) / 2

    def score_at(self, points: Array) -> Array:
        return np.asarray(-self._standardize(points) @ self._inverse_root)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return np.asarray(self.mean + rng.standard_normal((n, len(self.mean))) @ self._root.T)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if len(shape) > 1:
            raise shape_error(cls, "(n, d)", shape)
        return Euclidean(shape[0] if shape else 1)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        points = sample.points
        mean = parameter(np.atleast_1d(fixed.get("mean", points.mean(axis=0))), "mean", points.shape[1:])
        cov = (points - mean).T @ (points - mean) / len(points)
        if "cov" not in fixed and not _is_positive_definite(cov):
            raise no_fit(cls, "too few points, or a column that is constant or follows from the others")
        return cls(mean, fixed.get("cov", cov))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        standard = self._standardize(points)
        rows, columns = np.triu_indices(len(self.mean))
        return {"mean": standard, "cov": standard[:, rows] * standard[:, columns]}

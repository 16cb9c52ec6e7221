"""The normal law on R^d."""

from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, parameter, row_dot
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.built_in import BuiltIn, shape_error, too_wide
from manifoldstein.models.columns import pair_products
from manifoldstein.models.family import Neighbourhood
from manifoldstein.models.likelihood import no_fit
from manifoldstein.models.parameters import covariance_parameter, is_positive_definite, move_covariance
from manifoldstein.models.weighting import mean_of, mean_products

MOST_COLUMNS = 10_000  # a covariance matrix then takes 800 MB


class Normal(BuiltIn):
    """The normal law on R^d, exp(-(x - mean)ᵀcov⁻¹(x - mean)/2).

    `fit` gives the maximum-likelihood estimate, whose covariance divides by n.

    Parameters
    ----------
    mean : array_like, shape (d,)
    cov : array_like, shape (d, d), or float
        The covariance matrix, or one variance for all coordinates.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> ms.Normal.fit([1.0, 2.0, 6.0])
    Normal(mean=[3], cov=[[4.667]])
    """

    moves: ClassVar = {"mean": np.add, "cov": move_covariance}

    def __init__(self, mean: Any, cov: Any) -> None:
        self.mean = parameter(np.atleast_1d(mean), "mean", (None,))
        dim = len(self.mean)
        self.manifold = Euclidean(dim)
        self.cov = covariance_parameter(cov if np.ndim(cov) else cov * np.eye(dim), "cov", dim)
        self._root = np.linalg.cholesky(self.cov)
        self._inverse_root = np.linalg.inv(self._root)
        self.log_normalizer = dim / 2 * np.log(2 * np.pi) + np.log(np.diag(self._root)).sum()

    def neighbourhood(self, fixed: dict[str, Any]) -> Neighbourhood:
        near = super().neighbourhood(fixed)
        units = np.ones(near.size)
        if "mean" not in fixed:  # it moves in standard deviations
            units[: len(self.mean)] = np.sqrt(np.diag(self.cov))
        return Neighbourhood(near.size, lambda step: near.member(units * step))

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
        if sample.manifold.dim > MOST_COLUMNS:
            raise too_wide(cls, sample.manifold.dim, MOST_COLUMNS)
        mean = fixed["mean"] if "mean" in fixed else mean_of(sample, np.asarray)
        mean = parameter(np.atleast_1d(mean), "mean", sample.manifold.shape)
        if "cov" in fixed:
            return cls(mean, fixed["cov"])
        if len(sample) < len(mean):
            raise no_fit(
                cls, f"too few points, {len(sample):,}, for {len(mean):,} columns (a point is a row)"
            )
        cov = mean_products(sample, lambda points: points - mean)
        if not is_positive_definite(cov):
            raise no_fit(cls, "too few points, or a column that is constant or follows from the others")
        return cls(mean, cov)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        standard = self._standardize(points)
        return {"mean": standard, "cov": pair_products(standard.T).T}

"""The law of the direction of a normal vector."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import erfcx, gammaln, log_ndtr

from manifoldstein.arrays import Array, normalize, parameter
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle
from manifoldstein.models.angles import versine_and_sine
from manifoldstein.models.base_family import Neighbourhood
from manifoldstein.models.built_in import BuiltIn, too_wide, vector_length
from manifoldstein.models.columns import in_blocks, pair_products
from manifoldstein.models.likelihood import no_fit
from manifoldstein.models.parameters import covariance_parameter, is_positive_definite, move_covariance
from manifoldstein.models.weighting import typical_points

MOST_FITTED = 20  # coordinates; the search differences each of about d²/2 parameters


def _radial_ratios(t: Array, d: int) -> Array:
    """Iₖ/Iₖ₋₁ for k = 1 to d, as (d, n), where Iₖ = ∫ rᵏ·exp(rt - r²/2) dr over r > 0."""
    ratios, behind = np.empty((d, len(t))), t < -5 / np.sqrt(d)
    ahead = np.where(behind, 0, t)
    ratios[0] = ahead + np.sqrt(2 / np.pi) / erfcx(-np.minimum(ahead, 30) / np.sqrt(2))
    for k in range(1, d):
        ratios[k] = ahead + k / ratios[k - 1]
    if behind.any():  # there the recurrence is stable only downwards, as a continued fraction
        far, depth = t[behind], 10 * d + 10
        ratio = 2 * depth / (np.sqrt(far**2 + 4 * depth) - far)
        for k in range(depth - 1, 0, -1):
            ratio = k / (ratio - far)
            if k <= d:
                ratios[k - 1, behind] = ratio
    return ratios


def _vectors(points: Array) -> Array:
    """Angles or unit vectors, as unit vectors along the first axis."""
    if points.ndim == 2:
        return points.T
    versines, sines = versine_and_sine(points)
    return np.array([1 - versines, sines])


class ProjectedNormal(BuiltIn):
    """The law of the direction of a normal vector, on the circle or a sphere.

    Its density at the unit vector u is ∫ r^(d-1)·N(r·u; mean, cov) dr over r > 0. It can be skewed, or have
    two modes. If `mean` has two entries, a point is an angle.

    `fit` is by maximum likelihood. Stretching the vector changes no direction, so it returns the `cov` whose
    trace is d. ``ProjectedNormal.family(cov=1)`` holds the laws with round contours. Concentrated data
    determine the law well, but not the variance along the mean.

    Parameters
    ----------
    mean : array_like, shape (d,)
    cov : array_like, shape (d, d), or float
        The covariance matrix, or one variance for all coordinates.

    References
    ----------
    Wang and Gelfand (2013). Directional data analysis under the general projected normal distribution.
    Statistical Methodology 10, 113-127.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.ProjectedNormal([2, 1]).sample(5000, rng=0)
    >>> fit = ms.ProjectedNormal.fit(x, cov=1)
    >>> fit.mean.round().tolist()
    [2.0, 1.0]
    """

    log_normalizer = 0.0
    moves: ClassVar = {"mean": np.add, "cov": move_covariance}

    def __init__(self, mean: Any, cov: Any = 1.0) -> None:
        self.mean = parameter(mean, "mean", (None,))
        if (d := len(self.mean)) < 2:
            raise ValueError(f"mean must be a vector with two entries or more, not {mean!r}.")
        self.manifold = Circle() if d == 2 else Sphere(d - 1)
        self.cov = covariance_parameter(cov if np.ndim(cov) else cov * np.eye(d), "cov", d)
        self._root = np.linalg.cholesky(self.cov)
        self._whiten = np.linalg.inv(self._root)
        self._centre = self._whiten @ self.mean
        constant = np.log(2 * np.pi) / 2 - gammaln(d / 2) - (d / 2 - 1) * np.log(2)
        self._constant = constant - np.log(np.diag(self._root)).sum()

    def _whitened(self, points: Array) -> tuple[Array, Array, Array]:
        """The whitened points' directions, (d, n), their lengths, and the whitened mean along each."""
        vectors = self._whiten @ _vectors(points)
        lengths = np.sqrt(np.einsum("dn,dn->n", vectors, vectors))
        vectors /= lengths
        return vectors, lengths, self._centre @ vectors

    def _log_densities(self, points: Array) -> Array:
        d, (directions, lengths, along) = len(self.mean), self._whitened(points)
        across = self._centre[:, None] - along * directions
        radial = log_ndtr(along) + np.log(_radial_ratios(along, d)[:-1]).sum(axis=0)
        return np.asarray(self._constant + radial - d * np.log(lengths) - np.sum(across**2, axis=0) / 2)

    def _scores(self, points: Array) -> Array:
        d, (directions, lengths, along) = len(self.mean), self._whitened(points)
        across = self._centre[:, None] - along * directions
        gradients = self._whiten.T @ (_radial_ratios(along, d)[-1] * across - d * directions) / lengths
        if d > 2:
            return np.asarray(gradients.T)
        cos, sin = _vectors(points)
        return np.asarray(cos * gradients[1] - sin * gradients[0])

    def log_density_at(self, points: Array) -> Array:
        return in_blocks(self._log_densities, points)

    def score_at(self, points: Array) -> Array:
        return in_blocks(self._scores, points)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        vectors = self.mean + rng.standard_normal((n, len(self.mean))) @ self._root.T
        return normalize(vectors) if len(self.mean) > 2 else np.arctan2(vectors[:, 1], vectors[:, 0])

    def neighbourhood(self, fixed: dict[str, Any]) -> Neighbourhood:
        near = super().neighbourhood(fixed)
        units = np.eye(near.size)
        if "mean" not in fixed:  # it moves in standard deviations
            units[: len(self.mean), : len(self.mean)] = self._root
        return Neighbourhood(near.size, lambda step: near.member(units @ step))

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if shape == (2,):
            raise ValueError("On the circle ProjectedNormal takes angles: pass np.arctan2(x[:, 1], x[:, 0]).")
        return Circle() if shape in ((), (1,)) else Sphere(vector_length(cls, shape) - 1)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        if (d := sample.manifold.dim + 1) > MOST_FITTED:
            raise too_wide(cls, d, MOST_FITTED)
        vectors = _vectors(typical_points(sample, 2000))
        resultant, scatter = vectors.mean(axis=1), vectors @ vectors.T / vectors.shape[1]
        if (spread := 1 - resultant @ resultant) < 1e-14:
            raise no_fit(cls, "they coincide")
        if "cov" in fixed:
            size = np.sqrt(np.trace(cls(resultant, fixed["cov"]).cov) / spread)
            return cls.searched(sample, fixed, cls(size * resultant))
        if not is_positive_definite(scatter):
            raise no_fit(cls, "they are too few, or all lie in one plane")
        # One start is round, and suits a cluster. The other has the points' scatter, and suits two modes.
        starts = cls(resultant * np.sqrt(d / spread)), cls(resultant, d * scatter)
        model = cls.searched(sample, fixed, *starts)
        size = 1.0 if model._scale_is_held(fixed) else np.trace(model.cov) / d
        return cls(model.mean / np.sqrt(size), model.cov / size)

    def _scale_is_held(self, fixed: dict[str, Any]) -> bool:
        """Stretching the normal vector changes no direction, unless a held parameter forbids it."""
        return "cov" in fixed or ("mean" in fixed and bool(self.mean.any()))

    def spare_columns(self, fixed: dict[str, Any]) -> int:
        return 0 if self._scale_is_held(fixed) else 1

    def sensitivities(self, points: Array) -> dict[str, Array]:
        """The normal law's own, averaged over the vector's unseen length."""
        d, (directions, _, along) = len(self.mean), self._whitened(points)
        length = _radial_ratios(along, d)[-1]
        offsets = length * directions - self._centre[:, None]
        variance = d - length * (length - along)
        return {"mean": offsets.T, "cov": (pair_products(offsets) + variance * pair_products(directions)).T}

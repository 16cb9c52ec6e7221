"""The matrix Fisher (Langevin) law on rotations and frames."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import betaln

from manifoldstein.arrays import Array, flatten, parameter
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.coefficients import frame_tangent
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.stiefel import SpecialOrthogonal, Stiefel
from manifoldstein.models.bessel import COINCIDENT, concentration, log_mean_exp, mean_cosine
from manifoldstein.models.built_in import FromMeans, shape_error
from manifoldstein.models.frame_draws import DIAGONAL_FROM_SQUARES, draw_frames
from manifoldstein.models.likelihood import maximize, no_fit
from manifoldstein.models.parameters import move_real, move_size
from manifoldstein.models.quadrics import bingham_integrals, fit_exponents
from manifoldstein.models.sampling import SamplingError, draw_from_density
from manifoldstein.models.weighting import mean_products

_GAUSS_LEGENDRE = np.polynomial.legendre.leggauss(48)


def _signed_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """An SVD with a square left factor. For a square matrix the two factors have one handedness."""
    left, values, right = np.linalg.svd(matrix)
    if len(left) == len(right) and np.linalg.det(left @ right) < 0:
        left[:, -1] *= -1
        values[-1] *= -1
    return left, values, right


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


def _has_constant(shape: tuple[int, ...]) -> bool:
    return shape[0] <= 3 or shape[1] <= 2


def _require_constant(kind: type, manifold: Manifold) -> None:
    if not _has_constant(manifold.shape):
        raise ValueError(f"The likelihood of {kind.__name__} is not known on {manifold}.")


def _fit_values(d: int, means: Array, basis: Array) -> Array:
    """The most likely singular values of F among the combinations of the rows of `basis`."""
    if d == 2 or len(means) == 1:
        return np.full(len(means), concentration(d, means.mean()) / len(means))
    if len(means) == 3:
        squares = (1 + means @ basis.T @ np.linalg.pinv(basis).T @ DIAGONAL_FROM_SQUARES) / 4
        if squares.min() < 1e-14:
            raise no_fit(MatrixFisher, "they are too few, or differ only by turns about one or two axes")
        return np.asarray(fit_exponents(squares, basis @ DIAGONAL_FROM_SQUARES) @ basis)

    def likelihood(coefficients: Array) -> tuple[float, Array]:
        log_mean, expected = _two_column_integrals(d, coefficients @ basis)
        return coefficients @ basis @ (means - 1) - log_mean, basis @ (means - expected)

    cosines = basis @ means / basis.sum(axis=1)
    start, spread = np.array([concentration(d, cosine) for cosine in cosines]), np.diag(1 - cosines)
    return np.asarray(maximize(likelihood, start, np.vstack([spread, -spread])) @ basis)


def _matching_equations(sample: Sample) -> tuple[Array, Array]:
    """The mean of the tangent projector P, and that of -H. Score matching solves mean(P)·F = mean(-H)."""
    d, k = sample.manifold.shape
    second = mean_products(sample, flatten).reshape(d, k, d, k)
    normal = np.einsum("albl,ij->aibj", second, np.eye(k)) + second.transpose(0, 3, 2, 1)
    projector = np.eye(d * k) - normal.reshape(d * k, d * k) / 2
    return projector, (d - (k + 1) / 2) * sample.mean(MatrixFisher.totals)


class MatrixFisher(FromMeans):
    """The matrix Fisher (Langevin) law of rotations and frames, exp(tr(FᵀX)).

    `fit` is by maximum likelihood on SO(3) and for one or two columns, and otherwise by score matching. Draws
    are exact, unless many columns are concentrated: then they come from checked MCMC.

    Parameters
    ----------
    F : array_like, shape (d, k)
        The law is on SO(d) if it is square, and otherwise on a Stiefel manifold. Its singular values are the
        concentrations, and the frame nearest to it is the mode.
    manifold : Manifold, optional
        Only checked against the shape of `F`.

    References
    ----------
    Khatri and Mardia (1977). The von Mises-Fisher matrix distribution in orientation statistics. Journal of
    the Royal Statistical Society B 39, 95-106.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> x = ms.MatrixFisher(np.diag([3, 2, 1])).sample(5000, rng=0)
    >>> fit = ms.MatrixFisher.fit(x)
    >>> np.diag(fit.F).round().tolist()
    [3.0, 2.0, 1.0]
    """

    moves: ClassVar = {"F": move_real}

    def __init__(self, F: Any, manifold: Any = None) -> None:
        self.F = parameter(F, "F", (None, None))
        self.manifold = self.default_manifold(self.F.shape)
        if manifold is not None and as_manifold(manifold) != self.manifold:
            raise ValueError(f"An F of shape {self.F.shape} belongs on {self.manifold}, not {manifold}.")
        self._left, self._values, self._right = _signed_svd(self.F)
        if self.F.shape == (2, 2):  # only their sum counts
            self._values = np.array([self._values.sum(), 0])

    @property
    def has_constant(self) -> bool:  # type: ignore[override]
        return _has_constant(self.F.shape)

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
        try:
            return draw_frames(self._left, self._values, self._right, n, rng)
        except SamplingError:
            return draw_from_density(self.manifold, self.log_density_at, n, rng, hints)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if len(shape) != 2:
            raise shape_error(cls, "(n, d, k)", shape)
        return SpecialOrthogonal(shape[0]) if shape[0] == shape[1] else Stiefel(*shape)

    @classmethod
    def statistics(cls, points: Array) -> Array:
        return flatten(points)

    @property
    def natural(self) -> Array:
        return np.append(self.F, -self.log_normalizer)

    @classmethod
    def from_means(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Self:
        d, k = manifold.shape
        _require_constant(cls, manifold)
        left, cosines, right = _signed_svd(means.reshape(d, k))
        return cls(left[:, :k] * _fit_values(d, cosines, np.eye(k)) @ right)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        if _has_constant(sample.manifold.shape):
            return super().estimate(sample, fixed)
        projector, target = _matching_equations(sample)
        if np.linalg.eigvalsh(projector)[0] < 1e-13:
            raise no_fit(cls, "they are too few, or share a column")
        return cls(np.linalg.solve(projector, target).reshape(sample.manifold.shape))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        return {"F": points[:, :, 0] if self.F.shape == (2, 2) else flatten(points)}

    def estimating_functions(self, points: Array) -> dict[str, Array] | None:
        if _has_constant(self.F.shape):
            return None
        return {"F": self.manifold.coefficients(points, self.score_at(points)).drift}


def _nearest_frame(matrix: Array) -> Array:
    left, _, right = _signed_svd(matrix)
    return np.asarray(left[:, : len(right)] @ right)


class IsotropicMatrixFisher(MatrixFisher):
    """The matrix Fisher law with the same spread in every direction, exp(kappa·tr(meanᵀX)).

    `fit` takes the frame nearest the sample's mean, and `kappa` as `MatrixFisher` takes F.

    Parameters
    ----------
    mean : array_like, shape (d, k), or Rotation
        The central rotation or frame.
    kappa : float
        The concentration, at least 0.

    References
    ----------
    Khatri and Mardia (1977). The von Mises-Fisher matrix distribution in orientation statistics. Journal of
    the Royal Statistical Society B 39, 95-106.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> x = ms.IsotropicMatrixFisher(np.eye(3), 5).sample(5000, rng=0)
    >>> fit = ms.IsotropicMatrixFisher.fit(x)
    >>> round(fit.kappa)
    5
    """

    moves: ClassVar = {"mean": lambda value, step: _nearest_frame(value + step), "kappa": move_size}

    def __init__(self, mean: Any, kappa: float) -> None:
        mean = parameter(mean.as_matrix() if hasattr(mean, "as_matrix") else mean, "mean", (None, None))
        try:
            self.mean = self.default_manifold(mean.shape).check(mean[None])[0]
        except ValueError as error:
            raise ValueError(f"mean must be a rotation or a frame. {error}") from None
        self.kappa = float(parameter(kappa, "kappa", (), least=0))
        super().__init__(self.kappa * self.mean)

    @classmethod
    def _centre(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> tuple[Array, float]:
        """The mean, and the mean cosine between its columns and the points'."""
        mean = (
            cls(fixed["mean"], 0).mean if "mean" in fixed else _nearest_frame(means.reshape(manifold.shape))
        )
        cosine = means @ parameter(mean, "mean", manifold.shape).ravel() / manifold.shape[1]
        if cosine > COINCIDENT and "kappa" not in fixed:
            raise no_fit(cls, "they coincide")
        return mean, max(float(cosine), 0)

    @classmethod
    def from_means(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Self:
        (d, k), (mean, cosine) = manifold.shape, cls._centre(means, manifold, fixed)
        _require_constant(cls, manifold)
        if "kappa" in fixed or not cosine:
            return cls(mean, fixed.get("kappa", 0))
        return cls(mean, _fit_values(d, np.full(k, cosine), np.ones((1, k)))[0])

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        if _has_constant(sample.manifold.shape):
            return super().estimate(sample, fixed)
        projector, target = _matching_equations(sample)
        mean = cls._centre(sample.mean(cls.totals), sample.manifold, fixed)[0]
        kappa = target @ mean.ravel() / (mean.ravel() @ projector @ mean.ravel())
        return cls(mean, fixed.get("kappa", max(kappa, 0)))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        if not self.kappa:  # as for VonMises
            return {}
        size = self.mean.size
        tangents = flatten(frame_tangent(self.mean, np.eye(size).reshape(size, *self.mean.shape)))
        axes = np.linalg.eigh(tangents)[1][:, -self.manifold.dim :]
        return {"mean": flatten(points) @ axes, "kappa": flatten(points) @ self.mean.ravel()}

    def estimating_functions(self, points: Array) -> dict[str, Array] | None:
        terms = super().estimating_functions(points)
        return terms and self.sensitivities(points) | {"kappa": terms["F"] @ self.mean.ravel()}

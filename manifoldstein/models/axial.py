"""Laws of axes: Bingham, Watson and the angular central Gaussian."""

from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize, parameter, row_dot
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import MOST_EMBEDDED, Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.projective import Projective
from manifoldstein.models import kummer
from manifoldstein.models.built_in import BuiltIn, FromMeans, too_wide, vector_length
from manifoldstein.models.columns import pair_products
from manifoldstein.models.likelihood import no_fit
from manifoldstein.models.parameters import (
    covariance_parameter,
    move_covariance,
    move_real,
    move_unit,
    symmetric_parameter,
    unit_parameter,
)
from manifoldstein.models.quadrics import bingham_integrals, draw_bingham, fit_exponents
from manifoldstein.models.von_mises import across
from manifoldstein.models.weighting import mean_products

LEAST_SCATTER = 1e-13  # along an axis; less is round-off


def quadratic_terms(points: Array) -> Array:
    """The products of a unit vector's coordinates, but for the last square, which follows from the others."""
    return pair_products(points.T)[:-1].T


class _OnAxes(BuiltIn):
    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        length = vector_length(cls, shape)
        if length**2 > MOST_EMBEDDED:
            raise too_wide(cls, length, int(MOST_EMBEDDED**0.5))
        return Projective(length - 1)


class Bingham(_OnAxes, FromMeans):
    """Bingham's law of axes, exp(xᵀAx).

    `fit` is by maximum likelihood, and returns the A whose largest eigenvalue is 0.

    Parameters
    ----------
    A : array_like, shape (d, d)
        Only its symmetric part counts, and adding a multiple of the identity changes nothing.

    References
    ----------
    Bingham (1974). An antipodally symmetric distribution on the sphere. Annals of Statistics 2, 1201-1225.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> x = ms.Bingham(np.diag([-5, -2, 0])).sample(5000, rng=0)
    >>> fit = ms.Bingham.fit(x)
    >>> np.diag(fit.A)[:2].round().tolist()
    [-5.0, -2.0]
    """

    moves: ClassVar = {"A": move_real}

    def __init__(self, A: Any) -> None:
        self.A = symmetric_parameter(A, "A")
        self.manifold = Projective(len(self.A) - 1)
        self._exponents, self._axes = np.linalg.eigh(self.A)

    @cached_property
    def log_normalizer(self) -> float:
        return bingham_integrals(self._exponents)[0]

    def log_density_at(self, points: Array) -> Array:
        return row_dot(points @ self.A, points)

    def score_at(self, points: Array) -> Array:
        return np.asarray(2 * points @ self.A)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return np.asarray(draw_bingham(self._exponents, n, rng) @ self._axes.T)

    @classmethod
    def statistics(cls, points: Array) -> Array:
        return flatten(points[:, :, None] * points[:, None, :])

    @classmethod
    def totals(cls, rows: Rows) -> Array:
        return np.ravel(rows.weighted(rows.points).T @ rows.points)

    @property
    def natural(self) -> Array:
        return np.append(self.A, -self.log_normalizer)

    @classmethod
    def from_means(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Self:
        squares, axes = np.linalg.eigh(means.reshape(manifold.shape * 2))
        if squares[0] < LEAST_SCATTER:
            raise no_fit(cls, "they are too few, or all lie in one plane")
        exponents = fit_exponents(squares, np.eye(len(squares))[:-1])
        return cls(axes[:, :-1] * exponents @ axes[:, :-1].T)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        return {"A": quadratic_terms(points @ self._axes)}


class Watson(Bingham):
    """Watson's law of axes, exp(kappa·⟨mu, x⟩²).

    `fit` is by maximum likelihood, over both clusters and girdles.

    Parameters
    ----------
    mu : array_like, shape (d,)
        The axis of symmetry, a unit vector.
    kappa : float
        Positive for a cluster about `mu`, and negative for a girdle around it.

    References
    ----------
    Watson (1965). Equatorial distributions on a sphere. Biometrika 52, 193-201.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Watson([0, 0, 1], -10).sample(5000, rng=0)
    >>> fit = ms.Watson.fit(x)
    >>> abs(fit.kappa + 10) < 1
    True
    """

    moves: ClassVar = {"mu": move_unit, "kappa": move_real}

    def __init__(self, mu: Any, kappa: float) -> None:
        self.mu, self.kappa = unit_parameter(mu, "mu"), float(parameter(kappa, "kappa", ()))
        super().__init__(self.kappa * np.outer(self.mu, self.mu))

    @classmethod
    def from_means(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Self:
        scatter, (d,) = means.reshape(manifold.shape * 2), manifold.shape

        def about(mu: Array) -> Any:
            if "kappa" in fixed:
                return cls(mu, fixed["kappa"])
            along = mu @ scatter @ mu
            if min(along, 1 - along) < LEAST_SCATTER:
                raise no_fit(cls, "they are too few, or all lie in one plane")
            squares = np.append(along, np.full(d - 1, (1 - along) / (d - 1)))
            return cls(mu, fit_exponents(squares, np.eye(1, d))[0])

        if "mu" in fixed:
            return cast(Self, about(unit_parameter(fixed["mu"], "mu", d)))
        squares, axes = np.linalg.eigh(scatter)
        # Fewer points than dimensions always lie in a plane, which is no sign of a girdle.
        ends = [-1] if squares[1] < LEAST_SCATTER < squares[-2] and "kappa" not in fixed else [0, -1]
        fits = (about(axes[:, end] * np.sign(axes[-1, end] or 1)) for end in ends)
        return cast(Self, max(fits, key=lambda fit: fit.natural @ np.append(means, 1)))

    @classmethod
    def naturals(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Array:
        (d,) = manifold.shape
        if fixed or d > kummer.MOST_COORDINATES:
            return super().naturals(means, manifold, fixed)
        squares, axes = np.linalg.eigh(np.nan_to_num(means).reshape(-1, d, d))
        squares[squares[:, 0] < LEAST_SCATTER] = np.nan
        kappa = kummer.concentrations(d, squares[:, [0, -1]])  # of a girdle, and of a cluster
        constants = kummer.log_constants(d, kappa)
        rows, best = np.arange(len(means)), np.argmax(kappa * squares[:, [0, -1]] - constants, axis=1)
        mu = axes[rows, :, -best]
        return np.column_stack([kappa[rows, best, None] * cls.statistics(mu), -constants[rows, best]])

    def sensitivities(self, points: Array) -> dict[str, Array]:
        along = points @ self.mu
        return {"mu": self.kappa * along[:, None] * across(self.mu, points), "kappa": along**2}


class AngularCentralGaussian(_OnAxes):
    """The axis of a normal vector with mean zero, (xᵀcov⁻¹x)^(-d/2). Its tails are heavy.

    `fit` is by maximum likelihood, and returns the `cov` whose trace is d.

    Parameters
    ----------
    cov : array_like, shape (d, d)
        Symmetric and positive definite. Its scale changes nothing.

    References
    ----------
    Tyler (1987). Statistical analysis for the angular central Gaussian distribution on the sphere. Biometrika
    74, 579-589.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> x = ms.AngularCentralGaussian(np.diag([1, 1, 28])).sample(5000, rng=0)
    >>> fit = ms.AngularCentralGaussian.fit(x)
    >>> np.diag(fit.cov).round(1).tolist()
    [0.1, 0.1, 2.8]
    """

    moves: ClassVar = {"cov": move_covariance}

    def __init__(self, cov: Any) -> None:
        self.cov = covariance_parameter(cov, "cov")
        self.manifold = Projective(len(self.cov) - 1)
        self._root = np.linalg.cholesky(self.cov)
        self._whiten = np.linalg.inv(self._root).T
        self.log_normalizer = np.log(np.diag(self._root)).sum()

    def log_density_at(self, points: Array) -> Array:
        standard = points @ self._whiten
        return np.asarray(-len(self.cov) / 2 * np.log(row_dot(standard, standard)))

    def score_at(self, points: Array) -> Array:
        standard = points @ self._whiten
        return np.asarray(-len(self.cov) * standard @ self._whiten.T / row_dot(standard, standard)[:, None])

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return normalize(rng.standard_normal((n, len(self.cov))) @ self._root.T)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        """Tyler's iteration: whiten until the directions' scatter is that of the uniform law."""
        (d,), tolerance = sample.manifold.shape, 1e-4 / np.sqrt(len(sample))
        whiten = np.eye(d)
        for _ in range(1000):
            scatter = d * mean_products(sample, lambda x: normalize(x @ whiten))  # noqa: B023
            squares, axes = np.linalg.eigh(scatter)
            if squares[0] < LEAST_SCATTER or np.linalg.cond(whiten) > 1e6:
                break
            whiten = whiten @ axes / np.sqrt(squares)
            if np.abs(squares - 1).max() < tolerance:
                root = np.linalg.inv(whiten)
                return cls(root.T @ root * d / np.sum(root**2))
        raise no_fit(cls, "they are too few, or too many of them lie on one axis or in one plane")

    def sensitivities(self, points: Array) -> dict[str, Array]:
        return {"cov": quadratic_terms(normalize(points @ self._whiten))}

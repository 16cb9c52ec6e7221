"""Regressions whose natural parameters are linear in the covariates."""

from contextlib import suppress
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, row_dot, whitener
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.axial import Bingham
from manifoldstein.models.base_family import MAXIMUM_LIKELIHOOD
from manifoldstein.models.conditional.batches import Batch, NormalBatch
from manifoldstein.models.conditional.laws import RowFamily, RowLaws
from manifoldstein.models.conditional.natural import Angles, Axes, Directions, Natural, Rotations
from manifoldstein.models.conditional.per_row import Batched
from manifoldstein.models.likelihood import NoFit
from manifoldstein.models.matrix_fisher import MatrixFisher
from manifoldstein.models.normal import Normal
from manifoldstein.models.parameters import is_positive_definite
from manifoldstein.models.von_mises import VonMises, VonMisesFisher

MOST_STEPS = 100
MOST_PARAMETERS = 1000
MOST_AXIS_COORDINATES = 20
START_ROWS = 3000


def _design(rows: Rows) -> Array:
    return np.column_stack([np.ones(len(rows)), np.asarray(rows.given)])


def _products(left: Array, right: Array) -> Array:
    return flatten(left[:, :, None] * right[:, None])


class _Linear(Batched):
    """A fitted regression. Row 0 of `coefficients` is the intercept, and row j belongs to covariate j - 1."""

    def __init__(self, kind: Any, manifold: Manifold, coefficients: Array, basis: Array) -> None:
        self.kind, self.manifold, self.coefficients, self._basis = kind, manifold, coefficients, basis

    def __repr__(self) -> str:
        return f"Regression({self.kind.__name__}, {len(self.coefficients) - 1} covariates)"

    def require_rows(self, n: int, given: Array | None) -> None:
        super().require_rows(n, given)
        if given is not None and given.shape[1] != len(self.coefficients) - 1:
            raise ValueError(f"given has {given.shape[1]} columns, but the model is a {self}.")


class NaturalRegression(_Linear):
    parameter_names = ("coefficients",)

    def __init__(self, kind: Any, manifold: Manifold, coefficients: Array, basis: Array) -> None:
        super().__init__(kind, manifold, coefficients, basis)
        self._natural = _natural(kind, manifold)

    def batch(self, rows: Rows) -> Batch:
        return self._natural.batch(_design(rows) @ self.coefficients)

    def sensitivity_of(self, rows: Rows) -> Array:
        return _products(_design(rows) @ self._basis, self._natural.statistics(rows.points))


class NormalRegression(_Linear):
    parameter_names = ("coefficients", "cov")

    def __init__(self, manifold: Manifold, coefficients: Array, basis: Array, cov: Array) -> None:
        super().__init__(Normal, manifold, coefficients, basis)
        self.cov, self._root = cov, np.linalg.cholesky(cov)

    def batch(self, rows: Rows) -> Batch:
        shape = (len(rows), *self.cov.shape)
        roots = (np.broadcast_to(root, shape) for root in (self._root, np.linalg.inv(self._root)))
        return NormalBatch(_design(rows) @ self.coefficients, *roots)

    def sensitivity_of(self, rows: Rows) -> Array:
        standard = (rows.points - _design(rows) @ self.coefficients) @ np.linalg.inv(self._root).T
        first, second = np.triu_indices(len(self.cov))
        squares = standard[:, first] * standard[:, second]
        return np.hstack([_products(_design(rows) @ self._basis, standard), squares])


def _natural(kind: Any, manifold: Manifold) -> Natural:
    if kind is VonMises:
        return Angles()
    if kind is VonMisesFisher:
        return Directions()
    if kind is Bingham and manifold.shape[0] <= MOST_AXIS_COORDINATES:
        return Axes(manifold.shape[0])
    if kind is MatrixFisher and manifold.shape == (3, 3):
        return Rotations()
    raise ValueError(
        f"The likelihood of a regression of {kind.__name__} is not known on {manifold}. "
        "Write it as a ConditionalFamily, which needs no normalising constant."
    )


def _no_maximum() -> NoFit:
    return NoFit(
        "The regression's likelihood has no maximum: the covariates explain some rows exactly, "
        "as when a category has a single row."
    )


def _climb(natural: Natural, sample: Sample, basis: Array, start: Array) -> Array:
    """Newton's method for the coefficients of the columns of design @ basis. The likelihood is concave."""
    p, q = start.shape

    def derivatives(coefficients: Array) -> tuple[float, Array, Array]:
        def totals(rows: Rows) -> Array:
            design, statistics = _design(rows) @ basis, natural.statistics(rows.points)
            own = design @ coefficients
            log_integral, mean, covariance = natural.moments(own)
            value = rows.total(row_dot(own, statistics) - log_integral)
            weighted = rows.weighted(design)
            gradient = weighted.T @ (statistics - mean)
            curvature = _products(weighted, design).T @ flatten(covariance)
            return np.hstack([value, gradient.ravel(), curvature.reshape(p, p, q, q).swapaxes(1, 2).ravel()])

        with np.errstate(all="ignore"):
            means = sample.mean(totals)
        return means[0], means[1 : 1 + p * q], means[1 + p * q :].reshape(p * q, p * q)

    coefficients, (value, gradient, curvature) = start, derivatives(start)
    for _ in range(MOST_STEPS):
        step, _, rank, _ = np.linalg.lstsq(curvature, gradient, rcond=1e-14)
        if rank < p * q:  # some rows' laws have shrunk to points
            break
        step = step.reshape(p, q)
        if (gain := step.ravel() @ gradient) * len(sample) < 1e-2 and gain < 1e-4:
            return np.asarray(coefficients + step)
        for fraction in 0.5 ** np.arange(20):
            if (found := derivatives(coefficients + fraction * step))[0] > value:
                break
        else:
            break
        coefficients, (value, gradient, curvature) = coefficients + fraction * step, found
        if np.abs(coefficients).max() > 1e12:
            break
    raise _no_maximum()


class Regression(RowFamily):
    """The laws exp(η·T(x)) of a built-in class, with η = b₀ + Σⱼ givenⱼ·bⱼ.

    `fit(x, given)` is by maximum likelihood, and returns a model whose `coefficients` hold b₀, b₁, … as
    rows. Encode a periodic covariate as its cosine and sine, and a category as columns of 0 and 1.

    Parameters
    ----------
    kind : class
        `VonMises` or `VonMisesFisher`, where η is kappa times the mean direction; `Bingham`;
        `MatrixFisher` on SO(3), where η is F; or `Normal`, with a linear mean and one covariance.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> t = np.linspace(-1, 1, 20_000)
    >>> x = ms.VonMises.per_row(mu=np.arctan2(2 * t, 3), kappa=np.hypot(2 * t, 3)).sample(rng=0)
    >>> np.abs(ms.Regression(ms.VonMises).fit(x, t).coefficients).round().tolist()
    [[3.0, 0.0], [0.0, 2.0]]
    """

    def __init__(self, kind: Any) -> None:
        if kind not in (VonMises, VonMisesFisher, Bingham, MatrixFisher, Normal):
            raise ValueError(
                "Regression takes one of the classes VonMises, VonMisesFisher, Bingham, MatrixFisher and "
                f"Normal, not {getattr(kind, '__name__', kind)}. Write any other as a ConditionalFamily."
            )
        self.kind = kind

    def __repr__(self) -> str:
        return f"Regression({self.kind.__name__})"

    def manifold_for(self, x: Any) -> Manifold:
        manifold: Manifold = self.kind.family().manifold_for(x)
        return manifold

    def estimator(self, model: Any) -> str:
        return MAXIMUM_LIKELIHOOD

    def _basis(self, sample: Sample) -> Array:
        """A matrix that takes the design to uncorrelated columns of size 1, without the redundant ones."""
        self.given_of(sample)
        given = np.asarray(sample.given)
        whiten = whitener(given)
        return np.block(
            [[np.ones((1, 1)), -given.mean(axis=0) @ whiten], [np.zeros((len(whiten), 1)), whiten]]
        )

    def _require_rows(self, count: int, sample: Sample) -> None:
        if count > MOST_PARAMETERS:
            raise ValueError(f"A regression has at most {MOST_PARAMETERS} parameters, not {count}.")
        if count >= len(sample) * sample.manifold.dim:
            raise NoFit(f"Too few points: {len(sample)}, for a regression with {count} parameters.")

    def _least_squares(self, sample: Sample, basis: Array) -> NormalRegression:
        def products(rows: Rows) -> Array:
            design = _design(rows) @ basis
            return np.asarray(rows.weighted(design).T @ np.hstack([design, rows.points]))

        self._require_rows(basis.shape[1] * sample.manifold.dim, sample)
        gram, targets = np.hsplit(sample.mean(products), [basis.shape[1]])
        coefficients = basis @ np.linalg.lstsq(gram, targets)[0]

        def scatter(rows: Rows) -> Array:
            residuals = rows.points - _design(rows) @ coefficients
            return np.asarray(rows.weighted(residuals).T @ residuals)

        cov = sample.mean(scatter)
        if not is_positive_definite(cov) or (np.diag(cov) < 1e-24 * np.mean(sample.pilot**2, axis=0)).any():
            raise _no_maximum()
        return NormalRegression(sample.manifold, coefficients, basis, cov)

    def estimate(self, sample: Sample) -> RowLaws:
        basis = self._basis(sample)
        if self.kind is Normal:
            return self._least_squares(sample, basis)
        natural = _natural(self.kind, sample.manifold)
        coefficients = np.zeros((basis.shape[1], natural.statistics(sample.pilot[:1]).shape[1]))
        self._require_rows(coefficients.size, sample)
        if len(sample) > 2 * START_ROWS:
            with suppress(NoFit):  # a rare category may have a single row among these
                coefficients = _climb(natural, sample.thinned(START_ROWS), basis, coefficients)
        coefficients = _climb(natural, sample, basis, coefficients)
        return NaturalRegression(self.kind, sample.manifold, basis @ coefficients, basis)

"""Allows for parameters that were fitted, to these data or to others."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array, spread_rows, whitener
from manifoldstein.geometry.sample import Sample
from manifoldstein.models.model import Model

NUMBERS_PER_PARAMETER = 3


@dataclass(frozen=True)
class FitEffect:
    """How a fit moves the mean of any feature φ.

    With T = ∂log p/∂θ and g the estimating function, the fit adds -Cov(φ, T)·Cov(g, T)⁻¹ times the
    mean of g over the rows that were fitted. So only covariances with T are needed, and no
    derivative of φ.
    """

    covariates: Array  # T, whitened, then g unless it is T; centred over all rows
    count: int  # of parameters
    other_data_ratio: float  # n over the size of another sample that was fitted; 0 for this sample

    @classmethod
    def of(cls, model: Model, sample: Sample, points: Array, needs_estimator: bool) -> "FitEffect":
        """`points` are the sample's and then the model's draws."""
        fitted, empty = model.fitted, cls(np.empty((len(points), 0)), 0, 0.0)
        if fitted is None or not (columns := fitted.family.sensitivity(model, points)).size:
            return empty
        ratio = (
            0.0
            if sample.matches(fitted.n, fitted.fingerprint)
            else fitted.error_gain * len(sample) / fitted.n
        )
        rows = spread_rows(len(points), max(20_000, 10 * columns.shape[1]))
        columns = columns @ whitener(columns[rows], fitted.family.rank_tolerance)
        count = columns.shape[1]
        least = max(count + 1, int(np.ceil(NUMBERS_PER_PARAMETER * count / sample.manifold.dim)))
        if fitted.family.estimating_function(model, points[:2]) is not None:
            least = max(least, 6 * count)  # score matching strays further than the likelihood does
        if fitted.n < least:
            raise ValueError(
                f"Too few points: {fitted.n} were fitted, and a test that allows for {count} "
                f"fitted parameters on {sample.manifold} needs at least {least}."
            )
        ratio *= 1 + 2 * np.sqrt(count / fitted.n)  # for what a small fit's error does beyond first order
        if needs_estimator or ratio:
            terms = fitted.family.estimating_function(model, points)
            if terms is not None:
                columns = np.hstack([columns, terms @ whitener(terms[rows], fitted.family.rank_tolerance)])
        return cls(columns - columns.mean(axis=0), count, ratio)

    def loadings(self, covariance: Array, products: Array, centred: bool) -> Array:
        """The A, (covariates, features), for which φ - covariates @ A is uncorrelated with T.

        `covariance` is that of the covariates, and `products` their covariance with φ. Features
        that are centred on the model's draws need not follow the estimator, and regress on T.
        """
        own = len(covariance) == self.count or (centred and not self.other_data_ratio)
        used = slice(0, self.count) if own else slice(self.count, None)
        loadings = np.zeros(products.shape)
        loadings[used] = np.linalg.pinv(covariance[: self.count, used], 1e-6) @ products[: self.count]
        return loadings

"""Allows for parameters that were fitted, to these data or to others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, spread_rows, whitener
from manifoldstein.data.sample import Sample
from manifoldstein.models.model import Model
from manifoldstein.stein.partition import no_covariates

NUMBERS_PER_PARAMETER = 3
MOST_PARAMETERS = 3000


def parameter_count(model: Model, points: Array) -> int:
    """How many parameters were fitted, spare ones included."""
    count = int(model.fitted.family.sensitivity(model, points[:2]).shape[1]) if model.fitted else 0
    if count > MOST_PARAMETERS:
        raise ValueError(
            f"A test can allow for {MOST_PARAMETERS:,} fitted parameters, not {count:,}. Hold some fixed, or "
            "project the data onto fewer dimensions."
        )
    return count


def _standardized(function: Callable[[Array], Any], few: Array, tolerance: float) -> tuple[Function, int]:
    """The function, centred and whitened on a few points, and how many columns it then has."""
    values = function(few)
    centre, units = values.mean(axis=0), whitener(values, tolerance)
    return lambda points: (function(points) - centre) @ units, units.shape[1]


@dataclass(frozen=True)
class FitEffect:
    """How a fit moves the mean of any feature φ.

    With T = ∂log p/∂θ and g the estimating function, the fit adds -Cov(φ, T)·Cov(g, T)⁻¹ times the
    mean of g over the rows that were fitted. So only covariances with T are needed, and no
    derivative of φ.
    """

    count: int  # of parameters
    other_data_ratio: float  # n over the size of another sample that was fitted; 0 for this sample

    @classmethod
    def of(
        cls, model: Model, sample: Sample, pilot: Array, needs_estimator: bool
    ) -> tuple["FitEffect", Function]:
        """The effect, and the covariates as a function of points: T, whitened, and then g unless it is T.

        `pilot` holds rows of the sample and of the model's draws.
        """
        fitted = model.fitted
        if fitted is None or not (width := parameter_count(model, pilot)):
            return cls(0, 0.0), no_covariates
        family, few = fitted.family, pilot[spread_rows(len(pilot), max(20_000, 10 * width))]
        ratio = (
            0.0
            if sample.matches(fitted.n, fitted.fingerprint)
            else fitted.error_gain * len(sample) / fitted.n
        )
        sensitivity, count = _standardized(partial(family.sensitivity, model), few, family.rank_tolerance)
        least = max(count + 1, int(np.ceil(NUMBERS_PER_PARAMETER * count / sample.manifold.dim)))
        if own_equations := family.estimating_function(model, pilot[:2]) is not None:
            least = max(least, 6 * count)  # score matching strays further than the likelihood does
        if fitted.n < least:
            raise ValueError(
                f"Too few points: {fitted.n} were fitted, and a test that allows for {count} "
                f"fitted parameters on {sample.manifold} needs at least {least}."
            )
        ratio *= 1 + 2 * np.sqrt(count / fitted.n)  # for what a small fit's error does beyond first order
        if not (own_equations and (needs_estimator or ratio)):
            return cls(count, ratio), sensitivity
        terms = _standardized(partial(family.estimating_function, model), few, family.rank_tolerance)[0]
        return cls(count, ratio), lambda points: np.hstack([sensitivity(points), terms(points)])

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

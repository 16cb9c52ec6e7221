"""Allows for parameters that were fitted, to these data or to others.

With T = ∂log p/∂θ and g the estimating function, a fit adds -Cov(φ, T)·Cov(g, T)⁻¹ times the mean of g
over the fitted rows to the mean of any feature φ. So only covariances with T are needed.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data.recording import Recording
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.moments import Moments
from manifoldstein.features.fit_statistics import FitStatistics
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.family import ModelFamily
from manifoldstein.models.likelihood import log_likelihoods
from manifoldstein.models.model import Model

MOST_PARAMETERS = 3000


@dataclass(frozen=True)
class Fit:
    """Where a model's parameters came from."""

    family: ModelFamily
    rows: int  # that were fitted
    other_data: bool
    error_gain: float = 1.0  # a factor on the fit's variance, for features that were chosen after it

    @classmethod
    def of(cls, model: Model, sample: Sample) -> "Fit | None":
        if (fitted := model.fitted) is None:
            return None
        return cls(fitted.family, fitted.n, not sample.matches(fitted.n, fitted.fingerprint))

    @classmethod
    def made_elsewhere(cls, model: Model, sample: Sample) -> "Fit | None":
        """Given parameters were fitted to the sample if they suit it better than true ones would."""
        if not isinstance(model, BuiltIn) or sample.weights is not None:
            return None
        with suppress(ValueError):  # the family may have no fit
            family = model.family(manifold=model.manifold)
            width = family.sensitivity(model, sample.pilot[:2]).shape[1]
            if not 0 < width <= min(50, len(sample) / 4):
                return None
            statistics = FitStatistics.of(family, model, Rows.of(sample.spread(500)), with_equations=False)
            best, given = len(sample) * log_likelihoods([family.estimate(sample), model], sample)
            if 2 * abs(best - given) < chdtri(statistics.count, 1 - constants.FITTED_ELSEWHERE):
                return cls(family, len(sample), other_data=False)
        return None

    def width(self, model: Model, points: Array) -> int:
        """The number of parameters, spare ones included."""
        return int(self.family.sensitivity(model, points[:2]).shape[1])

    def statistics(self, model: Model, pilot: Rows, has_draws: bool) -> FitStatistics | None:
        """None if no parameter is free. Features centred on draws need not follow the estimator."""
        width = self.width(model, pilot.points)
        if width > MOST_PARAMETERS:
            raise ValueError(
                f"A test can allow for {MOST_PARAMETERS:,} fitted parameters, not {width:,}. Hold some "
                "fixed, or project the data onto fewer dimensions."
            )
        if not width:
            return None
        few = pilot.take(slice(max(2000, 10 * width)))
        found = FitStatistics.of(self.family, model, few, with_equations=self.other_data or not has_draws)
        count, dim = found.count, model.manifold.dim
        least = int(np.ceil(constants.NUMBERS_PER_PARAMETER * count / dim))
        if count > dim + 1:  # more than a mean and one spread
            least = max(least, count + 1)
        if self.family.estimating_function(model, pilot.points[:2]) is not None:
            least = max(least, 6 * count)  # score matching strays further than the likelihood does
        if self.rows < least:
            raise ValueError(
                f"Too few points: {self.rows} were fitted, and a test that allows for {count} "
                f"fitted parameters on {model.manifold} needs at least {least}."
            )
        return found if count else None


def corrected(moments: Moments, statistics: Moments, count: int, own: slice, extra: float) -> Moments:
    """The features without what a fit to the blocks `own` took up, or with the error of a fit to other rows.

    `count` of the statistics are T. `extra` is the other fit's variance over that of a fit to these rows.
    """
    spread, products = statistics.covariance, moments.products
    assert spread is not None and products is not None
    used = slice(count) if len(spread) == count else slice(count, None)
    loadings = np.zeros(products.shape)
    loadings[used] = np.linalg.pinv(spread[:count, used], 1e-6) @ products[:count]
    covariance = moments.covariance
    if extra:
        variances, axes = np.linalg.eigh(extra * spread)
        root = np.sqrt(np.abs(variances))[:, None] * axes.T @ loadings
        covariance = None if covariance is None else covariance + root.T @ root
        return replace(moments, covariance=covariance, noise=np.sqrt(moments.masses[own].sum()) * root)
    if covariance is not None:
        covariance = covariance + loadings.T @ (spread @ loadings - products) - products.T @ loadings
    centred = statistics.sums - np.outer(statistics.masses, statistics.mean(own))
    return replace(moments, sums=moments.sums - centred @ loadings, covariance=covariance)


def before_rounding(
    fit: Fit, model: Model, sample: Sample, recording: Recording, rng: np.random.Generator
) -> Model:
    """The member whose draws, once rounded, have the data's statistics. A fit to wide cells is biased."""
    statistics = FitStatistics.of(fit.family, model, Rows.of(model.draw(2000, rng, sample.pilot)), False)
    target = sample.mean(lambda rows: rows.total(statistics(rows)))
    for _ in range(8):
        points = model.draw(constants.USERS_DRAWS, rng, sample.pilot)
        true, seen = (statistics(Rows.of(each)) for each in (points, recording.apply(points, rng)))
        true -= true.mean(axis=0)
        # Newton's step, as a tilt of the draws that the family is then fitted to.
        tilt = true @ np.linalg.lstsq(seen.T @ true / len(true), target - seen.mean(axis=0), rcond=0.02)[0]
        weights = np.exp((tilt / max(1, 2 * tilt.std())).clip(-3, 3))
        model = fit.family.estimate(Sample(model.manifold, points, weights=weights / weights.mean()))
        if tilt.std() < 0.05:
            break
    return model

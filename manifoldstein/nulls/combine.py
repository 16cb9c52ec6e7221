"""From resampled totals to statistics, their joint p-value, and the size of an effect."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from manifoldstein import constants
from manifoldstein.arrays import Array, row_dot
from manifoldstein.data.order import Band, flat_band
from manifoldstein.nulls.null import Resampled
from manifoldstein.nulls.sign_flips import slowest
from manifoldstein.nulls.tails import chi_square_sum_tail


def _shares_above(values: Array) -> Array:
    """For the data and each resample, the share of them all that are at least as large."""
    order = np.argsort(values)
    ordered, shares = values[order], np.empty(len(values))
    shares[order] = 1 - np.searchsorted(ordered, ordered - 1e-5 * np.abs(ordered)) / len(values)
    # The largest is extended along an exponential tail, so that it can outrank another statistic's.
    scale = ordered[-21:-1].mean() - ordered[-22]
    if scale > 1e-4 * abs(ordered[-1] - ordered[0]) / len(values):
        shares[order[-1]] *= np.exp(-min((ordered[-1] - ordered[-2]) / scale, 600))
    return shares


def _own_band(sums: Array) -> Band:
    """That of the features' main axes, and of the direction of their total."""
    centred = sums - sums.mean(axis=0)
    axes = np.vstack([np.linalg.svd(centred, full_matrices=False)[2][:2], sums.sum(axis=0)])
    return flat_band(centred @ axes.T)


@dataclass(frozen=True)
class Statistic:
    """|total of the features|²/n, for the data and for each resample."""

    resampled: Resampled
    whitened: bool = False
    excess_only: bool = False  # for one feature: whether only a positive total counts against the null

    @cached_property
    def values(self) -> Array:
        totals = self.resampled.totals
        totals = np.maximum(totals, 0) if self.excess_only else totals
        return row_dot(totals, totals) / self.resampled.n

    @cached_property
    def surprise(self) -> Array:
        """A p-value for the data and for each resample. One feature has equal tails, as it may be skewed."""
        totals = self.resampled.totals
        if totals.shape[1] > 1 or self.excess_only:
            return _shares_above(self.values)
        above, below = _shares_above(totals[:, 0]), _shares_above(-totals[:, 0])
        return np.asarray(np.minimum(2 * np.minimum(above, below), 1))

    def tail(self) -> float:
        """The p-value in the limit of many blocks, by the spread of the data's terms or of the resamples."""
        own, value = self.resampled, self.values[0] * self.resampled.n
        terms, spread = own.terms * own.growth, own.totals[1:].T @ own.totals[1:] / len(own.totals)
        if own.series:  # these features may forget their past sooner than the slowest that the rows have
            terms = np.vstack([slowest(part, _own_band(part)) for part in own.series])
            spread = terms[:1].T @ terms[:1] if own.covariance is None else own.n * own.covariance
        rows, count = np.vstack([terms, own.noise]), len(terms)
        if count < constants.LEAST_BLOCKS_FOR_TAIL:
            return 1.0
        # Data that leave a region empty vary too little there, and data with an outlier too much.
        resamples = chi_square_sum_tail(np.linalg.eigvalsh(spread), value)
        if 20 * rows.shape[1] <= count:
            gram = rows.T @ rows
        else:
            # Signs leave each block's own square as it is. With many features that narrows the null much.
            gram = rows @ rows.T
            value -= np.trace(gram[:count, :count])
            gram[np.arange(count), np.arange(count)] = 0
        return max(resamples, chi_square_sum_tail(np.linalg.eigvalsh(gram), value))

    @cached_property
    def _errors(self) -> tuple[Array, Array, Array, float]:
        """The mean feature, a root of its covariance, that root's Gram matrix, and one row's top variance."""
        own = self.resampled
        total = own.terms.sum(axis=0)
        spread = (own.terms - np.outer(own.shares, total)) / np.sqrt(1 - own.shares @ own.shares)
        spread = np.vstack([spread, own.noise]) / own.n
        gram = spread.T @ spread if len(total) < len(spread) else spread @ spread.T
        unit = 1.0
        if not self.whitened:  # the terms give the variance of one row only if the rows are independent
            unit = np.linalg.eigvalsh(own.n * gram if own.covariance is None else own.covariance)[-1] or 1.0
        return total / own.n, spread, gram, unit

    def effect(self) -> tuple[float, float, float]:
        """The mean of the most telling test function, in standard deviations, with a 95% interval."""
        mean, spread, gram, unit = self._errors
        estimate = max(mean @ mean - np.trace(gram), 0)
        # The squared effects e within 1.96 standard errors, √(slope·e + base), of the estimate.
        slope = 1.96**2 * 4 * np.sum((spread @ mean) ** 2) / max(mean @ mean, 1e-300)
        reach = np.sqrt(slope * estimate + slope**2 / 4 + 1.96**2 * 2 * np.sum(gram**2))
        middle = estimate + slope / 2
        size, low, high = np.sqrt(np.maximum([estimate, middle - reach, middle + reach], 0) / unit)
        return float(size), float(low), float(high)

    def detectable(self, alpha: float) -> float:
        """The effect that this statistic, at level alpha, would find four times in five."""
        own, null = self.resampled, self.values[1:]
        totals = own.totals[1:300]
        top = np.linalg.eigvalsh(totals.T @ totals if totals.shape[1] < 300 else totals @ totals.T)[-1]
        top /= len(totals) * own.n
        needed = np.sqrt(max(np.quantile(null, 1 - alpha) - null.mean() + top, top)) + 0.84 * np.sqrt(top)
        return float(needed / np.sqrt(own.n * self._errors[3]))


@dataclass(frozen=True)
class Verdict:
    pvalue: float
    pvalues: Array  # of each statistic alone
    from_tail: bool


def joint_verdict(statistics: list[Statistic], weights: list[float]) -> Verdict:
    """Rank the data among the resamples by the weighted harmonic mean of the statistics' p-values.

    If the data beat nearly every resample, a limiting tail with Bonferroni's correction may give less.
    """
    surprise = np.column_stack([each.surprise for each in statistics])
    evidence, floor = (weights / surprise).sum(axis=1), 1 / len(surprise)
    pvalue, pvalues = float(np.mean(evidence >= evidence[0] * (1 - 1e-9))), np.maximum(surprise[0], floor)
    if pvalue <= 10 * floor:
        for index in np.flatnonzero(pvalues <= max(2.01 * floor, pvalue)):
            pvalues[index] = min(pvalues[index], statistics[index].tail())
        if (bound := float(np.min(pvalues * sum(weights) / weights))) < floor:
            return Verdict(bound, pvalues, from_tail=True)
    return Verdict(pvalue, pvalues, from_tail=False)


def simulation_error(pvalue: float, resamples: int, rows: int, draws: int) -> float:
    """The standard deviation of a p-value over seeds: from the resamples, and from the model's draws."""
    height = np.exp(-(ndtri(min(pvalue, 0.999)) ** 2) / 2) / np.sqrt(2 * np.pi)
    # Draws give the mean. They also shape the features, which adds about four times the resamples' part.
    of_draws = 2 * height**2 * rows / (rows + draws) + 4 * pvalue * (1 - pvalue) / resamples if draws else 0
    return float(min(np.sqrt(pvalue * (1 - pvalue) / resamples + of_draws), pvalue, 0.29))


def z_scores(resampled: Resampled, variances: Array, floor: Array | float) -> Array:
    """Each feature's total in null standard deviations, for the data (row 0) and each resample.

    `variances` are those of one row. `floor` is the least variance of a total, which keeps a few
    points in a sparse region from counting for much.
    """
    spread = np.mean(resampled.totals[1:] ** 2, axis=0)
    if resampled.has_floor:
        # Flipped signs see no spread where the data happen to be absent, so the features pool theirs.
        spread = np.maximum(spread, variances * spread.sum() / (variances.sum() or 1))
    return np.asarray(resampled.totals / np.sqrt(np.maximum(spread, floor)))

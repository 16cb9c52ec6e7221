"""Quadratic forms in the features' totals, and their joint p-value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from manifoldstein.arrays import Array, row_dot
from manifoldstein.calibration.design import Design, Terms
from manifoldstein.calibration.tails import chi_square_sum_tail

RIDGE = 1e-2  # added to the features' covariance before whitening, as a share of its trace
LEAST_BLOCKS_FOR_TAIL = 30


@dataclass(frozen=True)
class Form:
    """|total of the features|²/n in one metric, for the data and for each resample."""

    design: Design
    whitened: bool
    totals: Array  # the data's, then each resample's
    contrasts: Array  # the block terms
    noise: Array

    @cached_property
    def inflation(self) -> float:
        return _inflation(self.design, self.contrasts)

    @cached_property
    def observed(self) -> float:
        return float(self.totals[0] @ self.totals[0] / self.design.n)

    @cached_property
    def null(self) -> Array:
        return self.inflation * row_dot(self.totals[1:], self.totals[1:]) / self.design.n

    def strengths(self, count: int) -> Array:
        """For each of `count` equal runs of features, the data's square over the resamples' mean square."""
        squares = np.sum(self.totals.reshape(len(self.totals), count, -1) ** 2, axis=2)
        return np.asarray(squares[0] / (squares[1:].mean(axis=0) + 1e-300))

    def tail(self) -> float:
        """The p-value in the limit of many blocks, where Gaussian multipliers stand for signs."""
        rows = np.vstack([self.contrasts * self.design.regrowth[:, None], self.noise])
        value, count = np.sum(self.contrasts.sum(axis=0) ** 2) / self.inflation, len(self.contrasts)
        if 20 * rows.shape[1] <= count:
            gram = rows.T @ rows
        else:
            # Signs leave each block's own square as it is. With many features that narrows the null much.
            gram = rows @ rows.T
            value -= np.trace(gram[:count, :count])
            gram[np.arange(count), np.arange(count)] = 0
        tail = chi_square_sum_tail(np.linalg.eigvalsh(gram), value)
        if not self.design.swaps:
            return tail
        # Data that leave a region empty vary too little there, so the resamples' spread counts too.
        variances = np.linalg.svd(self.totals[1:], compute_uv=False) ** 2 / len(self.null)
        return max(tail, chi_square_sum_tail(variances, self.observed * self.design.n))


def _inflation(design: Design, contrasts: Array) -> float:
    if not design.serial:
        return 1.0
    centred = contrasts - contrasts.mean(axis=0)
    correlation = np.sum(centred[1:] * centred[:-1]) / np.sum(centred**2) + 1 / len(centred)
    return 1 + 2 * max(float(correlation), 0)


def _whitening(covariance: Array, leading: int | None, ridge: float | None) -> Array:
    """A map that gives unit variance to the `leading` directions, or to all that are well above the ridge."""
    ridge = ridge or np.trace(covariance) * (1e-3 * RIDGE if leading else RIDGE)
    if leading and leading < len(covariance):
        variances, axes = np.linalg.eigh(covariance)
        return np.asarray(axes[:, -leading:] / np.sqrt(variances[-leading:] + ridge))
    return np.asarray(dtrtri(np.linalg.cholesky(covariance + ridge * np.eye(len(covariance))), lower=1)[0].T)


def quadratic_forms(
    design: Design,
    terms: Terms,
    leading: int | None = None,
    ridge: float | None = None,
    excess_only: bool = False,
) -> list[Form]:
    """The plain form and, where the features' covariance is known, the whitened one."""
    totals = design.resampled_totals(terms)
    parts = np.maximum(totals, 0) if excess_only else totals, terms.contrasts, terms.noise
    if terms.covariance is None:
        return [Form(design, False, *parts)]
    whiten = _whitening(terms.covariance, leading, ridge)
    return [Form(design, False, *parts), Form(design, True, *(part @ whiten for part in parts))]


def z_scores(design: Design, terms: Terms, variances: Array, floor: Array | float) -> Array:
    """Each feature's total in null standard deviations, for the data (row 0) and each resample.

    `variances` are those of one row. `floor` is the least variance of a total, which keeps a few
    points in a sparse region from counting for much.
    """
    totals = design.resampled_totals(terms)
    totals[1:] *= np.sqrt(_inflation(design, terms.contrasts))
    spread = np.mean(totals[1:] ** 2, axis=0)
    if not design.swaps:
        # Sign flips see no spread where the data happen to be absent, so the features pool theirs.
        spread = np.maximum(spread, variances * spread.sum() / (variances.sum() or 1))
    return np.asarray(totals / np.sqrt(np.maximum(spread, floor)))


def _surprise(form: Form) -> Array:
    """For the data and each resample, the share of them all that are at least as large."""
    values = np.r_[form.observed, form.null]
    ordered = np.sort(values)
    counts = len(values) - np.searchsorted(ordered, values * (1 - 1e-6))
    # The largest is extended along an exponential tail, so that it can outrank another form's.
    scale = ordered[-21:-1].mean() - ordered[-22]
    if scale > 0:
        return np.asarray(counts / len(values) * np.exp(-np.clip((values - ordered[-2]) / scale, 0, 600)))
    return np.asarray(counts / len(values))


@dataclass(frozen=True)
class Verdict:
    pvalue: float
    pvalues: Array  # of each form alone
    strongest: list[int]  # the form with most evidence, or all that beat every resample, best first
    from_tail: bool


def joint_verdict(forms: list[Form], weights: list[float]) -> Verdict:
    """Rank the data among the resamples by the weighted harmonic mean of the forms' p-values.

    If the data beat every resample, the best plain form's tail, with Bonferroni's correction,
    may give a smaller p-value. Forms that whiten many features reach their limit too slowly for
    that; a lone form has few.
    """
    surprise = np.column_stack([_surprise(form) for form in forms])
    evidence, floor = (weights / surprise).sum(axis=1), 1 / len(surprise)
    pvalue, pvalues = float(np.mean(evidence >= evidence[0])), np.maximum(surprise[0], floor)
    strongest, from_tail = np.argsort(surprise[0])[: max(1, np.sum(pvalues == floor))].tolist(), False
    if pvalue == floor and len(forms[0].contrasts) >= LEAST_BLOCKS_FOR_TAIL:
        for index in np.flatnonzero(pvalues == floor):
            if not forms[index].whitened or len(forms) == 1:
                pvalues[index] = min(floor, forms[index].tail())
        if from_tail := bool(len(forms) * pvalues.min() < floor):
            pvalue = float(len(forms) * pvalues.min())
    return Verdict(pvalue, pvalues, strongest, from_tail)


def effect_size(form: Form) -> tuple[float, float, float]:
    """The mean of the most telling test function, in standard deviations, with a 95% interval."""
    shares, n = form.design.shares, form.design.n
    total = form.contrasts.sum(axis=0)
    spread = form.contrasts - np.outer(shares, total)
    spread = np.vstack([spread * np.sqrt(form.inflation / (1 - shares @ shares)), form.noise]) / n
    mean = total / n  # its covariance is spreadᵀspread
    gram = spread.T @ spread if len(mean) < len(spread) else spread @ spread.T
    unit = 1.0 if form.whitened else n * np.linalg.eigvalsh(gram)[-1]
    estimate = mean @ mean - np.trace(gram)
    # The squared effects e within 1.96 standard errors, √(slope·e + base), of the estimate.
    slope = 1.96**2 * 4 * np.sum((spread @ mean) ** 2) / max(mean @ mean, 1e-300)
    base = 1.96**2 * 2 * np.sum(gram**2)
    reach = np.sqrt(slope * max(estimate, 0) + slope**2 / 4 + base)
    middle = max(estimate, 0) + slope / 2
    size, low, high = np.sqrt(np.maximum([estimate, middle - reach, middle + reach], 0) / (unit or 1))
    return float(size), float(low), float(high)

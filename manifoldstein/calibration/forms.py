"""Quadratic forms in the features' totals, and their joint p-value."""

from dataclasses import dataclass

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

    whitened: bool
    observed: float
    null: Array
    contrasts: Array  # the block terms in this metric
    noise: Array
    inflation: float  # of the variance, by correlation between neighbouring blocks

    def tail(self, design: Design) -> float:
        """The p-value in the limit of many blocks, where Gaussian multipliers stand for signs."""
        rows, count = (
            np.vstack([self.contrasts * design.regrowth[:, None], self.noise]),
            len(self.contrasts),
        )
        gram = rows @ rows.T
        # Signs leave each block's own square as it is, so it counts on neither side.
        value = np.sum(self.contrasts.sum(axis=0) ** 2) / self.inflation - np.trace(gram[:count, :count])
        gram[np.arange(count), np.arange(count)] = 0
        return chi_square_sum_tail(np.linalg.eigvalsh(gram), value)


def _inflation(design: Design, contrasts: Array) -> float:
    if design.blocking.kind != "serial":
        return 1.0
    centred = contrasts - contrasts.mean(axis=0)
    correlation = np.sum(centred[1:] * centred[:-1]) / np.sum(centred**2) + 1 / len(centred)
    return 1 + 2 * max(float(correlation), 0)


def _whitening(covariance: Array, leading: int | None) -> Array:
    """A map that gives unit variance to the `leading` directions, or to all that are well above the ridge."""
    ridge = np.trace(covariance) * (1e-3 * RIDGE if leading else RIDGE)
    if leading and leading < len(covariance):
        variances, axes = np.linalg.eigh(covariance)
        return np.asarray(axes[:, -leading:] / np.sqrt(variances[-leading:] + ridge))
    return np.asarray(dtrtri(np.linalg.cholesky(covariance + ridge * np.eye(len(covariance))), lower=1)[0].T)


def quadratic_forms(
    design: Design, terms: Terms, leading: int | None = None, excess_only: bool = False
) -> list[Form]:
    """The plain form and, where the features' covariance is known, the whitened one."""
    totals = design.resampled_totals(terms)
    if excess_only:
        totals = np.maximum(totals, 0)
    views = [(totals, terms.contrasts, terms.noise)]
    if terms.covariance is not None:
        whiten = _whitening(terms.covariance, leading)
        views.append((totals @ whiten, terms.contrasts @ whiten, terms.noise @ whiten))
    forms = []
    for whitened, (totals, contrasts, noise) in enumerate(views):
        values, inflation = row_dot(totals, totals) / design.n, _inflation(design, contrasts)
        forms.append(
            Form(
                bool(whitened),
                float(values[0]),
                inflation * values[1:],
                contrasts,
                noise,
                inflation,
            )
        )
    return forms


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
    strongest: int
    from_tail: bool


def joint_verdict(design: Design, forms: list[Form], weights: list[float]) -> Verdict:
    """Rank the data among the resamples by the weighted harmonic mean of the forms' p-values.

    If the data beat every resample, the best plain form's tail, with Bonferroni's correction,
    may give a smaller p-value. Whitened forms reach their limit too slowly for that.
    """
    surprise = np.column_stack([_surprise(form) for form in forms])
    evidence, floor = (weights / surprise).sum(axis=1), 1 / len(surprise)
    pvalue, pvalues = float(np.mean(evidence >= evidence[0])), np.maximum(surprise[0], floor)
    strongest, from_tail = int(surprise[0].argmin()), False
    if pvalue == floor and len(forms[0].contrasts) >= LEAST_BLOCKS_FOR_TAIL:
        for index in np.flatnonzero(pvalues == floor):
            if not forms[index].whitened:
                pvalues[index] = min(floor, forms[index].tail(design))
        if from_tail := bool(len(forms) * pvalues.min() < floor):
            pvalue, strongest = float(len(forms) * pvalues.min()), int(pvalues.argmin())
    return Verdict(pvalue, pvalues, strongest, from_tail)


def effect_size(design: Design, form: Form) -> tuple[float, float, float]:
    """The mean of the most telling test function, in standard deviations, with a 95% interval."""
    sizes, n = design.sizes[0], design.n
    total = form.contrasts.sum(axis=0)
    spread = form.contrasts - np.outer(sizes / n, total)
    spread = np.vstack([spread * np.sqrt(form.inflation / (1 - sizes @ sizes / n**2)), form.noise]) / n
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

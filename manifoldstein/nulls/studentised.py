"""Sign flips of estimating functions, with each resample studentised by its own spread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from manifoldstein.arrays import Array, row_dot
from manifoldstein.nulls.tails import SMALLEST_PVALUE
from manifoldstein.nulls.terms import Terms

NUMBERS_A_STEP = 2_000_000
RIDGE = 1e-10  # of the mean variance, for directions in which a sample does not vary


@dataclass(frozen=True)
class Equations:
    """One sample's estimating function at some point, whose mean is `slope` times the way to the truth."""

    terms: Terms
    slope: Array  # (dim, dim)

    def flipped(self, signs: Array) -> tuple[Array, Array]:
        """For each row of signs, the mean and the inverse of its estimated covariance."""
        parts, shares = self.terms.sums / self.terms.mass, self.terms.shares
        growth = 1 / (1 - shares)
        means, squares = signs @ parts, (growth * parts.T) @ parts
        cross = signs @ (parts * (growth * shares)[:, None]) - (growth @ shares**2) / 2 * means
        half = cross[:, :, None] * means[:, None]
        ridge = (RIDGE * np.trace(squares) / len(squares) + 1e-300) * np.eye(len(squares))
        return means, np.linalg.inv(squares + ridge - half - half.swapaxes(1, 2))


def discord(samples: Sequence[Equations], signs: Sequence[Array], is_free: bool) -> tuple[Array, Array]:
    """Σ (ψ̄ - Hδ)ᵀV⁻¹(ψ̄ - Hδ) over the samples, and δ, which is the best step if it is free and else 0."""
    parts = [(each.slope, *each.flipped(own)) for each, own in zip(samples, signs, strict=True)]
    steps = np.zeros_like(parts[0][1])
    if is_free:
        curvature = sum(slope.T @ precision @ slope for slope, _, precision in parts)
        pull = sum(row_dot(precision, means[:, None]) @ slope for slope, means, precision in parts)
        steps = np.linalg.solve(curvature + 1e-300 * np.eye(steps.shape[1]), np.asarray(pull)[..., None])[
            ..., 0
        ]
    values = np.zeros(len(steps))
    for slope, means, precision in parts:
        left = means - steps @ slope.T
        values += row_dot(row_dot(precision, left[:, None]), left)
    return values, steps


def best_step(samples: Sequence[Equations]) -> Array:
    """The step to the point that suits all the samples best."""
    return np.asarray(discord(samples, [np.ones((1, len(each.terms))) for each in samples], True)[1][0])


def _signs(rng: np.random.Generator, resamples: int, count: int) -> Array:
    return 2.0 * rng.integers(2, size=(resamples, count), dtype=np.int8) - 1


@dataclass(frozen=True)
class StudentisedFlips:
    """The discord of the data, and that of each resample."""

    value: float
    null: Array
    freedom: int  # of the statistic
    least_terms: float  # of a sample, less the dimension

    @classmethod
    def of(
        cls, samples: Sequence[Equations], is_free: bool, resamples: int, rng: np.random.Generator
    ) -> "StudentisedFlips":
        dim, counts = len(samples[0].slope), [len(each.terms) for each in samples]
        value = discord(samples, [np.ones((1, count)) for count in counts], is_free)[0][0]
        step = 1 + NUMBERS_A_STEP // (len(samples) * dim**2 + sum(counts))
        null = [
            discord(samples, [_signs(rng, min(step, resamples - done), n) for n in counts], is_free)[0]
            for done in range(0, resamples, step)
        ]
        least = min(each.terms.effective for each in samples) - dim
        return cls(float(value), np.concatenate(null), dim * (len(samples) - is_free), max(least, 1.0))

    @property
    def pvalue(self) -> float:
        """Beyond the resamples it is Hotelling's, with the degrees of freedom of the smallest sample."""
        pvalue = (1 + int(np.sum(self.null >= self.value * (1 - 1e-9)))) / (1 + len(self.null))
        if (self.null > self.value * (1 + 1e-9)).any():
            return pvalue
        ratio = self.value / self.freedom * self.least_terms / (self.least_terms + self.freedom - 1)
        return min(pvalue, max(float(fdtrc(self.freedom, self.least_terms, ratio)), SMALLEST_PVALUE))

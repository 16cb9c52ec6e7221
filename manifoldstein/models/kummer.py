"""The constant and the concentration of Watson's law, for many laws at once, by Kummer's function."""

import numpy as np
from scipy.special import hyp1f1

from manifoldstein.arrays import Array

MOST_COORDINATES = 20  # beyond this the function can underflow


def log_constants(d: int, kappa: Array) -> Array:
    """log E exp(κ·x₁²) under the uniform law. Kummer's transformation keeps the argument negative."""
    return np.asarray(
        np.log(hyp1f1(np.where(kappa > 0, d - 1, 1) / 2, d / 2, -np.abs(kappa))) + kappa.clip(0)
    )


def _rough(d: int, along: Array, rest: Array) -> Array:
    """Sra and Karp's (2013) close guess at κ from the mean of x₁², and from 1 less that mean."""
    product = along * rest
    return np.asarray((d * along - 1) / (4 * product) * (1 + np.sqrt(1 + 8 * (d + 2) * product / (d - 1))))


def concentrations(d: int, along: Array) -> Array:
    """The κ at which E x₁² is `along`, by secant steps on the guess, which is nearly linear in κ."""
    target = _rough(d, along, 1 - along)

    def miss(kappa: Array) -> Array:
        first, size = np.where(kappa > 0, d - 1, 1) / 2, -np.abs(kappa)
        smaller = 2 * first / d * hyp1f1(first + 1, d / 2 + 1, size) / hyp1f1(first, d / 2, size)
        mean, rest = np.where(kappa > 0, [1 - smaller, smaller], [smaller, 1 - smaller])
        return np.asarray(_rough(d, mean, rest) - target)

    kappa, gap, slope = target, miss(target), np.ones(along.shape)
    for _ in range(3):
        step = -gap / slope
        kappa, before = kappa + step, gap
        gap = miss(kappa)
        slope = np.where(np.abs(step) > 1e-7 * (1 + np.abs(kappa)), (gap - before) / step, slope)
    return np.asarray(kappa - gap / slope)

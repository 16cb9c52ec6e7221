"""The critical angle and the class of the reversal test (McFadden and McElhinny 1990)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtri

from manifoldstein.arrays import Array, normalize

CLASSES = {"A": 5, "B": 10, "C": 20}  # the largest critical angle of each, in degrees


def critical_angle(means: Sequence[Array], errors: Sequence[Array], critical_value: float) -> float:
    """How far apart two mean directions must be, the way that they are apart, for the test to reject.

    `errors` are roots of their covariances, with a tangent vector in each row.
    """
    (first, second), own = means, errors[0]
    way = second - (second @ first) * first
    way = normalize(way if np.linalg.norm(way) > 1e-12 else own[np.abs(own).sum(axis=1).argmax()])
    # The second mean's errors, carried along the great circle to the first mean.
    onward = (second @ first) * way - (second @ way) * first
    both = np.vstack([own, errors[1] + np.outer(errors[1] @ onward, way - onward)])
    precision = way @ np.linalg.pinv(both.T @ both, rcond=1e-10, hermitian=True) @ way
    return float(2 * np.arctan(np.sqrt(critical_value / precision) / 2))


def critical_angle_if_fisher(sizes: Array, mean_lengths: Array) -> float:
    """By Watson's V, whose 95% point is Welch's approximation in place of a simulated one."""
    weights = (sizes - 1) / (1 - mean_lengths) * mean_lengths  # k·R
    freedom = np.sum(1 / weights) ** 2 / np.sum(1 / (weights**2 * 2 * (sizes - 1)))
    resultant = weights.sum() - fdtri(2, freedom, 0.95)
    cosine = (max(resultant, 0) ** 2 - weights @ weights) / (2 * weights.prod())
    return float(np.arccos(np.clip(cosine, -1, 1)))


def reversal_class(angle: float, differ: bool) -> str:
    if differ:
        return "negative"
    return next((name for name, most in CLASSES.items() if np.degrees(angle) <= most), "indeterminate")

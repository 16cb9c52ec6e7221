"""The far tail of a weighted sum of chi-squares."""

import numpy as np
from scipy.special import log_ndtr

from manifoldstein.arrays import Array

SMALLEST_PVALUE = 1e-300


def chi_square_sum_tail(weights: Array, value: float) -> float:
    """P(Σ wᵢZᵢ² ≥ value), by Barndorff-Nielsen's saddlepoint formula. Weights may be negative.

    It is meant for the upper tail, and returns 1 within half a standard deviation of the mean.
    """
    if weights.max() <= 0 or value < weights.sum() + np.sqrt(weights @ weights / 2):
        return 1.0
    weights, value = weights / weights.max(), value / weights.max()
    low, high = 0.0, 1.0
    for _ in range(60):
        twice_t = (low + high) / 2
        if (weights / (1 - twice_t * weights)).sum() < value:
            low = twice_t
        else:
            high = twice_t
    tilted = weights / (1 - low * weights)
    root = np.sqrt(low * value + np.log1p(-low * weights).sum())
    standardized = low * np.sqrt(tilted @ tilted / 2)
    return max(float(np.exp(log_ndtr(-root - np.log(standardized / root) / root))), SMALLEST_PVALUE)

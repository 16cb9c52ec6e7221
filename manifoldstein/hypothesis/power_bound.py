"""The lower bound on the power of the ME test."""

import numpy as np
from scipy.special import chdtri

from manifoldstein.arrays import parameter, positive_integer


def me_power_bound(
    noncentrality: float,
    n: int,
    *,
    n_locations: int,
    regularizer: float,
    precision_norm: float,
    alpha: float = 0.05,
    kernel_bound: float = 1.0,
) -> float:
    """A lower bound on the power of the ME test, or 0 where the bound is void.

    It has the form 1 - 2·Σᵢ exp(-gᵢ²/sᵢ), with three gaps gᵢ that grow with the margin of λₙ over the
    chi-squared threshold, and three scales sᵢ from the constants below.

    It rises with the noncentrality, which is why the test maximises that. It is very loose, and is
    no way to plan a sample size: use `power` for that.

    Parameters
    ----------
    noncentrality : float
        λₙ = n·μᵀΣ⁻¹μ, for the mean μ and covariance Σ of the differences of the features.
    n : int
        The size of each sample.
    n_locations : int
        The number of test locations.
    regularizer : float
        γₙ. The bound is void unless it shrinks with n, and more slowly than 1/√n.
    precision_norm : float
        A bound on the Frobenius norm of Σ⁻¹.
    alpha : float
        The level of the test.
    kernel_bound : float
        A bound on the kernel's values.

    References
    ----------
    Jitkrittum, Szabó, Chwialkowski and Gretton (2016). Interpretable distribution features with maximum
    testing power. NeurIPS.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> def bound(n):
    ...     return ms.me_power_bound(n / 2, n, n_locations=1, regularizer=n**-0.25, precision_norm=1)
    >>> bound(1000), round(bound(10**15), 3)
    (0.0, 1.0)
    """
    size, count = float(positive_integer(n, "n", least=2)), positive_integer(n_locations, "n_locations")
    if not (0 < alpha < 1 and min(regularizer, precision_norm, kernel_bound) > 0):
        raise ValueError(
            "alpha must lie between 0 and 1, and the regularizer and the bounds must be positive."
        )
    b, gamma = kernel_bound, regularizer
    c1, c2 = 4 * b**2 * count**1.5 * precision_norm, 4 * b * count**0.5 * precision_norm
    c3 = 4 * b**2 * count * precision_norm**2
    margin = float(parameter(noncentrality, "noncentrality", (), least=0)) - chdtri(count, alpha)
    gaps = np.array(
        [
            margin,
            gamma * margin * (size - 1) - 24 * b**2 * c1 * count * size,
            gamma * (margin / 3 - c3 * size * gamma),
        ]
    )
    scales = size * np.array(
        [
            72 * b**2 * c2**2 * count,
            288 * (b**2 * c1 * count * (2 * size - 1)) ** 2,
            32 * (b**2 * c1 * count) ** 2,
        ]
    )
    return max(0.0, 1 - 2 * float(np.exp(-(gaps**2) / scales).sum())) if (gaps > 0).all() else 0.0

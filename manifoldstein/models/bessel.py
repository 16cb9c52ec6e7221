"""The constant, the mean and the sampler of the law exp(κ·cos θ) on the unit sphere of R^d."""

from typing import Any

import numpy as np
from scipy.special import gammaln, hyp0f1, i0e, i1e, ive

from manifoldstein.arrays import Array
from manifoldstein.models.angles import draw_half_tangents, from_half_tangents
from manifoldstein.models.likelihood import NoFit

COINCIDENT = 1 - 1e-14  # a mean cosine that only round-off keeps from 1


def _at_high_order(order: float, kappa: Array) -> Array:
    """`log_mean_exp` by Debye's expansion of the Bessel function (DLMF 10.41.3)."""
    root = np.hypot(order, kappa)
    square = (order / root) ** 2
    first = (3 - 5 * square) / 24
    second = (81 - 462 * square + 385 * square**2) / 1152
    third = (30375 - 369603 * square + 765765 * square**2 - 425425 * square**3) / 414720
    series = np.log1p(first / root + second / root**2 + third / root**3)
    leading = order**2 / (root + kappa) - order * np.log((order + root) / 2) - np.log(2 * np.pi * root) / 2
    return np.asarray(gammaln(order + 1) + leading + series)


def log_mean_exp(d: int, kappa: Any) -> Array:
    """log E exp(κ·(cos θ - 1)) under the uniform law."""
    kappa, order = np.atleast_1d(kappa).astype(float), d / 2 - 1
    if d == 2:
        return np.asarray(np.log(i0e(kappa)))
    if d == 3:
        doubled = np.maximum(2 * kappa, 1e-100)
        return np.asarray(np.log(-np.expm1(-doubled) / doubled))
    with np.errstate(all="ignore"):
        scaled = ive(order, kappa)
        # ive underflows at high order and small κ, and gives up at huge κ.
        limit = -np.log(2 * np.pi * kappa) / 2 - (4 * order**2 - 1) / (8 * kappa)
        result = np.where(kappa > 1e8, limit, np.log(scaled)) + gammaln(d / 2) - order * np.log(kappa / 2)
    small = kappa < 1e-3
    if (underflows := (scaled < 1e-280) & ~small).any():
        result[underflows] = _at_high_order(order, kappa[underflows])
    result[small] = np.log(hyp0f1(d / 2, kappa[small] ** 2 / 4)) - kappa[small]
    return np.asarray(result)


def mean_cosine(d: int, kappa: Any) -> Any:
    """E cos θ = I_{d/2}(κ) / I_{d/2-1}(κ), by Perron's continued fraction, which never overflows."""
    if d == 2:
        return i1e(kappa) / i0e(kappa)
    if d == 3:
        small = kappa < 0.01
        return small * (kappa / 3 - kappa**3 / 45) + (1 - small) * (
            1 / np.tanh(kappa + small) - 1 / (kappa + small)
        )
    tail = 0.0
    for k in range(60, 0, -1):
        tail = (d + 2 * k - 1) * kappa / (d + k + 2 * kappa - tail)
    return kappa / (d + kappa - tail)


def concentrations(d: int, cosine: Any) -> Any:
    """The κ at which E cos θ is `cosine`, for each cosine in (0, 1). Newton's steps double the digits."""
    kappa = cosine * (d - cosine**2) / (1 - cosine**2)
    for _ in range(3):
        mean = mean_cosine(d, kappa)
        kappa = kappa - (mean - cosine) / (abs(1 - mean**2 - (d - 1) * mean / kappa) + 1e-15)
    # Near 1 the slope above is all round-off.
    return np.where(cosine > 1 - 1e-6, (d - 1) / (2 - 2 * cosine) - (d - 3) / 4, kappa)


def concentration(d: int, cosine: float) -> float:
    """The maximum-likelihood estimate of κ, for data with this mean cosine."""
    if cosine > COINCIDENT:
        raise NoFit("The points coincide, so the concentration has no finite estimate.")
    return float(concentrations(d, float(cosine))) if cosine > 0 else 0.0


def draw_versines(d: int, kappa: Any, n: int, rng: np.random.Generator) -> Array:
    """n values of 1 - cos θ, for one κ or n: by inversion on S², and else by Wood's rejection sampler."""
    if d == 3:
        kappa = np.maximum(kappa, 1e-100)
        return np.asarray(np.log1p(rng.random(n) * np.expm1(-2 * kappa)) / -kappa)
    if d == 2:
        return from_half_tangents(draw_half_tangents(kappa, n, rng))[0]
    versines, pending, dim = np.empty(n), np.arange(n), d - 1
    while len(pending):
        k = kappa[pending] if np.ndim(kappa) else kappa
        b = dim / (2 * k + np.sqrt(4 * k**2 + dim**2))
        z = rng.beta(dim / 2, dim / 2, len(pending))
        denominator = 1 - (1 - b) * z
        versines[pending] = proposal = 2 * b * z / denominator
        log_ratio = k * (2 * b / (1 + b) - proposal) + dim * np.log((1 + b) / (2 * denominator))
        pending = pending[log_ratio < -rng.standard_exponential(len(pending))]
    return versines

"""The components of the default tests, as tables. scripts/studies/weights.py chose the weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.features.depth import EXTREMES, SPREAD, TAIL

Metric = Callable[[Array, int], Array]  # from the features' covariance and the dimension, to a basis


def mildly_whitened(covariance: Array, dim: int) -> Array:
    """Unit variance for the directions with more than a tenth of the largest."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances.clip(0) + 0.1 * variances[-1] + 1e-300))


def leading(covariance: Array, dim: int) -> Array:
    """Unit variance for as many directions as there are polynomials of degree 1 and 2."""
    variances, axes = np.linalg.eigh(covariance)
    count = comb(dim + 2, 2) - 1
    return np.asarray(
        axes[:, -count:] / np.sqrt(variances[-count:].clip(0) + 1e-5 * variances.sum() + 1e-300)
    )


@dataclass(frozen=True)
class Entry:
    name: str
    weight: float  # its share of the chance to reject
    scale: str
    kind: str | None  # of the misfit that it shows, if it tells
    skewed: bool = False  # whether it needs independent rows, being far from normal in a few blocks


@dataclass(frozen=True, kw_only=True)
class KernelEntry(Entry):
    bandwidth: float  # as a share of the median distance
    metric: Metric | None = None  # None for the kernel's own
    stein: bool = False  # whether it takes the Stein operator, and is not of order 0


@dataclass(frozen=True, kw_only=True)
class PolynomialEntry(Entry):
    degrees: tuple[int, ...]  # counted from 0 among those that a fit leaves


@dataclass(frozen=True, kw_only=True)
class DepthEntry(Entry):
    column: int


FINE = "fine structure"


def _with_draws(broad: float, middle: float, second: float, first_two: float) -> tuple[Entry, ...]:
    return (
        KernelEntry("kernel", broad, "broad", None, bandwidth=1),
        KernelEntry("kernel", middle, "middle", "shape", bandwidth=0.5, metric=mildly_whitened),
        KernelEntry("kernel", 0.5, "fine", FINE, bandwidth=0.25),
        KernelEntry("kernel", 1, "fine", FINE, bandwidth=0.25, metric=mildly_whitened),
        PolynomialEntry("polynomials", 0.5, "broad", "shape", degrees=(0,)),
        PolynomialEntry("polynomials", second, "broad", "shape", degrees=(1,)),
        PolynomialEntry("polynomials", first_two, "broad", "shape", degrees=(0, 1)),
        PolynomialEntry("polynomials", 0.5, "middle", "shape", skewed=True, degrees=(2,)),
        PolynomialEntry("polynomials", 0.5, "middle", "shape", skewed=True, degrees=(3,)),
        DepthEntry("mean density rank", 3, "broad", "spread", column=SPREAD),
        DepthEntry("low density ranks", 1, "tail", "tails", skewed=True, column=TAIL),
        DepthEntry("extreme density ranks", 0.5, "tail", "tails", column=EXTREMES),
    )


GIVEN = _with_draws(broad=3, middle=2, second=3, first_two=2)
FITTED = _with_draws(broad=8, middle=0.5, second=0.5, first_two=0.5)

STEIN = (
    KernelEntry("kernel", 2, "broad", None, bandwidth=4, stein=True),
    KernelEntry("kernel", 3, "broad", "place, spread or shape", bandwidth=4, metric=leading, stein=True),
    KernelEntry("kernel", 2, "middle", None, bandwidth=1, stein=True),
    KernelEntry("kernel", 2, "fine", FINE, bandwidth=1 / 3, stein=True),
    KernelEntry("kernel", 2, "fine", FINE, bandwidth=1 / 3, metric=mildly_whitened, stein=True),
)
OF_ORDER_ZERO = tuple(replace(entry, stein=False) for entry in STEIN)

TWO_SAMPLES = (
    KernelEntry("kernel", 1, "broad", None, bandwidth=1),
    KernelEntry("kernel", 1, "middle", "shape", bandwidth=0.5, metric=mildly_whitened),
    KernelEntry("kernel", 1, "fine", FINE, bandwidth=0.25),
    KernelEntry("kernel", 0.5, "fine", FINE, bandwidth=0.1),
    PolynomialEntry("polynomials", 6, "broad", "shape", degrees=(0,)),
    PolynomialEntry("polynomials", 0.5, "broad", "shape", degrees=(0, 1)),
)

"""The components of the default tests, as tables. scripts/studies/weights.py guided the weights."""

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


# Each component, with its weight against a given model, and its weight after a fit to the same rows.
_WITH_DRAWS = (
    (KernelEntry("kernel", 3, "broad", None, bandwidth=1), 8),
    (KernelEntry("kernel", 2, "middle", "shape", bandwidth=0.5, metric=mildly_whitened), 0.5),
    (KernelEntry("kernel", 0.5, "fine", FINE, bandwidth=0.25), 0.5),
    (KernelEntry("kernel", 3, "fine", FINE, bandwidth=0.25, metric=mildly_whitened), 1),
    (PolynomialEntry("polynomials", 0.5, "broad", "shape", degrees=(0,)), 0.5),
    (PolynomialEntry("polynomials", 3, "broad", "shape", degrees=(1,)), 0.5),
    (PolynomialEntry("polynomials", 1, "broad", "shape", degrees=(0, 1)), 0.5),
    (PolynomialEntry("polynomials", 0.25, "middle", "shape", skewed=True, degrees=(2,)), 0.5),
    (PolynomialEntry("polynomials", 0.25, "middle", "shape", skewed=True, degrees=(3,)), 0.5),
    (DepthEntry("mean density rank", 1.5, "broad", "spread", column=SPREAD), 3),
    (DepthEntry("low density ranks", 1, "tail", "tails", skewed=True, column=TAIL), 1),
    (DepthEntry("extreme density ranks", 0.25, "tail", "tails", column=EXTREMES), 0.5),
)
GIVEN = tuple(entry for entry, _ in _WITH_DRAWS)
FITTED = tuple(replace(entry, weight=weight) for entry, weight in _WITH_DRAWS)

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

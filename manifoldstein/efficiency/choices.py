"""From a test's name and options to its statistic, with the kernel and locations that it would choose."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, parameter
from manifoldstein.data.sample import Sample
from manifoldstein.efficiency import statistics
from manifoldstein.engine.scoring import scored
from manifoldstein.features.locations import Centred, Chords, frequency_features
from manifoldstein.hypothesis.discrepancy import checked_kernel
from manifoldstein.kernels import GaussianKernel, Kernel, kernel_length
from manifoldstein.locations.criteria import Criterion
from manifoldstein.locations.search import Training, choose_frequencies, choose_locations
from manifoldstein.models.model import Model
from manifoldstein.stein.gram import gram_matrix
from manifoldstein.stein.operators import SteinOperator, as_operator

DEFAULT_ORDERS = {"ksd": 1, "linear_ksd": 1, "fssd": 2, "me": 0, "scf": 0}
NORMALIZERS = {"eigenvalue": statistics.KernelStatistic, "norm": statistics.NormKernelStatistic}
LOCATIONS = 5  # as in the tests


def stein_gram(model: Model, operator: SteinOperator, kernel: Kernel, x: Array, y: Array) -> Array:
    rows = scored(model, operator, x, kernel)
    return gram_matrix(kernel, rows, rows if y is x else scored(model, operator, y, kernel))


@dataclass(frozen=True)
class Setup:
    """A test with nothing left to choose."""

    null: Model
    test: str
    operator: SteinOperator
    kernel: Kernel
    locations: Array | None  # packed points, or the frequencies of SCF
    normalizer: str

    def statistic(self, origin: Array) -> statistics.Statistic:
        """`origin` is the centre of the embedded samples, on which SCF puts its window."""
        null, operator, kernel, locations = self.null, self.operator, self.kernel, self.locations
        if locations is None:
            kind = NORMALIZERS[self.normalizer] if self.test == "ksd" else statistics.LinearKernelStatistic
            return kind(lambda x, y: stein_gram(null, operator, kernel, x, y), operator.degree == 0)

        def features(points: Array) -> Array:
            length = kernel_length(kernel)
            if self.test == "scf":
                return frequency_features(null.manifold.embed(points) - origin, locations, length)[0]
            rows = Centred((data := scored(null, operator, points, kernel)).at(), operator.degree, origin)
            return Chords(rows, data.manifold.embed(locations)).features(kernel, length)[0]

        return (statistics.FiniteSetStatistic if operator.degree else statistics.HotellingStatistic)(features)


def _checked_operator(test: str, operator: Any) -> SteinOperator:
    if test not in DEFAULT_ORDERS:
        raise ValueError(f"test must be one of {', '.join(map(repr, DEFAULT_ORDERS))}, not {test!r}.")
    stein = as_operator(DEFAULT_ORDERS[test] if operator is None else operator)
    if test in ("me", "scf") and stein.degree:
        raise ValueError(f"The test {test!r} compares two samples, and takes no operator but 0.")
    if test == "fssd" and not stein.degree:
        raise ValueError("mFSSD of order 0 is the ME test. Use test='me'.")
    return stein


def set_up(
    null: Model,
    draws: list[Array],
    test: str,
    operator: Any,
    kernel: Kernel | None,
    locations: Any,
    normalizer: str,
) -> Setup:
    """Check the options, and choose what they leave open on `draws` of the null and of the alternative."""
    manifold, stein, (others, data) = null.manifold, _checked_operator(test, operator), draws
    if normalizer not in NORMALIZERS or (normalizer != "eigenvalue" and test != "ksd"):
        raise ValueError(f"normalizer must be 'eigenvalue' or, for test='ksd', 'norm', not {normalizer!r}.")
    usual = checked_kernel(kernel, Sample(manifold, data))
    if test in ("ksd", "linear_ksd"):
        if locations is not None:
            raise ValueError(f"The test {test!r} has no locations. They are for 'fssd', 'me' and 'scf'.")
        return Setup(null, test, stein, usual, None, normalizer)
    points, rng = data if stein.degree else np.concatenate([data, others]), np.random.default_rng(0)
    criterion = Criterion(len(data), np.empty((len(points), 0)), whitened=not stein.degree)
    training = Training.of(scored(null, stein, points), criterion)
    if test != "scf":
        given = None if locations is None else manifold.check(locations)
        chosen, trained = choose_locations(training, LOCATIONS, given, kernel, rng)
        return Setup(null, test, stein, trained, chosen, normalizer)
    if not isinstance(usual, GaussianKernel):
        raise ValueError(f"The window of SCF is a GaussianKernel, not {kernel!r}.")
    given = None if locations is None else parameter(locations, "locations", (None, len(training.origin)))
    frequencies, width = choose_frequencies(training, LOCATIONS, given, rng)
    return Setup(null, test, stein, kernel or GaussianKernel(float(width)), frequencies, normalizer)

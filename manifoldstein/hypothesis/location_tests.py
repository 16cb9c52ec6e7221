"""The tests that say where a model fails or two samples differ: mFSSD, ME and SCF."""

from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed, parameter, positive_integer, spread_rows
from manifoldstein.calibration.design import Design
from manifoldstein.calibration.forms import Form, quadratic_forms
from manifoldstein.hypothesis.comparison import Comparison, compare_with, is_model
from manifoldstein.hypothesis.discrepancy import checked_kernel
from manifoldstein.hypothesis.location_result import LocationResult
from manifoldstein.kernels import GaussianKernel, Kernel, kernel_length
from manifoldstein.locations.criteria import regularizer
from manifoldstein.locations.features import Chords, Rows, frequency_features
from manifoldstein.locations.search import choose_frequencies, choose_locations, spaced
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.stein.operators import Order, SteinOperator, as_operator
from manifoldstein.stein.partition import Features, ScoredRows
from manifoldstein.threads import tiled_work

LEAST_POINTS = 10
MOST_LOCATIONS = 100


def _forms(design: Design, rows: ScoredRows, features: Features, whitened: bool) -> list[Form]:
    one = rows.score(design.partition.pilot[:1])
    width, length = features(one).shape[1], int(np.clip(2**18 // one.points.size, 256, 4096))
    ((sums, covariance),) = rows.moments(lambda data: [features(data)], [width], length, whitened)
    terms = design.terms(sums, one.operator.degree > 0, covariance if whitened else None)
    return quadratic_forms(design, terms, ridge=regularizer(design.n))


def _for_maps(
    tested: Comparison, design: Design, operator: SteinOperator, rng: np.random.Generator
) -> Design:
    return design if design.partition.held else tested.thinned().design(operator, rng)[0]


def _count(value: int) -> int:
    if positive_integer(value, "n_locations") > MOST_LOCATIONS:
        raise ValueError(f"At most {MOST_LOCATIONS} locations can be tested, not {value}.")
    return value


def _is_random(choice: Any, name: str) -> bool:
    if isinstance(choice, str) and choice != "random":
        raise ValueError(f"{name} must be an array, 'random' or None, not {choice!r}.")
    return isinstance(choice, str)


def _location_test(
    comparison: Comparison,
    operator: SteinOperator,
    count: int,
    locations: Any,
    kernel: Kernel | None,
    rng: np.random.Generator,
) -> LocationResult:
    sample, whitened, random = comparison.sample, operator.degree == 0, _is_random(locations, "locations")
    manifold, training, tested = sample.manifold, None, comparison
    kernel = None if kernel is None else checked_kernel(kernel, sample)
    given = None if random or locations is None else manifold.check(locations)
    count = _count(count if given is None else len(given))
    if given is None or kernel is None:
        training, tested = comparison.split(operator, whitened, rng)
        if random:
            given = training.data.points[rng.permutation(len(training.data))[:count]]
        given, kernel = choose_locations(training, count, given, kernel, rng)
    design, rows = tested.design(operator, rng)
    embedded, length = manifold.embed(given), kernel_length(kernel)

    def features(data: ScoredPoints) -> Array:
        return Chords(Rows(data.at(), operator.degree, embedded[0]), embedded).features(kernel, length)[0]

    form = _forms(design, rows, features, whitened)[-1]
    name = "ME test" if whitened else f"mFSSD test ({operator})"
    # mFSSD² is a mean over the features, in the kernel's own units.
    scale = 1.0 if whitened else form.totals.shape[1] * length ** (2 * operator.degree)
    mapped = partial(_for_maps, tested, design, operator, rng)
    return LocationResult.of(name, comparison, form, scale, given, kernel, mapped, training)


@tiled_work
def fssd_test(
    x: Any,
    model: Any,
    *,
    n_locations: int = 5,
    operator: int | SteinOperator = 2,
    kernel: Kernel | None = None,
    locations: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rng: Seed = None,
) -> LocationResult:
    """Test whether `x` was drawn from `model`, at the locations where the two differ most.

    Half of the rows choose the locations and the bandwidth, and the other half are tested.

    Parameters
    ----------
    x : array_like
        At least 10 points on the model's manifold.
    model : Model or family
    n_locations : int
    operator : {0, 1, 2} or SteinOperator
        Order 2 puts a location on a bump, and order 1 on its flanks. Order 0 is `me_test`.
    kernel : Kernel, optional
        By default a Gaussian kernel with a trained bandwidth.
    locations : array_like or "random", optional
        Points of the manifold, or random training rows, in place of trained locations.
        With both `locations` and `kernel` given, nothing is trained and every row is tested.
    dependence, groups, resolution, rng
        As for `ksd_test`.

    Returns
    -------
    LocationResult
    """
    if not is_model(model):
        raise ValueError("fssd_test needs a model or a family. For two samples use me_test.")
    generator = np.random.default_rng(rng)
    comparison = compare_with(
        x, model, LEAST_POINTS, generator, dependence=dependence, groups=groups, resolution=resolution
    )
    return _location_test(comparison, as_operator(operator), n_locations, locations, kernel, generator)


@tiled_work
def me_test(
    x: Any,
    y: Any,
    *,
    manifold: Any = None,
    n_locations: int = 5,
    kernel: Kernel | None = None,
    locations: Any = None,
    paired: bool = False,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rng: Seed = None,
) -> LocationResult:
    """Test whether two samples have the same distribution, at the locations where they differ most.

    Half of the rows choose the locations and the bandwidth, and the other half are tested.

    Parameters
    ----------
    x : array_like
        At least 10 points.
    y : array_like, Model or family
        A sample of any size from 10, or a model from which to draw one.
    manifold : Manifold, optional
        By default Euclidean space, or the model's manifold. Angles need `Circle` or `Torus`.
    n_locations, kernel, locations
        As for `fssd_test`. ``locations="random"`` is the ME-grid test.
    paired : bool
        Whether row i of `x` is matched with row i of `y`.
    groups : tuple of array_like, optional
        Labels of replicates in `x` and in `y`. One array for paired samples, or against a model.
    dependence, resolution, rng
        As for `ksd_test`. A stated resolution is that of `x`.

    Returns
    -------
    LocationResult
    """
    generator = np.random.default_rng(rng)
    comparison = compare_with(
        x,
        y,
        LEAST_POINTS,
        generator,
        manifold=manifold,
        paired=paired,
        dependence=dependence,
        groups=groups,
        resolution=resolution,
    )
    return _location_test(comparison, Order(0), n_locations, locations, kernel, generator)


@tiled_work
def scf_test(
    x: Any,
    y: Any,
    *,
    manifold: Any = None,
    n_locations: int = 5,
    frequencies: Any = None,
    paired: bool = False,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rng: Seed = None,
) -> LocationResult:
    """Test whether two samples have the same distribution, at the frequencies where they differ most.

    It compares smoothed characteristic functions of the embedded points, and suits differences
    that repeat. The result's locations are where the samples differ most, at the scale of the
    best frequency.

    Parameters
    ----------
    n_locations : int
        The number of frequencies.
    frequencies : array_like or "random", optional
        Vectors in the embedding, in radians a unit, in place of trained ones. "random" is the SCF-grid test.
    x, y, manifold, paired, dependence, groups, resolution, rng
        As for `me_test`.

    Returns
    -------
    LocationResult
    """
    generator, count = np.random.default_rng(rng), _count(n_locations)
    comparison = compare_with(
        x,
        y,
        LEAST_POINTS,
        generator,
        manifold=manifold,
        paired=paired,
        dependence=dependence,
        groups=groups,
        resolution=resolution,
    )
    training, tested = comparison.split(Order(0), True, generator)
    if _is_random(frequencies, "frequencies"):
        frequencies = generator.standard_normal((count, len(training.origin))) * 2 / training.median
    elif frequencies is not None:
        frequencies = parameter(frequencies, "frequencies", (None, len(training.origin)))
        count = _count(len(frequencies))
    frequencies, width = choose_frequencies(training, count, frequencies, generator)
    (design, rows), origin = tested.design(Order(0), generator), training.origin

    def features(data: ScoredPoints) -> Array:
        return frequency_features(data.manifold.embed(data.points) - origin, frequencies, width)[0]

    plain, form = _forms(design, rows, features, True)
    ranked, few = frequencies[np.argsort(-plain.strengths(count))], training.thinned(500)
    length = float(np.clip(1 / (np.linalg.norm(ranked[0]) + 1e-300), training.median / 16, training.median))
    some = spread_rows(len(few.data), 100)
    kernel = GaussianKernel(length)
    peaks = some[spaced(few.position[some], few.scores(few.data.points[some], [kernel])[0], length, count)]
    mapped = partial(_for_maps, tested, design, Order(0), generator)
    return LocationResult.of(
        "SCF test", comparison, form, 1.0, few.data.points[peaks], kernel, mapped, None, ranked
    )

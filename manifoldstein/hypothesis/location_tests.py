"""The tests that say where a model fails or two samples differ: mFSSD, ME and SCF."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Seed, parameter, positive_integer, spread_rows
from manifoldstein.data.observed import Stated
from manifoldstein.engine.scoring import Scoring
from manifoldstein.features.locations import AtFrequencies, AtLocations
from manifoldstein.geometry.units import rescaled
from manifoldstein.hypothesis.discrepancy import checked_kernel
from manifoldstein.hypothesis.locating import Located, split
from manifoldstein.hypothesis.location_result import LocationResult
from manifoldstein.hypothesis.question import Question, about_either, about_model, is_model
from manifoldstein.kernels import GaussianKernel, Kernel
from manifoldstein.locations.search import Training, choose_frequencies, choose_locations, spaced
from manifoldstein.models.model import Model
from manifoldstein.stein.operators import Order, SteinOperator, as_operator
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work

LEAST_POINTS = 10
MOST_LOCATIONS = 100


def _count(value: int) -> int:
    if positive_integer(value, "n_locations") > MOST_LOCATIONS:
        raise ValueError(f"At most {MOST_LOCATIONS} locations can be tested, not {value}.")
    return value


def _is_random(choice: Any, name: str) -> bool:
    if isinstance(choice, str) and choice != "random":
        raise ValueError(f"{name} must be an array, 'random' or None, not {choice!r}.")
    return isinstance(choice, str)


def _with_scales(kernel: Kernel, training: Training) -> Kernel:
    scales = getattr(training.data.manifold, "scales", None)
    return (
        replace(kernel, scales=tuple(scales))
        if scales is not None and isinstance(kernel, GaussianKernel)
        else kernel
    )


def _at_locations(
    question: Question,
    operator: SteinOperator,
    count: int,
    locations: Any,
    kernel: Kernel | None,
    streams: Streams,
) -> LocationResult:
    manifold, random, rng = question.manifold, _is_random(locations, "locations"), streams("locations")
    training, tested = None, question
    kernel = None if kernel is None else checked_kernel(kernel, question.x.sample)
    given = None if random or locations is None else manifold.check(locations)
    count = _count(count if given is None else len(given))
    if given is None or kernel is None:
        training, tested = split(question, operator, kernel, rng)
        if random:
            given = training.data.points[rng.permutation(len(training.data))[:count]]
        given, kernel = choose_locations(training, count, given, kernel, rng)
        kernel = _with_scales(kernel, training)
    model = tested.other if isinstance(tested.other, Model) else None
    scoring = Scoring(rescaled(manifold, kernel.scales), operator, model)
    features = AtLocations(scoring, kernel, scoring.space.embed(given), scoring.fields(tested.x.sample.rows))
    name = f"mFSSD test ({operator})" if operator.degree else "ME test"
    return Located(name, features, operator.degree, kernel, given, training).result(question, tested, rng)


def _at_frequencies(question: Question, count: int, frequencies: Any, streams: Streams) -> LocationResult:
    rng = streams("frequencies")
    training, tested = split(question, Order(0), None, rng)
    space, size = training.data.manifold, len(training.origin)
    if _is_random(frequencies, "frequencies"):
        frequencies = rng.standard_normal((count, size)) * 2 / training.median
    elif frequencies is not None:
        frequencies = parameter(frequencies, "frequencies", (None, size)) * getattr(space, "scales", 1)
        count = _count(len(frequencies))
    frequencies, width = choose_frequencies(training, count, frequencies, rng)
    # The locations are where the training rows differ most, at the scale of their best frequency.
    few = training.thinned(500)
    best = frequencies[np.argmax(few.criterion.each(few.waves(frequencies, width)[0], 2))]
    length = float(np.clip(1 / (np.linalg.norm(best) + 1e-300), training.median / 16, training.median))
    some, kernel = spread_rows(len(few.data), 100), GaussianKernel(length)
    peaks = some[spaced(few.position[some], few.scores(few.data.points[some], [kernel])[0], length, count)]
    features = AtFrequencies(Scoring(space), training.origin, frequencies, width)
    test = Located(
        "SCF test", features, 0, _with_scales(kernel, training), few.data.points[peaks], None, frequencies
    )
    return test.result(question, tested, rng)


@tiled_work
def fssd_test(
    x: Any,
    model: Any,
    *,
    n_locations: int = 5,
    operator: int | SteinOperator = 2,
    kernel: Kernel | None = None,
    locations: Any = None,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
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
    weights, counts, dependence, groups, resolution, rounding, rng
        As for `ksd_test`.

    Returns
    -------
    LocationResult

    References
    ----------
    Xu and Matsuda (2021), Interpretable Stein goodness-of-fit tests on Riemannian manifolds, ICML.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Mixture([ms.VonMises(0, 2), ms.VonMises(1, 100)], [0.8, 0.2]).sample(600, rng=0)
    >>> result = ms.fssd_test(x, ms.VonMises(0, 2), rng=0)
    >>> result.pvalue < 0.01, round(result.locations[0])
    (True, 1)
    """
    if not is_model(model):
        raise ValueError("fssd_test needs a model or a family. For two samples use me_test.")
    stated, stein, streams = (
        Stated(dependence, groups, resolution, rounding),
        as_operator(operator),
        Streams(rng),
    )
    question = about_model(x, model, LEAST_POINTS, stated, weights=weights, counts=counts)
    return question.answered(lambda each: _at_locations(each, stein, n_locations, locations, kernel, streams))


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
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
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
    weights, counts, groups : tuple of array_like, optional
        As for `ksd_test`, for `x` and for `y`; either may be None. One array for paired samples, or
        against a model.
    dependence, resolution, rounding, rng
        As for `ksd_test`. A stated resolution is that of `x`.

    Returns
    -------
    LocationResult

    References
    ----------
    Jitkrittum, Szabó, Chwialkowski and Gretton (2016), Interpretable distribution features with maximum
    testing power, NIPS.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x, y = ms.Normal([0, 0, 0], 1).sample(400, rng=0), ms.Normal([0, 1, 0], 1).sample(400, rng=1)
    >>> result = ms.me_test(x, y, rng=0)
    >>> result.pvalue < 0.01, result.ranking[0][0]
    (True, 'x[1]')
    """
    stated, streams = Stated(dependence, groups, resolution, rounding), Streams(rng)
    question = about_either(x, y, LEAST_POINTS, stated, manifold, paired, weights=weights, counts=counts)
    return question.answered(
        lambda each: _at_locations(each, Order(0), n_locations, locations, kernel, streams)
    )


@tiled_work
def scf_test(
    x: Any,
    y: Any,
    *,
    manifold: Any = None,
    n_locations: int = 5,
    frequencies: Any = None,
    paired: bool = False,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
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
    x, y, manifold, paired, weights, counts, dependence, groups, resolution, rounding, rng
        As for `me_test`.

    Returns
    -------
    LocationResult

    References
    ----------
    Jitkrittum, Szabó, Chwialkowski and Gretton (2016), Interpretable distribution features with maximum
    testing power, NIPS.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x, y = ms.Normal(0, 1).sample(400, rng=0), ms.Normal(0, 3).sample(400, rng=1)
    >>> ms.scf_test(x, y, rng=0).pvalue < 0.01
    True
    """
    stated, count = Stated(dependence, groups, resolution, rounding), _count(n_locations)
    question = about_either(x, y, LEAST_POINTS, stated, manifold, paired, weights=weights, counts=counts)
    return question.answered(
        partial(_at_frequencies, count=count, frequencies=frequencies, streams=Streams(rng))
    )

"""The test of independence between points of any two manifolds."""

from dataclasses import replace
from typing import Any

import numpy as np

from manifoldstein.arrays import Seed, flatten
from manifoldstein.data.dependence import Dependence
from manifoldstein.data.notes import about_sample
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.sample import Sample
from manifoldstein.features.reduced import Products
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.product import Product
from manifoldstein.hypothesis import scales
from manifoldstein.hypothesis.finding import Finding
from manifoldstein.hypothesis.ksd import LEAST_POINTS
from manifoldstein.hypothesis.question import default_manifold, with_order_checked
from manifoldstein.hypothesis.sample_results import ScalesResult
from manifoldstein.nulls.repairing import ProductFlips, Repairing
from manifoldstein.nulls.terms import Terms
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work

WEIGHTS = {  # for the products of a scale of x with a scale of y
    (scales.WIDE, scales.WIDE): 3,
    (scales.LINEAR, scales.LINEAR): 2,
    (scales.LINEAR, scales.QUADRATIC): 1,
    (scales.QUADRATIC, scales.LINEAR): 1,
    (scales.MIDDLE, scales.MIDDLE): 2,
    (scales.FINE, scales.FINE): 1,
}
MOST_FEATURES = 20  # of one scale, on one side
MOST_PERMUTED = 1000  # rows


def _observed(samples: list[Sample], stated: Stated) -> list[Observed]:
    """Only rows that repeat on both sides are replicates."""
    resolutions = stated.resolution or (None, None)
    if not isinstance(resolutions, tuple) or len(resolutions) != 2:
        raise ValueError("resolution is a tuple: (that of x, that of y). Either may be None.")
    groups = next((own for own in (stated.groups, *(s.groups for s in samples)) if own is not None), None)
    statements = [replace(stated, groups=groups, resolution=own) for own in resolutions]
    both = list(map(Observed.of, samples, statements))
    if not np.array_equal(both[0].kept, both[1].kept):  # type: ignore[arg-type]
        both = list(map(Observed.of, samples, statements, [False, False]))
    return both


def _shared_dependence(x: Dependence, y: Dependence, n: int) -> Dependence:
    """That of the products of the two sides' features. They are uncorrelated if either side's rows are."""
    if x.band and y.band:
        return max(x, y, key=lambda each: (not each.too_short, each.band and each.band.used))
    series, other = (x, y) if x.band else (y, x)
    # In few rows the other side's order can go unseen, and shifts are exact whether it is there or not.
    if series.band and other.plain_order and n <= MOST_PERMUTED:
        return replace(series, too_short=False)
    return x if x.kind == "groups" else Dependence()


def _describe(left: scales.Scale, right: scales.Scale) -> str:
    if left.degree:
        return f"polynomials up to degree {left.degree} in x and {right.degree} in y"
    return f"{left.name} kernels"


def _test(
    pairs: Observed, sides: list[scales.Scales], facts: dict[str, Any], streams: Streams
) -> ScalesResult:
    sample, rng, (left, right) = pairs.sample, streams("independence"), sides
    assert isinstance(sample.manifold, Product)
    products = Products(sample.manifold, left.features, right.features)
    by_rows = sample.weights is None and pairs.dependence.kind != "groups" and len(sample) <= MOST_PERMUTED
    terms = None if by_rows else Terms.of(pairs, products, rng)

    def find(resamples: int) -> Finding:
        null: Repairing | ProductFlips
        if terms is None:
            f, g = (each[:, 1:] for each in products.factors(sample.rows))
            null = Repairing.of(f, g, resamples, rng) if pairs.is_plain else Repairing.of_series(f, g)
        else:
            null = ProductFlips.of(terms, left.features.width, resamples, rng)
        probes = [
            scales.probe(a, weight, null.resample(left.columns[a], right.columns[b]), None, _describe(a, b))
            for (a, b), weight in WEIGHTS.items()
            if a in left.columns and b in right.columns
        ]
        return Finding.described(probes, f"{null} on {pairs.dependence}")

    return ScalesResult(test="Independence test", **scales.scale_fields(scales.settled(find), facts))


@tiled_work
def independence_test(
    x: Any,
    y: Any,
    *,
    manifolds: Any = None,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rng: Seed = None,
) -> ScalesResult:
    """Test whether paired points, on any two manifolds, are independent.

    Each component is the squared norm of the covariance between features of x and features of y. With
    Gaussian kernels that is the Hilbert-Schmidt independence criterion, and with polynomials of degree 1 the
    sum of the squared canonical correlations. Up to 1,000 rows are calibrated by permutation, which is exact,
    or by cyclic shifts if they form a series. More rows, groups and weights are calibrated by sign flips.

    Parameters
    ----------
    x, y : samples
        Row i of one goes with row i of the other.
    manifolds : pair of Manifold, optional
        By default, or where one is None, that of data from `read`, and else Euclidean space.
    weights, counts, dependence, groups, rng
        As for `ksd_test`. They belong to the pairs.
    resolution : pair, optional
        That of x and that of y. Rounding keeps independent points independent, so it only bounds the scales.

    Returns
    -------
    ScalesResult

    References
    ----------
    Gretton, Fukumizu, Teo, Song, Schölkopf and Smola (2007), A kernel statistical test of independence,
    NIPS 20.

    Jupp and Mardia (1980), A general correlation coefficient for directional data and related regression
    problems, Biometrika 67.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> direction = rng.uniform(0, 2 * np.pi, 100)
    >>> speed = 5 + np.cos(2 * direction) + rng.normal(0, 0.5, 100)
    >>> ms.independence_test(direction, speed, manifolds=(ms.Circle(), None), rng=0).pvalue < 0.01
    True
    """
    manifolds = (None, None) if manifolds is None else manifolds
    if not isinstance(manifolds, tuple | list) or len(manifolds) != 2:
        raise ValueError(f"manifolds is a pair, (that of x, that of y), not {manifolds!r}.")
    spaces = [
        default_manifold(z) if m is None else as_manifold(m) for z, m in zip((x, y), manifolds, strict=True)
    ]
    samples = [Sample.of(z, m, LEAST_POINTS, weights, counts) for z, m in zip((x, y), spaces, strict=True)]
    if len(samples[0]) != len(samples[1]):
        raise ValueError(
            f"x and y need the same number of rows, not {len(samples[0])} and {len(samples[1])}."
        )
    both = _observed(samples, Stated(dependence, groups, resolution))
    own = next((each.sample.weights for each in both if each.sample.weights is not None), None)
    joint = Sample.of(
        np.hstack([flatten(each.sample.points) for each in both]), Product(*spaces), weights=own
    )
    pairs = Observed(joint, _shared_dependence(both[0].dependence, both[1].dependence, len(joint)))
    streams = Streams(rng)
    landmarks = streams("landmarks")
    wanted = list(dict.fromkeys(scale for pair in WEIGHTS for scale in pair))
    sides = [
        scales.Scales.of(wanted, space, each.sample.pilot, [each], MOST_FEATURES, landmarks)
        for space, each in zip(spaces, both, strict=True)
    ]
    notes = tuple(
        about_sample(note, index, "xy"[index]) for index, each in enumerate(both) for note in each.notes
    )
    facts = {"n": len(samples[0]), "manifold": f"{spaces[0]} and {spaces[1]}", "against": "independence"}
    facts["notes"] = notes
    return with_order_checked([pairs], lambda change: _test(change(pairs), sides, facts, streams))

"""The Stein kernel and the kernel Stein discrepancy, as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, Seed
from manifoldstein.data.dependence import Dependence
from manifoldstein.data.observed import Observed
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.accumulate import accumulate
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition
from manifoldstein.engine.scoring import Scoring, scored
from manifoldstein.engine.tiles import ExactKernel, exact_moments
from manifoldstein.features.landmarks import MOST_CANDIDATES, Landmarks, accurate_landmarks
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import column_scales, rescaled
from manifoldstein.kernels import GaussianKernel, Kernel, median_distance
from manifoldstein.models.family import resolve
from manifoldstein.models.model import Model
from manifoldstein.nulls.choose import draw_beside
from manifoldstein.stein.gram import TILE, gram_diagonal, gram_matrix
from manifoldstein.stein.operators import Order, SteinOperator, as_operator
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work

REFERENCE_DRAWS = 4000
ALWAYS_EXACT = 1000  # rows
MOST_EXACT = 30_000  # rows for which exact tiles are still a matter of seconds
MOST_ROWS_IN_PAIRS = 200_000  # and of minutes
MOST_PAIRS = 10**9  # in a matrix, of 8 GB


def default_kernel(manifold: Manifold, points: Array, operator: SteinOperator) -> GaussianKernel:
    """The Gaussian kernel at the median distance, once the units are out of any Euclidean columns."""
    scales = column_scales(manifold, points) if isinstance(operator, Order) else None
    bandwidth = median_distance(rescaled(manifold, scales), points)
    return GaussianKernel(bandwidth, None if scales is None else tuple(scales))


def checked_kernel(kernel: Kernel | None, sample: Sample) -> Kernel:
    """The user's kernel, or the Gaussian one at the median distance in the sample's own units."""
    if kernel is None:
        return GaussianKernel(median_distance(sample.manifold, sample.pilot))
    if not isinstance(kernel, Kernel):
        raise ValueError(f"kernel must be a kernel, such as GaussianKernel(0.5), not {kernel!r}.")
    kernel.check(sample.manifold.embed(sample.pilot[:1000]))
    return kernel


def kernel_source(
    partition: Partition, scoring: Scoring, kernel: Kernel, most_exact: int, most: int = MOST_CANDIDATES
) -> Landmarks | ExactKernel:
    """Up to `most` landmarks if they keep nearly all of the trace, and else exact tiles.

    Past `most_exact` rows, and for rows in pieces, landmarks are used whatever they keep. Their features
    still have mean zero under the model, so a test on them stays valid.
    """
    exact = ExactKernel(scoring, kernel)
    if partition.is_held and partition.rows <= ALWAYS_EXACT:
        return exact
    found = accurate_landmarks(
        scoring, kernel, Rows.joined([sample.rows for sample, _ in partition.parts]), most
    )
    return found if found.accurate or not partition.is_held or partition.rows > most_exact else exact


@dataclass(frozen=True)
class Discrepancy:
    """The mean of h over all pairs of rows or, at order 0, the squared MMD between two sets of rows."""

    value: float
    route: str
    approximate: bool = False

    @classmethod
    def of(cls, source: Landmarks | ExactKernel, moments: Moments, partition: Partition) -> "Discrepancy":
        own, others = slice(partition.firsts[1]), slice(partition.firsts[1], None)
        gap, inverse_rows = moments.mean(own), 1 / moments.masses[own].sum()
        if source.scoring.degree == 0:
            gap, inverse_rows = gap - moments.mean(others), inverse_rows + 1 / moments.masses[others].sum()
        if isinstance(source, ExactKernel):
            return cls(float(gap @ gap), "exact tiles")
        # What landmarks lose off the diagonal has mean zero.
        value, rank = float(gap @ gap + source.lost * inverse_rows), len(source.places)
        if source.accurate:
            return cls(value, f"low rank ({rank})")
        return cls(value, f"{rank} landmarks (approximate)", approximate=True)


def reference_draws(model: Model, sample: Sample, streams: Streams) -> Sample:
    """The draws over which order 0 takes its mean."""
    count = max(REFERENCE_DRAWS, len(sample) if model.has_sampler else min(len(sample), constants.DRAWS[0]))
    return draw_beside(Observed(sample, Dependence()), model, count, streams("reference"))


def measured(partition: Partition, source: Landmarks | ExactKernel) -> Moments:
    if isinstance(source, ExactKernel):
        return exact_moments(partition, source)
    return accumulate(partition, [source])[0]


def discrepancy(
    sample: Sample, scoring: Scoring, kernel: Kernel, streams: Streams, *limits: int
) -> Discrepancy:
    """`limits` are those of `kernel_source`."""
    assert scoring.model
    samples = [sample] if scoring.degree else [sample, reference_draws(scoring.model, sample, streams)]
    partition = Partition.whole(*samples)
    source = kernel_source(partition, scoring, kernel, *limits)
    return Discrepancy.of(source, measured(partition, source), partition)


@tiled_work
def stein_kernel(
    x: Any, y: Any, model: Any, *, operator: int | SteinOperator = 1, kernel: Kernel, rng: Seed = None
) -> Array:
    """The matrix h(xᵢ, yⱼ), whose mean over draws of either argument from the model is zero.

    h is the kernel with the Stein operator applied to each of its two arguments.

    Parameters
    ----------
    x, y : array_like
        Samples on the model's manifold.
    model : Model or family
        A family is fitted to `x`.
    operator : {0, 1, 2} or SteinOperator
    kernel : Kernel
    rng : int or numpy.random.Generator, optional
        Used at order 0, which centres the kernel on draws from the model.

    References
    ----------
    Xu and Matsuda (2021), Interpretable Stein goodness-of-fit tests on Riemannian manifolds, ICML.

    Examples
    --------
    For the standard normal law, h(x, x) is x² + 1/bandwidth².

    >>> import manifoldstein as ms
    >>> ms.stein_kernel([2.0], [2.0], ms.Normal(0, 1), kernel=ms.GaussianKernel(1))
    array([[5.]])
    """
    sample, model = resolve(x, model, least=1)
    stein, kernel = as_operator(operator), checked_kernel(kernel, sample)
    other = Sample.of(y, model.manifold)
    if len(sample) * len(other) > MOST_PAIRS:
        raise ValueError(
            f"A matrix of {len(sample):,} × {len(other):,} is past the limit of {MOST_PAIRS:,} entries. "
            "ksd gives its mean without building it."
        )
    rows, columns = (scored(model, stein, each.points, kernel) for each in (sample, other))
    matrix = gram_matrix(kernel, rows, columns)
    if stein.degree:
        return matrix
    draws = reference_draws(model, sample, Streams(rng)).spread(5 * REFERENCE_DRAWS)
    reference = scored(model, stein, draws, kernel)

    def mean_over_draws(points: Array) -> Array:
        chunks = (scored(model, stein, points[i : i + TILE], kernel) for i in range(0, len(points), TILE))
        return np.concatenate([gram_matrix(kernel, chunk, reference).mean(axis=1) for chunk in chunks])

    left, right, both = map(mean_over_draws, (rows.points, columns.points, draws))
    return np.asarray(matrix - left[:, None] - right + both.mean())


@tiled_work
def ksd(
    x: Any,
    model: Any,
    *,
    operator: int | SteinOperator = 1,
    kernel: Kernel | None = None,
    statistic: str = "V",
    rng: Seed = None,
) -> float:
    """The squared kernel Stein discrepancy: the mean of `stein_kernel` over pairs of points.

    Parameters
    ----------
    x : array_like
        A sample on the model's manifold.
    model : Model or family
        A family is fitted to `x`.
    operator : {0, 1, 2} or SteinOperator
    kernel : Kernel, optional
        By default, the Gaussian kernel at the median distance between points, with each Euclidean
        column divided by its median difference.
    statistic : {"V", "U"}
        "U" leaves out each point's pair with itself. It is unbiased, and can be negative.
    rng : int or numpy.random.Generator, optional
        Used at order 0, which compares `x` with draws from the model.

    References
    ----------
    Xu and Matsuda (2021), Interpretable Stein goodness-of-fit tests on Riemannian manifolds, ICML.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMises(0, 2).sample(200, rng=0)
    >>> ms.ksd(x, ms.VonMises(0, 2)) < ms.ksd(x, ms.VonMises(1, 2))
    True
    """
    if statistic not in ("V", "U"):
        raise ValueError(f"statistic must be 'V' or 'U', not {statistic!r}.")
    (sample, model), stein = resolve(x, model, least=2), as_operator(operator)
    kernel = checked_kernel(kernel or default_kernel(sample.manifold, sample.pilot, stein), sample)
    scoring, n = Scoring.of(model, stein, kernel), len(sample)
    partition = Partition.whole(
        *([sample] if stein.degree else [sample, reference_draws(model, sample, Streams(rng))])
    )
    source = kernel_source(partition, scoring, kernel, MOST_ROWS_IN_PAIRS)
    if isinstance(source, Landmarks) and not source.accurate:
        if partition.rows > MOST_ROWS_IN_PAIRS:
            raise ValueError(
                f"The kernel's rank is not low here, and all pairs of {n:,} rows would take too long. "
                "Use ksd_test, which stays valid on landmarks, or a wider kernel, or fewer rows."
            )
        partition = Partition.whole(*(Sample(each.manifold, each.points) for each, _ in partition.parts))
        source = ExactKernel(scoring, kernel)
    moments = measured(partition, source)
    value = Discrepancy.of(source, moments, partition).value
    if statistic == "V":
        return value
    diagonal = sample.mean(lambda rows: rows.total(gram_diagonal(kernel, stein.degree, scoring(rows))))
    if stein.degree == 0:
        data_mean, model_mean = moments.mean(slice(1)), moments.mean(slice(1, None))
        diagonal = diagonal - (2 * data_mean - model_mean) @ model_mean
    return float((n * value - diagonal) / (n - 1))

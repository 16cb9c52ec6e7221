"""The Stein kernel and the kernel Stein discrepancy, as numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed
from manifoldstein.calibration.model_design import draws_beside
from manifoldstein.data.sample import Sample
from manifoldstein.kernels import GaussianKernel, Kernel, median_distance
from manifoldstein.models.family import resolve
from manifoldstein.models.model import Model
from manifoldstein.stein.gram import TILE, ScoredPoints, gram_matrix
from manifoldstein.stein.operators import SteinOperator, as_operator
from manifoldstein.stein.partition import Partition, ScoredRows
from manifoldstein.stein.routes import APPROXIMATE, Summary, summarize
from manifoldstein.threads import tiled_work

REFERENCE_DRAWS = 4000
MOST_CHAIN_DRAWS = 20_000
MOST_PAIRS = 10**9  # in a matrix, of 8 GB
MOST_ROWS_IN_PAIRS = 200_000  # minutes of work


def scored(model: Model, operator: SteinOperator, points: Array) -> ScoredPoints:
    scores = model.finite_scores(points) if operator.degree else points
    return ScoredPoints(model.manifold, operator, points, scores)


def scored_rows(model: Model, operator: SteinOperator, partition: Partition) -> ScoredRows:
    return ScoredRows(partition, partial(scored, model, operator))


def checked_kernel(kernel: Kernel | None, sample: Sample) -> Kernel:
    """The user's kernel, or the Gaussian one at the median distance."""
    if kernel is None:
        return GaussianKernel(median_distance(sample.manifold, sample.pilot))
    if not isinstance(kernel, Kernel):
        raise ValueError(f"kernel must be a kernel, such as GaussianKernel(0.5), not {kernel!r}.")
    kernel.check(sample.manifold.embed(sample.pilot[:1000]))
    return kernel


def _reference(model: Model, sample: Sample, rng: np.random.Generator) -> Sample:
    """The draws over which order 0 takes its mean."""
    count = len(sample) if model.has_sampler else min(len(sample), MOST_CHAIN_DRAWS)
    return draws_beside(sample, model, max(REFERENCE_DRAWS, count), None, rng)


@tiled_work
def stein_kernel(
    x: Any, y: Any, model: Any, *, operator: int | SteinOperator = 1, kernel: Kernel, rng: Seed = None
) -> Array:
    """The matrix h(xᵢ, yⱼ), whose mean over draws of either argument from the model is zero.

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
    """
    sample, model = resolve(x, model, least=1)
    stein, kernel = as_operator(operator), checked_kernel(kernel, sample)
    other = Sample.of(y, model.manifold)
    if len(sample) * len(other) > MOST_PAIRS:
        raise ValueError(
            f"A matrix of {len(sample):,} × {len(other):,} is past the limit of {MOST_PAIRS:,} entries. "
            "ksd gives its mean without building it."
        )
    rows, columns = (scored(model, stein, each.points) for each in (sample, other))
    matrix = gram_matrix(kernel, rows, columns)
    if stein.degree:
        return matrix
    draws = scored(
        model, stein, _reference(model, sample, np.random.default_rng(rng)).spread(REFERENCE_DRAWS * 5)
    )

    def mean_over_draws(points: Array) -> Array:
        chunks = (scored(model, stein, points[i : i + TILE]) for i in range(0, len(points), TILE))
        return np.concatenate([gram_matrix(kernel, chunk, draws).mean(axis=1) for chunk in chunks])

    left, right, both = (mean_over_draws(part.points) for part in (rows, columns, draws))
    return np.asarray(matrix - left[:, None] - right + both.mean())


def v_statistic(summary: Summary, partition: Partition) -> float:
    """The mean of h over all pairs of rows. What landmarks lost off the diagonal has mean zero."""
    mean = partition.mean(summary.sums)
    return float(mean @ mean + partition.mean(summary.lost)[0] / partition.rows)


def mean_gap(summary: Summary, means: Callable[[Array], tuple[Array, Array]], n: int, m: int) -> float:
    """The V-statistic of MMD², given the way from sums to the means over samples of n and of m rows."""
    lost = means(summary.lost)
    return float(np.sum(np.subtract(*means(summary.sums)) ** 2) + lost[0][0] / n + lost[1][0] / m)


def discrepancy(
    sample: Sample,
    model: Model,
    operator: SteinOperator,
    kernel: Kernel,
    rng: np.random.Generator,
    most_exact: int,
) -> tuple[float, float, str]:
    """The mean of h over all pairs of rows, its mean over the diagonal, and the route taken."""
    samples = [sample] if operator.degree else [sample, _reference(model, sample, rng)]
    partition = Partition.whole(*samples)
    summary = summarize(scored_rows(model, operator, partition), kernel, most_exact)
    if summary.approximate and not partition.held and partition.rows <= most_exact:
        partition = Partition.whole(*(Sample(each.manifold, each.points) for each in samples))
        summary = summarize(scored_rows(model, operator, partition), kernel, most_exact)
    diagonal = float(summary.diagonal[0, 0] / len(sample))
    if operator.degree:
        return v_statistic(summary, partition), diagonal, summary.route

    def means(sums: Array) -> tuple[Array, Array]:
        return sums[0] / partition.sizes[0], sums[1] / partition.sizes[1]

    data_mean, model_mean = means(summary.sums)
    diagonal -= float((2 * data_mean - model_mean) @ model_mean)
    return mean_gap(summary, means, *partition.sizes), diagonal, summary.route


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
        By default, the Gaussian kernel at the median distance between points.
    statistic : {"V", "U"}
        "U" leaves out each point's pair with itself. It is unbiased, and can be negative.
    rng : int or numpy.random.Generator, optional
        Used at order 0, which compares `x` with draws from the model.
    """
    if statistic not in ("V", "U"):
        raise ValueError(f"statistic must be 'V' or 'U', not {statistic!r}.")
    sample, model = resolve(x, model, least=2)
    stein, kernel = as_operator(operator), checked_kernel(kernel, sample)
    value, diagonal, route = discrepancy(
        sample, model, stein, kernel, np.random.default_rng(rng), MOST_ROWS_IN_PAIRS
    )
    if route.endswith(APPROXIMATE):
        raise ValueError(
            f"The kernel's rank is not low here, and all pairs of {len(sample):,} rows would take too long. "
            "Use ksd_test, which stays valid on landmarks, or a wider kernel, or fewer rows."
        )
    return value if statistic == "V" else (len(sample) * value - diagonal) / (len(sample) - 1)

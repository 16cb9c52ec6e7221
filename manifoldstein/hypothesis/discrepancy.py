"""The Stein kernel and the kernel Stein discrepancy, as numbers."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed
from manifoldstein.geometry.sample import Sample
from manifoldstein.kernels import GaussianKernel, Kernel, median_distance
from manifoldstein.models.family import resolve
from manifoldstein.models.model import Model
from manifoldstein.stein.gram import TILE, ScoredPoints, gram_matrix
from manifoldstein.stein.operators import SteinOperator, as_operator
from manifoldstein.stein.partition import Partition
from manifoldstein.stein.routes import Summary, summarize
from manifoldstein.threads import tiled_work

REFERENCE_DRAWS = 4000


def scored(model: Model, operator: SteinOperator, points: Array) -> ScoredPoints:
    scores = model.finite_scores(points) if operator.degree else points
    return ScoredPoints(model.manifold, operator, points, scores)


def checked_kernel(kernel: Kernel | None, sample: Sample) -> Kernel:
    """The user's kernel, or the Gaussian one at the median distance."""
    if kernel is None:
        return GaussianKernel(median_distance(sample.manifold, sample.points))
    if not isinstance(kernel, Kernel):
        raise ValueError(f"kernel must be a kernel, such as GaussianKernel(0.5), not {kernel!r}.")
    kernel.check(sample.manifold.embed(sample.points[:1000]))
    return kernel


def _reference(model: Model, sample: Sample, rng: np.random.Generator) -> Array:
    """The draws over which order 0 takes its mean."""
    return model.draw(max(REFERENCE_DRAWS, len(sample)), rng, sample.points)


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
    rows, columns = (scored(model, stein, s.points) for s in (sample, Sample.of(y, model.manifold)))
    matrix = gram_matrix(kernel, rows, columns)
    if stein.degree:
        return matrix
    draws = scored(model, stein, _reference(model, sample, np.random.default_rng(rng)))

    def mean_over_draws(points: Array) -> Array:
        chunks = (scored(model, stein, points[i : i + TILE]) for i in range(0, len(points), TILE))
        return np.concatenate([gram_matrix(kernel, chunk, draws).mean(axis=1) for chunk in chunks])

    left, right, both = (mean_over_draws(part.points) for part in (rows, columns, draws))
    return np.asarray(matrix - left[:, None] - right + both.mean())


def v_statistic(summary: Summary, blocks: int) -> float:
    """The mean of h over all pairs of rows. What landmarks lost off the diagonal has mean zero."""
    total = summary.sums[:blocks].sum(axis=0)
    return float(total @ total + summary.lost.sum()) / len(summary.lost) ** 2


def mean_gap(first: Array, second: Array, lost: Array, n: int) -> float:
    """The V-statistic of MMD², from the mean features of the first n rows and of the others."""
    return float(np.sum((first - second) ** 2) + lost[:n].mean() / n + lost[n:].mean() / len(lost[n:]))


def discrepancy(
    sample: Sample,
    model: Model,
    operator: SteinOperator,
    kernel: Kernel,
    rng: np.random.Generator,
    most_exact: float = np.inf,
) -> tuple[float, float, str]:
    """The mean of h over all pairs of rows, its mean over the diagonal, and the route taken."""
    n = len(sample)
    if operator.degree:
        data = scored(model, operator, sample.points)
        summary = summarize(data, kernel, Partition.consecutive(n), most_exact)
        return v_statistic(summary, 1), float(summary.diagonal.mean()), summary.route
    draws = _reference(model, sample, rng)
    pooled = scored(model, operator, np.concatenate([sample.points, draws]))
    summary = summarize(pooled, kernel, Partition.consecutive(n, len(draws)), most_exact)
    data_mean, model_mean = summary.sums[0] / n, summary.sums[1] / len(draws)
    diagonal = summary.diagonal[:n].mean() - (2 * data_mean - model_mean) @ model_mean
    return mean_gap(data_mean, model_mean, summary.lost, n), float(diagonal), summary.route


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
    value, diagonal, _ = discrepancy(
        sample, model, as_operator(operator), checked_kernel(kernel, sample), np.random.default_rng(rng)
    )
    return value if statistic == "V" else (len(sample) * value - diagonal) / (len(sample) - 1)

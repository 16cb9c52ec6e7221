"""The maximum mean discrepancy test."""

from dataclasses import replace
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed, row_dot
from manifoldstein.calibration.dependence import Blocking
from manifoldstein.calibration.forms import quadratic_forms
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.hypothesis.comparison import AgainstModel, AgainstSample, Comparison, compare_with
from manifoldstein.hypothesis.discrepancy import checked_kernel, mean_gap
from manifoldstein.hypothesis.ksd import LEAST_POINTS
from manifoldstein.hypothesis.results import KernelResult, Probe
from manifoldstein.kernels import GaussianKernel, Kernel, kernel_length
from manifoldstein.stein.operators import Order
from manifoldstein.stein.partition import pooled_pilot
from manifoldstein.stein.routes import MOST_EXACT, summarize
from manifoldstein.threads import tiled_work

SCALES = {"middle": 1.0, "fine": 0.35, "finest": 0.12}  # bandwidths, as shares of the median distance
SIDE_SCALE_EFFORT = 4000, 600  # the most rows for exact tiles, and the most landmarks


def _quadratic(comparison: Comparison, kernel: Kernel | None, rng: np.random.Generator) -> KernelResult:
    design, rows = comparison.design(Order(0), rng)
    main = checked_kernel(kernel, Sample(comparison.sample.manifold, design.partition.pilot))
    kernels: dict[str, Kernel] = {"given": main}
    if kernel is None:
        kernels = {name: GaussianKernel(share * kernel_length(main)) for name, share in SCALES.items()}
    summaries = [
        summarize(rows, each, *SIDE_SCALE_EFFORT) if index else summarize(rows, each, MOST_EXACT)
        for index, each in enumerate(kernels.values())
    ]
    probes = []
    for (name, each), summary in zip(kernels.items(), summaries, strict=True):
        (form,) = quadratic_forms(design, design.terms(summary.sums, False))
        probes.append(Probe(name, 0, kernel_length(each), 1 + (name == "middle"), form, form))
    statistic = design.n * mean_gap(
        summaries[0], design.means, design.data_rows, design.partition.rows - design.data_rows
    )
    return KernelResult.of(
        probes, "MMD test", comparison.sample, comparison.other, statistic, main, Order(0), summaries[0].route
    )


def _linear(comparison: Comparison, kernel: Kernel | None, rng: np.random.Generator) -> KernelResult:
    """Each row of one half has one feature: its kernel with one row of the other half of each sample."""
    sample, manifold = comparison.sample, comparison.sample.manifold
    if isinstance(comparison, AgainstModel):
        draws = Sample(manifold, comparison.draws(len(sample), rng).points)
        both = AgainstSample(
            Sample(manifold, sample.points), draws, (comparison.blocking,) * 2, True, comparison.grid
        )
    else:
        assert isinstance(comparison, AgainstSample)
        both = comparison
        if not both.paired and all(blocking.kind == "independent" for blocking in both.blockings):
            # Pairs at random, as many as the smaller sample has rows: a pair's anchors then cancel.
            count = min(len(sample), len(both.other))
            x, y = (
                Sample(manifold, each.points[rng.permutation(len(each))[:count]])
                for each in (sample, both.other)
            )
            both = AgainstSample(
                x, y, (Blocking.at_random(count, int(rng.integers(2**62))),) * 2, True, both.grid
            )
    main = checked_kernel(kernel, Sample(manifold, pooled_pilot([both.sample, both.other])))
    *anchors, rest = both.halves(rng)

    def feature(points: Array) -> Array:
        # Rows with the same number in their sample share anchors, so that the terms are Gretton's.
        position, numbers = manifold.embed(points), np.arange(len(points))
        chords = (position - manifold.embed(part[numbers % len(part)]) for part in anchors)
        own, other = (main.profile(row_dot(chord, chord), 0) for chord in chords)
        return np.asarray(own - other)[:, None]

    x, y = (each.mapped(feature, Euclidean(1)) for each in (rest.sample, rest.other))
    design, rows = replace(rest, sample=x, other=y).design(Order(0), rng)
    sums = rows.sums(lambda data: data.points, 1, 1 << 14)
    (form,) = quadratic_forms(design, design.terms(sums, False), excess_only=True)
    probe = Probe("given" if kernel else "middle", 0, kernel_length(main), 1, form, form)
    estimate = float(np.subtract(*design.means(sums))[0])
    return KernelResult.of(
        [probe], "Linear-time MMD test", sample, comparison.other, estimate, main, Order(0), "disjoint pairs"
    )


@tiled_work
def mmd_test(
    x: Any,
    y: Any,
    *,
    manifold: Any = None,
    kernel: Kernel | None = None,
    linear: bool = False,
    paired: bool = False,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rng: Seed = None,
) -> KernelResult:
    """Test whether two samples have the same distribution, by their maximum mean discrepancy.

    Parameters
    ----------
    x, y, manifold, paired, dependence, groups, resolution, rng
        As for `me_test`.
    kernel : Kernel, optional
        By default three Gaussian kernels share one p-value.
    linear : bool
        Use the linear-time estimate, with one kernel. It is much less powerful, and is for comparisons.

    Returns
    -------
    KernelResult
        Its statistic is nm/(n + m) times the V-statistic of MMD², or n times against a model.
        With `linear` it is the unbiased estimate of MMD² itself.
    """
    generator = np.random.default_rng(rng)
    comparison = compare_with(
        x,
        y,
        LEAST_POINTS * (1 + linear),
        generator,
        manifold=manifold,
        paired=paired,
        dependence=dependence,
        groups=groups,
        resolution=resolution,
    )
    return (_linear if linear else _quadratic)(comparison, kernel, generator)

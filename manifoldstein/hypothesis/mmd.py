"""The maximum mean discrepancy test."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, overload

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, Seed, row_dot
from manifoldstein.data.dependence import Dependence
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.partition import pooled_pilot
from manifoldstein.engine.scoring import Scoring
from manifoldstein.engine.tiles import ExactKernel, exact_moments
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import rescaled
from manifoldstein.hypothesis import components
from manifoldstein.hypothesis.default_test import DefaultTest
from manifoldstein.hypothesis.discrepancy import (
    ALWAYS_EXACT,
    Discrepancy,
    checked_kernel,
    default_kernel,
    discrepancy,
)
from manifoldstein.hypothesis.finding import Finding, Probe
from manifoldstein.hypothesis.ksd import LEAST_POINTS, one_kernel
from manifoldstein.hypothesis.question import Question, about_either
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.hypothesis.sample_results import SamplesResult
from manifoldstein.hypothesis.samples import observe_all
from manifoldstein.hypothesis.several import several_samples_test
from manifoldstein.kernels import Kernel, kernel_length
from manifoldstein.models.model import Model
from manifoldstein.nulls.choose import draw_beside
from manifoldstein.nulls.combine import Statistic
from manifoldstein.stein.operators import Order
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work


def _several_scales(question: Question, streams: Streams) -> tuple[Finding, Kernel, Discrepancy]:
    finding, probes = DefaultTest(lambda _: components.TWO_SAMPLES, Order(0), True)(question, streams)
    sample, partition = question.x.sample, probes.calibration.partition
    if isinstance(model := question.other, Model):
        kernel = default_kernel(sample.manifold, sample.pilot, Order(0))
        return (
            finding,
            kernel,
            discrepancy(sample, Scoring.of(model, Order(0), kernel), kernel, streams, 0, 256),
        )
    own = probes.at_median(stein=False)
    assert own
    kernel, value = own
    if value.approximate and partition.rows <= ALWAYS_EXACT:
        whole, exact = partition.whole(sample, model.sample), ExactKernel(probes.flat, kernel)
        value = Discrepancy.of(exact, exact_moments(whole, exact), whole)
    return finding, kernel, value


def _quadratic(question: Question, kernel: Kernel | None, streams: Streams) -> KernelResult:
    if kernel is None:
        finding, kernel, value = _several_scales(question, streams)
    else:
        finding, value = one_kernel(question, Order(0), kernel, streams)
    size = 1 / sum(1 / len(each.sample) for each in question.samples)
    return finding.as_result("MMD test", question.facts(), size * value.value, kernel, Order(0), value.route)


def default_mmd_test(question: Question, streams: Streams) -> KernelResult:
    """`mmd_test` with no kernel, on checked inputs."""
    return question.answered(partial(_quadratic, kernel=None, streams=streams))


@dataclass(frozen=True)
class _DisjointPairs(FeatureMap):
    """A row's kernel with one training row of the first sample, less that with one of the second.

    Rows with the same number share those, so that the terms are Gretton's.
    """

    space: Manifold
    kernel: Kernel
    anchors: tuple[Array, Array]

    width = 1

    def __call__(self, rows: Rows) -> Array:
        position = self.space.embed(rows.points)
        chords = (position - self.space.embed(part[rows.numbers % len(part)]) for part in self.anchors)
        own, other = (self.kernel.profile(row_dot(chord, chord), 0) for chord in chords)
        return np.asarray(own - other)[:, None]


def _in_pairs(question: Question, rng: np.random.Generator) -> Question:
    """With each row paired to a draw or, at random, to a row of the other sample: its anchors then cancel."""
    x, other, manifold = question.x, question.other, question.manifold
    if isinstance(other, Model):
        draws = draw_beside(x, other, len(x.sample), rng).points[: len(x.sample)]
        x = replace(x, sample=Sample(manifold, x.sample.points))
        return replace(question, x=x, other=replace(x, sample=Sample(manifold, draws)), paired=True)
    if question.paired or not (x.is_plain and other.is_plain):
        return question
    count = min(len(x.sample), len(other.sample))

    def some(each: Observed) -> Observed:
        return Observed(
            Sample(manifold, each.sample.points[rng.permutation(len(each.sample))[:count]]), Dependence()
        )

    return replace(question.changed(some), paired=True)


def _linear(question: Question, kernel: Kernel | None, streams: Streams) -> KernelResult:
    rng = streams("linear")
    both, scale = _in_pairs(question, rng), "given" if kernel else "middle"
    pilot = pooled_pilot([each.sample for each in both.samples])
    kernel, seed = kernel or default_kernel(both.manifold, pilot.points, Order(0)), int(rng.integers(2**62))
    (x_anchors, x), (y_anchors, y) = (
        each.split(seed, most_trained=len(each.sample)) for each in both.samples
    )
    calibration = replace(both, x=x, other=y).calibrate(0, 0, constants.RESAMPLES // 2, rng)
    (total,) = calibration.run(
        [_DisjointPairs(rescaled(both.manifold, kernel.scales), kernel, (x_anchors, y_anchors))]
    )
    probe = Probe(
        components.Entry("kernel", 1, scale, None),
        Statistic(total, excess_only=True),
        0,
        kernel_length(kernel),
    )
    estimate, finding = float(total.totals[0, 0] / total.n), Finding.of([probe], calibration)
    return finding.as_result(
        "Linear-time MMD test", question.facts(), estimate, kernel, Order(0), "disjoint pairs"
    )


@overload
def mmd_test(x: Any, y: Any, **options: Any) -> KernelResult: ...


@overload
def mmd_test(x: Any, y: Any, third: Any, /, *others: Any, **options: Any) -> SamplesResult: ...


@tiled_work  # type: ignore[misc]
def mmd_test(
    x: Any,
    y: Any,
    *others: Any,
    manifold: Any = None,
    kernel: Kernel | None = None,
    linear: bool = False,
    paired: bool = False,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
    rng: Seed = None,
) -> KernelResult | SamplesResult:
    """Test whether two or more samples have the same distribution, by their maximum mean discrepancy.

    MMD² is E k(x, x′) + E k(y, y′) - 2 E k(x, y). Independent samples are calibrated by permutation.

    Parameters
    ----------
    x, y, manifold, paired, weights, counts, dependence, groups, resolution, rounding, rng
        As for `me_test`.
    *others : samples
        With three or more samples the statistic is Σ nⱼ MMD²(sample j, all samples), and the result says
        which pairs differ. `weights`, `counts` and `groups` are then tuples, with an entry for each sample.
    kernel : Kernel, optional
        By default several Gaussian kernels and the low moments share one p-value.
    linear : bool
        Use the linear-time estimate, with one kernel. It is much less powerful, and is for comparisons.

    Returns
    -------
    KernelResult
        Its statistic is nm/(n + m) times the V-statistic of MMD², or n times against a model.
        With `linear` it is the unbiased estimate of MMD² itself.
    SamplesResult
        For three or more samples.

    References
    ----------
    Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012), A kernel two-sample test, JMLR 13.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x, y = ms.VonMises(0, 4).sample(60, rng=0), ms.VonMises(0.7, 4).sample(40, rng=1)
    >>> ms.mmd_test(x, y, manifold=ms.Circle(), rng=0).pvalue < 0.01
    True
    """
    stated, least = Stated(dependence, groups, resolution, rounding), LEAST_POINTS * (1 + linear)
    if others:
        if kernel is not None or linear or paired:
            raise ValueError("kernel, linear and paired are for two samples. Compare the samples two by two.")
        samples, sizes = observe_all((x, y, *others), manifold, least, stated, weights, counts)
        return several_samples_test(samples, sizes, Streams(rng))
    question = about_either(x, y, least, stated, manifold, paired, weights=weights, counts=counts)
    kernel = None if kernel is None else checked_kernel(kernel, question.x.sample)
    return question.answered(partial(_linear if linear else _quadratic, kernel=kernel, streams=Streams(rng)))

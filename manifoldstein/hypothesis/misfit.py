"""The map of the misfit: counts in balls of many sizes, on all rows, under one calibration."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, Seed
from manifoldstein.data.observed import Stated
from manifoldstein.data.sample import Sample
from manifoldstein.engine.accumulate import accumulate
from manifoldstein.engine.partition import Partition, pooled_pilot
from manifoldstein.features.counts import Balls, Blur, LowDensity
from manifoldstein.features.depth import Heights
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.distances import distance_on
from manifoldstein.geometry.units import column_scales
from manifoldstein.hypothesis.misfit_result import MisfitMap, MisfitRegion
from manifoldstein.hypothesis.question import Question, about_either, is_model
from manifoldstein.hypothesis.results import Effect
from manifoldstein.hypothesis.row_question import RowQuestion
from manifoldstein.hypothesis.row_test import RowData
from manifoldstein.hypothesis.scenes import scenes_of
from manifoldstein.models.conditional.laws import RowFamily, RowLaws
from manifoldstein.models.conditional.shared import by_row
from manifoldstein.models.family import as_model_or_family, model_for
from manifoldstein.models.model import Model
from manifoldstein.nulls.combine import simulation_error
from manifoldstein.nulls.counts import Counts
from manifoldstein.plots.panels import LEVEL
from manifoldstein.plots.ranks import RankCurve
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work

LEAST_POINTS = 10
FEW_BLOCKS = 20  # with fewer, even an empty region is seldom significant


def _distinct(balls: Balls, counts: Counts) -> Array:
    """Significant balls, the strongest first. No two of one sign overlap, and none holds another's centre.

    A wide ball can be significant through a narrow misfit within it, so sharp contrasts are taken first.
    """
    places, radii = balls.places, balls.distance.of_gaps(balls.rims)
    left = np.flatnonzero((counts.pvalues <= LEVEL) & (counts.scores * counts.deviances > 0))
    own, expected = counts.own[left], counts.expected[left]
    contrast = (own - expected) / (own + expected)
    left = left[np.argsort(-np.abs(counts.deviances[left]) * contrast**2)]
    taken = []
    while len(left):
        best, left = left[0], left[1:]
        taken.append(best)
        if len(left):
            alike = counts.scores[left] * counts.scores[best] > 0
            room = np.where(alike, radii[left] + radii[best], np.maximum(radii[left], radii[best]))
            left = left[balls.distance(places[left], places[[best]])[:, 0] > room]
    taken.sort(key=lambda ball: (counts.pvalues[ball], -abs(counts.deviances[ball])))
    return np.array(taken, dtype=int)


def _regions(question: Question, balls: Balls, counts: Counts, partition: Partition) -> list[MisfitRegion]:
    taken, manifold = _distinct(balls, counts), question.manifold
    places, rims = balls.places[taken], balls.rims[taken]
    own, expected = counts.own[taken], counts.expected[taken]
    if len(taken) and question.recordings:  # the test moved the rows within their cells
        samples = Partition.whole(question.x.sample, partition.parts[1][0])
        (moments,) = accumulate(samples, [Balls(balls.distance, places, (rims,), Blur())])
        own, expected = moments.sums[0], moments.sums[1] * counts.n / counts.m
    regions = []
    for index, ball in enumerate(taken):
        if (own[index] - expected[index]) * counts.scores[ball] <= 0:
            continue
        place = manifold.unpack(manifold.written_like(places[[index]], question.x.sample.pilot))
        regions.append(
            MisfitRegion(
                location=_only(place),
                radius=float(balls.distance.of_gaps(rims[index])),
                observed=round(own[index]) if question.x.sample.weights is None else float(own[index]),
                expected=float(expected[index]),
                excess=bool(counts.scores[ball] > 0),
                pvalue=float(counts.pvalues[ball]),
            )
        )
    return regions


def _only(points: Any) -> Any:
    """The one point of a sample, which on a product is a tuple."""
    return tuple(map(_only, points)) if isinstance(points, tuple) else points[0]


def _effect(counts: Counts) -> Effect:
    """That of the strongest ball, with an interval that allows for its having been chosen."""
    best = np.argmax(np.abs(counts.scores))
    size = abs(counts.own[best] - counts.expected[best]) / counts.n / np.sqrt(counts.row_variances[best])
    margin = size * counts.threshold(LEVEL) / max(abs(counts.scores[best]), 1e-3)
    return Effect(float(size), float(max(size - margin, 0)), float(size + margin))


def _rank_curve(counts: Counts) -> RankCurve:
    low, high = counts.band(LEVEL) / counts.n
    return RankCurve(counts.others / counts.m, counts.own / counts.n, low, high, float(counts.pvalues.min()))


def _mapped(question: Question, streams: Streams) -> MisfitMap:
    rng, n, other = streams("map"), len(question.x.sample), question.other
    least, most = constants.MAP_DRAWS
    if isinstance(other, Model) and not other.has_sampler:
        most = constants.DRAWS[0]
    draws = max(int(np.clip(24 * n, least, most)), min(3 * n, 3 * question.draws_for_mean(0) // 2))
    calibration = question.calibrate(draws, 0, constants.RESAMPLES // 2, rng)
    partition, blur = calibration.partition, Blur(question.recordings)
    # The pilot may hold draws alone. This pool has the data's strays too, and treats all rows alike.
    pool = pooled_pilot([sample for sample, _ in partition.parts])
    scales = column_scales(question.manifold, pool.points)
    centres = int(np.clip(1.5 * min(len(each.sample) for each in question.samples), *constants.MAP_CENTRES))
    balls = Balls.covering(pool, distance_on(question.manifold, scales), centres, blur, rng)
    ranks = None
    if isinstance(other, Model) and other.has_log_density and not isinstance(other, RowLaws):
        ranks = LowDensity.of(Heights(other), partition.pilot, blur)
    moments, statistics = calibration.measure([balls, ranks] if ranks else [balls])
    resampled = calibration.resample(moments, statistics)
    counts, curve = Counts.of(calibration, moments[0], resampled[0], balls.scales), None
    if any(each.sample.weights is not None for each in question.samples):
        first, second = (balls.heaviest(sample.rows) for sample, _ in partition.parts)
        counts = replace(counts, least_dispersion=(counts.m * first + counts.n * second) / partition.rows)
    if isinstance(other, RowLaws):  # tight laws vary little, but beside them a wide one's counts are Poisson
        counts = replace(counts, least_dispersion=np.maximum(counts.least_dispersion, 1))
    if ranks:
        curve = _rank_curve(Counts.of(calibration, moments[1], resampled[1], np.zeros(ranks.width, int)))
    regions, pvalue = _regions(question, balls, counts, partition), float(counts.pvalues.min())
    facts, blocks = question.facts(), len(counts.resampled.terms)
    if blocks < min(FEW_BLOCKS, n):
        facts["notes"] += (f"With only {blocks} independent groups or stretches, a map can show little.",)
    return MisfitMap(
        test="Misfit map",
        statistic=float(np.abs(counts.scores).max()),
        pvalue=pvalue,
        pvalue_error=simulation_error(pvalue, len(counts.null), n, calibration.draws),
        effect=_effect(counts),
        calibration=f"{calibration.description}; over {balls.width} balls of {len(balls.limits)} sizes",
        null=counts.null,
        regions=tuple(regions),
        distance=str(balls.distance),
        scales=scales,
        scenes=scenes_of(question, partition.parts[1][0], regions, balls.distance),
        ranks=curve,
        **facts,
    )


@tiled_work
def misfit_map(
    x: Any,
    other: Any,
    *,
    manifold: Any = None,
    paired: bool = False,
    given: Any = None,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
    rng: Seed = None,
) -> MisfitMap:
    """Find the regions where `x` has too many points or too few.

    All rows are counted in some thousands of balls, from those that hold half of the points down to those
    that hold a few. Each count gets a score, the signed root of its likelihood ratio, which is ranked
    among the largest scores of resamples under the null. So if the null is true, the chance that any
    region is reported is at most 5%.

    Parameters
    ----------
    x : array_like
        At least 10 points.
    other : Model, family or array_like
        A model that can be sampled, a family to fit, or a second sample of any size from 10. With a law
        for each row, a ball's expected count is the sum of the rows' chances to lie in it.
    given : array_like, optional
        The covariates on which a conditional model depends.
    manifold, paired, weights, counts, dependence, groups, resolution, rounding, rng
        As for `me_test`.

    Returns
    -------
    MisfitMap

    References
    ----------
    Kulldorff (1997), A spatial scan statistic, Communications in Statistics: Theory and Methods 26.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Mixture([ms.VonMises(0, 2), ms.VonMises(2, 100)], [0.8, 0.2]).sample(500, rng=0)
    >>> region = ms.misfit_map(x, ms.VonMises(0, 2), rng=0).regions[0]
    >>> round(region.location), region.excess, region.observed > 3 * region.expected
    (2, True, True)
    """
    stated = Stated(dependence, groups, resolution, rounding)
    streams, columns = Streams(rng), {"weights": weights, "counts": counts}
    other = as_model_or_family(other) if is_model(other) else other
    if isinstance(other, RowLaws | RowFamily):
        space = other.manifold if isinstance(other, RowLaws) else other.manifold_of(x)
        if paired or (manifold is not None and as_manifold(manifold) != space):
            raise ValueError(f"{other} is a model on {space}: drop paired and manifold.")
        sample = Sample.of(x, space, LEAST_POINTS, given=given, **columns)
        question: Question = RowQuestion.of(
            RowData.of(sample, stated), by_row(model_for(sample, other)), streams
        )
    elif given is not None:
        raise ValueError("Here given is for conditional models. ksd_test checks any model along covariates.")
    else:
        question = about_either(x, other, LEAST_POINTS, stated, manifold, paired, **columns)
    return question.answered(partial(_mapped, streams=streams))

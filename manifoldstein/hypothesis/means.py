"""The test of a common or a stated mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr

from manifoldstein.arrays import Array, Seed
from manifoldstein.data.notes import about_sample
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.engine.partition import pooled_pilot
from manifoldstein.features.embedding import Embedding
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.means import Tangent, nearest
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.region import Region
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.turns import angle_between
from manifoldstein.geometry.units import column_scales, rescaled
from manifoldstein.hypothesis import reversal
from manifoldstein.hypothesis.question import with_order_checked
from manifoldstein.hypothesis.results import Effect
from manifoldstein.hypothesis.sample_results import MeanResult, in_brief
from manifoldstein.hypothesis.samples import compared_pairs, dependence_of, mid_cell, notes_of, observe_all
from manifoldstein.hypothesis.scales import is_undecided, resample_counts
from manifoldstein.nulls.combine import simulation_error
from manifoldstein.nulls.studentised import Equations, StudentisedFlips, best_step
from manifoldstein.nulls.tails import SMALLEST_PVALUE
from manifoldstein.nulls.terms import Terms
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work

LEAST_POINTS = 5
MOST_DIMENSIONS = 100
VAGUE = 0.35  # the standard error, in radians, of a mean that is hardly defined


@dataclass(frozen=True)
class _Mean:
    """One sample's embedded rows, as independent terms about an origin, and its own mean."""

    terms: Terms
    origin: Array
    own: Tangent
    examples: Array

    @classmethod
    def of(cls, observed: Observed, space: Manifold, rng: np.random.Generator) -> "_Mean":
        examples = observed.sample.spread(200)
        origin = space.embed(examples).mean(axis=0)
        terms = Terms.of(observed, Embedding(space, origin), rng)
        if len(terms) < space.dim + 2:
            raise ValueError(
                f"A mean in {space.dim} dimensions needs {space.dim + 2} independent rows, groups or "
                f"stretches in each sample, and one has {len(terms)}. mmd_test needs fewer."
            )
        return cls(terms, origin, nearest(space, origin + terms.mean, examples), examples)

    @property
    def position(self) -> Array:
        return np.asarray(self.origin + self.terms.mean)

    def errors(self) -> Array:
        """A root of the covariance of the sample's mean, in the embedding."""
        slope, basis = self.own.stiffness(self.position[None])[0], self.own.basis
        return np.asarray(self.terms.errors() @ basis @ np.linalg.pinv(slope) @ basis.T)

    @property
    def is_vague(self) -> bool:
        """Whether the point's own coordinates, such as angles, have a large standard error."""
        return bool(np.linalg.norm(self.errors() @ self.own.basis @ self.own.moves, 2) > VAGUE)

    def lead(self, place: Tangent) -> float:
        """By how many standard errors the rows are nearer to their own mean than to a place."""
        way = self.own.position - place.position
        if np.linalg.norm(way) < place.short.min():
            return 0.0
        nearer = (self.position - (self.own.position + place.position) / 2) @ way
        return float(max(nearer, 0) / (np.linalg.norm(self.terms.errors() @ way) + 1e-100))

    def far_side(self, place: Tangent) -> float:
        """Scheffé's p-value for the lead. It is needed as the equations also hold opposite the mean."""
        tail = stdtr(max(self.terms.effective - 1, 1), -self.lead(place))
        return max(float(chdtrc(len(self.origin), ndtri(max(tail, SMALLEST_PVALUE)) ** 2)), SMALLEST_PVALUE)


def _equations(means: Sequence[_Mean], place: Tangent) -> list[Equations]:
    slopes = place.stiffness(np.array([each.position for each in means]))
    equations = []
    for each, slope in zip(means, slopes, strict=True):
        sums = each.terms.sums + np.outer(each.terms.masses, each.origin - place.position)
        equations.append(Equations(replace(each.terms, sums=sums @ place.basis), slope))
    return equations


def _common(means: Sequence[_Mean]) -> Tangent:
    """The mean that suits all the samples best, with each weighted by its precision."""
    weights = np.array([1 / (np.sum(each.errors() ** 2) + 1e-300) for each in means])
    position = weights / weights.sum() @ np.array([each.own.position for each in means])
    examples = np.concatenate([*(each.own.point[None] for each in means), means[0].examples[:50]])
    place = nearest(means[0].own.space, position, examples)
    return place.towards(best_step(_equations(means, place)), examples)


def _compare(
    means: Sequence[_Mean], stated: Tangent | None, tests: int, rng: np.random.Generator
) -> tuple[float, StudentisedFlips, Tangent]:
    place = stated or _common(means)
    equations, (few, many) = _equations(means, place), resample_counts(tests)
    flips = StudentisedFlips.of(equations, stated is None, few, rng)
    if is_undecided(flips.pvalue, tests):
        flips = StudentisedFlips.of(equations, stated is None, many, rng)
    return min(flips.pvalue, *(len(means) * each.far_side(place) for each in means)), flips, place


def _effect(
    means: Sequence[_Mean], flips: StudentisedFlips, place: Tangent, is_stated: bool, pvalue: float
) -> dict[str, Any]:
    """The Mahalanobis distance between the means, in standard deviations of one independent term."""
    counts = np.array([each.terms.effective for each in means])
    size = counts.sum() if is_stated else np.mean(counts * (1 - counts / counts.sum()))
    distance = max(np.sqrt(max(flips.value - flips.freedom, 0)), *(each.lead(place) - 1 for each in means))
    low = max(distance - 1.96, 0) if pvalue <= 0.05 else 0
    needed = np.sqrt(max(np.quantile(flips.null, 0.95) - flips.freedom + 1, 1)) + 0.84
    return {
        "effect": Effect(*(float(each / np.sqrt(size)) for each in (distance, low, distance + 1.96))),
        "detectable": float(needed / np.sqrt(size)) if pvalue > 0.05 else None,
    }


def _reversal(
    samples: list[Observed], means: list[_Mean], flips: StudentisedFlips, angle: float, differ: bool
) -> dict[str, Any]:
    points, errors = [each.own.point for each in means], [each.errors() for each in means]
    critical = reversal.critical_angle(points, errors, float(np.quantile(flips.null, 0.95)))
    # The angle is exact only to first order, and must not contradict the p-value at the margin.
    critical = min(critical, angle) if differ else max(critical, angle)
    fields = {"critical_angle": critical, "reversal_class": reversal.reversal_class(critical, differ)}
    if len(points[0]) == 3 and all(each.sample.weights is None for each in samples):
        sizes = np.array([len(each.sample) for each in samples])
        lengths = np.linalg.norm([each.position for each in means], axis=1)
        fields["critical_angle_if_fisher"] = reversal.critical_angle_if_fisher(sizes, lengths)
    return fields


def _one_point(manifold: Manifold, point: Array) -> Any:
    """As users write it."""
    if isinstance(manifold, Product):
        return tuple(_one_point(factor, part[0]) for factor, part in manifold.parts(point[None]))
    return point if np.ndim(point) else float(point)


def _stated_point(manifold: Manifold, mean: Any) -> Array:
    if isinstance(manifold, Product) and isinstance(mean, tuple) and len(mean) == len(manifold.factors):
        return np.hstack(
            [np.ravel(_stated_point(*pair)) for pair in zip(manifold.factors, mean, strict=True)]
        )
    point = np.asarray(mean.as_matrix() if hasattr(mean, "as_matrix") else mean)
    if point.size != np.prod(manifold.shape):
        raise ValueError(
            f"mean must be one point of {manifold}, of shape {manifold.shape}, not {point.shape}."
        )
    try:
        return np.asarray(manifold.check(point.reshape(1, *manifold.shape))[0])
    except ValueError as error:
        raise ValueError(f"mean is not a point of {manifold}. {error}") from None


def _test(samples: list[Observed], sizes: tuple[int, ...], mean: Any, streams: Streams) -> MeanResult:
    manifold, rng = samples[0].sample.manifold, streams("means")
    whole = manifold.base if isinstance(manifold, Region) else manifold  # a mean may lie outside the region
    pilot = pooled_pilot([each.sample for each in samples], 1000).points
    space = rescaled(whole, column_scales(whole, pilot))
    means = [_Mean.of(each, space, rng) for each in samples]
    stated = None if mean is None else Tangent.at(space, _stated_point(whole, mean), pilot)
    pvalue, flips, place = _compare(means, stated, 1, rng)
    points = np.array([each.own.point for each in means])
    fields = _effect(means, flips, place, bool(stated), pvalue)

    def pair(i: int, j: int, tests: int) -> tuple[float, float | None]:
        return _compare([means[i], means[j]], None, tests, rng)[0], angle_between(whole, points[i], points[j])

    if len(means) == 1:
        fields["angle"] = angle_between(whole, points[0], place.point)
    elif len(means) == 2:
        fields["angle"] = angle_between(whole, points[0], points[1])
        if isinstance(whole, Sphere) and not stated:
            fields |= _reversal(samples, means, flips, fields["angle"], pvalue <= 0.05)
    elif not stated:
        fields["pairs"] = compared_pairs(len(means), pvalue, pair)
    notes = list(notes_of(samples))
    for index, each in enumerate(means):
        if whole.compact and each.is_vague:
            vague = "The mean is hardly defined, so the test says little about it."
            notes.append(about_sample(vague, index, f"Sample {index}"))
    against = f"the mean {in_brief(place.point)}" if stated else "one mean"
    if len(sizes) > 1:
        against += f" for {len(sizes)} samples, of {', '.join(map(str, sizes))} points"
    return MeanResult(
        test="Mean test",
        statistic=flips.value,
        pvalue=pvalue,
        pvalue_error=simulation_error(pvalue, len(flips.null), 0, 0),
        n=sum(sizes),
        sizes=sizes,
        manifold=repr(manifold),
        against=against,
        parameters={},
        calibration=f"{len(flips.null)} studentised sign flips on {dependence_of(samples)}",
        null=flips.null,
        notes=tuple(notes),
        means=whole.unpack(whole.written_like(points, pilot)),
        mean=_one_point(whole, whole.written_like(place.point[None], pilot)[0]),
        **fields,
    )


@tiled_work
def mean_test(
    x: Any,
    *others: Any,
    manifold: Any = None,
    mean: Any = None,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
    rng: Seed = None,
) -> MeanResult:
    """Test whether samples have a common mean, or a stated one. Their spreads and shapes may differ.

    The mean is the point nearest to the average of the embedded rows: the mean direction, the principal
    axis, the projected mean rotation, or the ordinary mean. The statistic is Σ dⱼᵀVⱼ⁻¹dⱼ, where dⱼ is the
    mean offset of sample j along the manifold from the common mean, and Vⱼ its estimated covariance. It is
    calibrated by flipping the signs of the rows' offsets, and studentising each resample anew.

    Parameters
    ----------
    x, *others : samples
        For a reversal test, pass the normal directions and the negated reversed ones.
    manifold : Manifold, optional
        By default that of data from `read`, and else Euclidean space.
    mean : point, optional
        The mean that every sample is to have. It is needed if there is only one.
    weights, counts, groups
        As for `ksd_test`. For several samples each is a tuple, with an entry for each sample.
    dependence, resolution, rounding, rng
        As for `ksd_test`.

    Returns
    -------
    MeanResult

    References
    ----------
    McFadden and McElhinny (1990), Classification of the reversal test in palaeomagnetism, Geophysical
    Journal International 103.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMisesFisher([0, 0, 1], 40).sample(30, rng=0)
    >>> y = ms.VonMisesFisher([0, 0.6, 0.8], 10).sample(20, rng=1)
    >>> ms.mean_test(x, y, manifold=ms.Sphere(2), rng=0).pvalue < 0.01
    True
    """
    if mean is None and not others:
        raise ValueError("One sample needs a mean to be tested against. Pass mean=, or a second sample.")
    stated, streams = Stated(dependence, groups, resolution, rounding), Streams(rng)
    observed, sizes = observe_all((x, *others), manifold, LEAST_POINTS, stated, weights, counts)
    samples = list(map(mid_cell, observed))
    if (dim := samples[0].sample.manifold.dim) > MOST_DIMENSIONS:
        raise ValueError(
            f"Means are tested in at most {MOST_DIMENSIONS} dimensions, not {dim}. Use mmd_test."
        )
    return with_order_checked(samples, lambda change: _test(list(map(change, samples)), sizes, mean, streams))

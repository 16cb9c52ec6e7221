"""What mFSSD, ME and SCF share: the split into training and test rows, and the making of their result."""

from dataclasses import dataclass, replace

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, flatten, spread_rows, squared_distances
from manifoldstein.data.dependence import Dependence
from manifoldstein.data.observed import Observed
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.scoring import Scoring
from manifoldstein.features.locations import MassAtLocations
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import column_scales, rescaled
from manifoldstein.hypothesis.components import Entry
from manifoldstein.hypothesis.finding import Finding, Probe
from manifoldstein.hypothesis.location_result import LocationResult
from manifoldstein.hypothesis.maps import MOST_MAPPED, MappedRows, Maps, TrainingRows, local_width
from manifoldstein.hypothesis.question import Question
from manifoldstein.hypothesis.scenes import model_density
from manifoldstein.kernels import Kernel, kernel_length
from manifoldstein.locations.criteria import Criterion, regularizer
from manifoldstein.locations.search import ASCENT_ROWS, Training
from manifoldstein.nulls.choose import Calibration, draw_beside
from manifoldstein.nulls.combine import Statistic, z_scores
from manifoldstein.nulls.null import Resampled
from manifoldstein.plots.views import MOST_DRAWN, views_of
from manifoldstein.stein.operators import Order, SteinOperator

DRAWS = 5000


def split(
    question: Question, operator: SteinOperator, kernel: Kernel | None, rng: np.random.Generator
) -> tuple[Training, Question]:
    """Half of the rows to train on, and the question about the others."""
    seed, other, fit, model = int(rng.integers(2**62)), question.other, question.fit, None
    points, x = question.x.split(seed)
    points, absorbed = points[:ASCENT_ROWS], None
    n = len(points)
    if isinstance(other, Observed):
        others, other = other.split(seed if question.paired else seed + 1)
        points = np.concatenate([points, others[:ASCENT_ROWS]])
    else:
        model = other
        if operator.degree == 0:
            count = max(n, min(4 * n, 2000))
            points = np.concatenate([points, draw_beside(question.x, model, count, rng).spread(count)])
        if fit and (statistics := fit.statistics(model, Rows.of(points), has_draws=True)):
            if fit.other_data:
                # Training steers towards the error of a fit to other data, whichever of its q ways it lies.
                fit = replace(fit, error_gain=statistics.count)
            else:  # the test is of the family, so each half needs no fit but its own
                absorbed, other = statistics(Rows.of(points)), fit.family.fit_sample(x.sample)
                fit = replace(fit, rows=len(x.sample))
    scales = None if kernel is None else kernel.scales
    if kernel is None and isinstance(operator, Order):
        found = column_scales(question.manifold, points)
        scales = None if found is None else tuple(found)
    data = Scoring(rescaled(question.manifold, scales), operator, model).scored(Rows.of(points))
    absorbed = np.empty((len(points), 0)) if absorbed is None else absorbed
    training = Training.of(data, Criterion(n, absorbed, operator.degree == 0, question.paired))
    return training, replace(question, x=x, other=other, fit=fit)


def _mapped(observed: Observed, calibration: Calibration, most: int) -> tuple[Array, MappedRows]:
    few = observed.thinned(most)
    labels, rows = few.dependence.labels, few.sample.rows
    if band := few.dependence.band:
        labels = np.arange(len(rows)) * max(band.used // 2, constants.LEAST_GROUPS) // len(rows)
    return rows.points, MappedRows(len(rows), labels, rows.weights, _fit_statistics(rows, calibration))


def _fit_statistics(rows: Rows, calibration: Calibration) -> Array | None:
    if not calibration.statistics or calibration.other_fit:
        return None
    return calibration.statistics(rows)[:, : calibration.parameters]


def _without_squares(mass: Moments) -> tuple[Moments, Array]:
    """The moments of the kernels alone, and the variance of each over one row."""
    mean, square = np.split(mass.mean(), 2)
    products = None if mass.products is None else mass.products[:, : len(mean)]
    return replace(mass, sums=mass.sums[:, : len(mean)], products=products, covariance=None), square - mean**2


def _excess(dim: int, mass: Moments, cut: int, totals: Resampled, variances: Array) -> tuple[Array, Array]:
    """The z-score and the density ratio at each location. The first `cut` blocks are the data's."""
    data, reference = mass.mean(slice(cut)), mass.mean(slice(cut, None))
    # Half a point's worth, or less in high dimensions, where the kernel is small at every point.
    floor = 0.5 if dim <= 3 else np.minimum(0.5, 0.05 * totals.n * (data + reference) ** 2 + 1e-300)
    tiny = 1e-12 * (data + reference) + 1e-300
    return z_scores(totals, variances, floor)[0], (data + tiny) / (reference + tiny)


def _pulls(space: Manifold, kernel: Kernel, locations: Array, samples: tuple[Sample, Sample]) -> Array:
    """For each location, how the samples differ in the kernel-weighted mean of each embedded coordinate."""
    parts = [each.rows.take(spread_rows(len(each.pilot), ASCENT_ROWS)) for each in samples]
    origin, places, means, size = (
        space.embed(parts[0].points).mean(axis=0),
        space.embed(locations),
        [],
        1e-300,
    )
    for rows in parts:
        position = space.embed(rows.points)
        values = kernel.profiles(squared_distances(position, places), 1)[0]
        means.append(rows.weighted(values).T @ (position - origin) / len(rows))
        size = size + np.sqrt(np.mean(values**2, axis=0))[:, None]
    return np.asarray((means[0] - means[1]) / size)


def _ranking(
    manifold: Manifold, names: tuple[str, ...] | None, shares: Array
) -> tuple[tuple[str, float], ...]:
    labels = names or [f"x[{', '.join(map(str, index or (0,)))}]" for index in np.ndindex(manifold.shape)]
    return tuple(
        (labels[i], float(shares[i] / (shares.sum() or 1))) for i in np.argsort(-shares, kind="stable")
    )


@dataclass(frozen=True)
class Located:
    """A test at locations, with nothing left to choose."""

    name: str
    features: FeatureMap
    degree: int
    kernel: Kernel
    locations: Array
    training: Training | None = None
    frequencies: Array | None = None  # of SCF, in the kernel's units, the most telling first

    def _statistic(self, totals: Resampled) -> tuple[Statistic, float]:
        """Hotelling's statistic, or a Stein operator's plain one; and its ratio to the published one."""
        if self.degree:  # mFSSD² is a mean over the features, in the kernel's own units
            return Statistic(totals.along(None)), self.features.width * kernel_length(self.kernel) ** (
                2 * self.degree
            )
        assert totals.covariance is not None
        root = np.linalg.cholesky(totals.covariance + regularizer(totals.n) * np.eye(self.features.width))
        return Statistic(totals.along(np.linalg.inv(root).T), whitened=True), 1.0

    def _maps(self, tested: Question, calibration: Calibration, locations: Array) -> Maps:
        manifold, other = tested.manifold, tested.other
        if not views_of(manifold, locations):
            return Maps(locations, self.kernel, [])
        points, data = _mapped(tested.x, calibration, MOST_MAPPED)
        others, reference, name = points[:0], None, "model"
        if isinstance(other, Observed):
            (others, reference), name = _mapped(other, calibration, MOST_MAPPED), "second sample"
        elif calibration.draws:
            draws = Observed(calibration.partition.parts[1][0], Dependence())
            others, reference = _mapped(draws, calibration, int(np.clip(10 * len(points), 1000, MOST_MAPPED)))
        views = views_of(manifold, np.concatenate([locations, points, others]), tested.x.sample.names)
        maps = Maps(locations, self.kernel, views, data, reference, name, tested.paired)
        if views[0].space == manifold and self.training:
            few = self.training.thinned(MOST_DRAWN)
            scored, criterion = few.data, few.criterion
            rows = TrainingRows(
                scored.points, scored.scores, scored.operator, criterion.n, criterion.absorbed, tested.paired
            )
            maps = replace(maps, training=rows)
        if views[0].space == manifold:
            maps = replace(maps, contours=model_density(other, maps.nodes(maps.views[0])[0]))
        return maps

    def result(self, question: Question, tested: Question, rng: np.random.Generator) -> LocationResult:
        n, manifold = len(tested.x.sample), tested.manifold
        draws = max(DRAWS, min(n, constants.DRAWS[0])) if n > DRAWS // 24 else 24 * n
        draws = tested.draws_for_mean(draws) if tested.need_for_draws(self.degree) else draws
        calibration = tested.calibrate(draws, self.degree, constants.RESAMPLES // 2, rng)
        space, pilot = rescaled(manifold, self.kernel.scales), calibration.partition.pilot.points[:2000]
        mass = MassAtLocations(
            space, space.embed(self.locations), local_width(space, pilot, kernel_length(self.kernel))
        )
        signed = len(calibration.partition.parts) > 1
        moments, statistics = calibration.measure(
            [self.features, mass][: 1 + signed], covariances=not self.degree
        )
        if signed:
            near, variances = _without_squares(moments[1])
            totals, near_totals = calibration.resample([moments[0], near], statistics)
            scores, ratios = _excess(
                manifold.dim, near, calibration.partition.firsts[1], near_totals, variances
            )
            order = np.argsort(-np.abs(scores), kind="stable")
            strength, signs = scores[order] ** 2, (scores[order], ratios[order])
        else:
            (totals,) = calibration.resample(moments, statistics)
            strength = totals.strengths(len(self.locations))
            order = np.argsort(-strength, kind="stable")
            strength, signs = strength[order], None
        statistic, unit = self._statistic(totals)
        locations, frequencies = manifold.written_like(self.locations[order], question.x.sample.pilot), None
        if self.frequencies is None and signed:
            other = question.other
            reference = other.sample if isinstance(other, Observed) else calibration.partition.parts[1][0]
            pulls = _pulls(space, self.kernel, locations, (question.x.sample, reference))
            shares = np.sum(flatten(manifold.uphill(locations, pulls)) ** 2, axis=0)
        elif self.frequencies is None:
            offsets = manifold.uphill(locations, space.embed(locations) - space.embed(pilot).mean(axis=0))
            shares = strength**2 @ flatten(offsets) ** 2
        else:
            ranked = self.frequencies[np.argsort(-totals.strengths(len(self.frequencies)))]
            shares = manifold.uphill(locations[:1], ranked[:1]).ravel() ** 2
            frequencies = ranked / (self.kernel.scales or 1)
        fields = Finding.of([Probe(Entry(self.name, 1, "given", None), statistic)], calibration).fields(
            question.facts()
        )
        fields["null"] = fields["null"] / unit
        if tested is not question:
            fields["calibration"] += f"; tested on {n} rows, trained on others"
        return LocationResult(
            test=self.name,
            statistic=float(statistic.values[0] / unit),
            locations=manifold.unpack(locations),
            z_scores=signs[0] if signs else None,
            ratios=signs[1] if signs else None,
            kernel=self.kernel,
            ranking=_ranking(manifold, question.x.sample.names, shares),
            frequencies=frequencies,
            maps=self._maps(tested, calibration, locations),
            **fields,
        )

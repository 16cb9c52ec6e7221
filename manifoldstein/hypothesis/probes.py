"""Turns a table of components into features, and those into statistics under one null."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from manifoldstein.arrays import Array, row_dot
from manifoldstein.data.rows import Rows
from manifoldstein.engine.moments import narrowed
from manifoldstein.engine.scoring import Scoring
from manifoldstein.engine.tiles import ExactKernel
from manifoldstein.features.depth import SPREAD, Depth, Heights
from manifoldstein.features.landmarks import Landmarks, spread_out
from manifoldstein.features.polynomials import LEFT, Polynomials, by_degree
from manifoldstein.geometry.units import rescaled, whitened
from manifoldstein.hypothesis.components import DepthEntry, Entry, KernelEntry, PolynomialEntry
from manifoldstein.hypothesis.discrepancy import ALWAYS_EXACT, Discrepancy, default_kernel
from manifoldstein.hypothesis.finding import Probe
from manifoldstein.hypothesis.question import Question
from manifoldstein.kernels import GaussianKernel, distance_quantiles
from manifoldstein.models.model import Model
from manifoldstein.nulls.choose import Calibration, Source
from manifoldstein.nulls.combine import Statistic
from manifoldstein.nulls.null import Resampled
from manifoldstein.stein.operators import SteinOperator

LANDMARKS = 128
MOST_STEIN_FEATURES = 1000  # of one kernel


@dataclass(frozen=True)
class _Kernels:
    """Gaussian kernels of one order that share their candidate landmarks."""

    scoring: Scoring
    pilot: Rows
    near: float  # the 10% quantile of the distances between rows
    median: float
    finest: float

    @classmethod
    def of(cls, scoring: Scoring, question: Question, pilot: Rows) -> "_Kernels":
        embed, few = scoring.space.embed, pilot.points[:2000]
        position = embed(few)
        near, median = distance_quantiles(position, [0.1, 0.5])
        if (
            len(position) > 1000
        ):  # more rows than that function takes, in fewer pairs, vary less with the seed
            gaps = np.concatenate([np.linalg.norm(position[k:] - position[:-k], axis=1) for k in range(1, 5)])
            near, median = (
                np.quantile(gaps[gaps > 1e-7 * median], [0.1, 0.5]) if gaps.any() else (near, median)
            )
        cells = [each.finest(few[:300], embed) for each in question.recordings]
        return cls(scoring, pilot, near, median, max(cells, default=0))

    @cached_property
    def _candidates(self) -> tuple[Array, int]:
        fields, position = self.scoring.fields(self.pilot), self.scoring.space.embed(self.pilot.points[:1500])
        count = int(np.clip(MOST_STEIN_FEATURES // fields, 16, LANDMARKS))
        # A fixed seed would favour some places in the order, which permutations move. The rows give one.
        rng = np.random.default_rng(np.argsort(position[:32, 0], kind="stable"))
        position = rng.permutation(position)
        return position[spread_out(position, count, rng)], fields

    def kernel(self, share: float) -> GaussianKernel:
        # Between tight modes that lie far apart, the median says nothing of what is fine.
        bandwidth = share * (min(self.median, 7 * self.near) if share < 0.4 else self.median)
        scales = getattr(self.scoring.space, "scales", None)
        return GaussianKernel(float(max(bandwidth, self.finest)), None if scales is None else tuple(scales))

    def landmarks(self, share: float) -> Landmarks:
        tolerance = 2e-3 / 30**self.scoring.degree / max(share, 1) ** 2
        weights = np.ones(len(self._candidates[0]))
        return Landmarks.among(
            self.scoring, self.kernel(share), *self._candidates, tolerance, weights
        ).single()


class Probes:
    """The statistics of a table's components, from one pass over the rows."""

    def __init__(
        self, table: Sequence[Entry], question: Question, calibration: Calibration, operator: SteinOperator
    ) -> None:
        self.question, self.calibration, pilot = question, calibration, calibration.partition.pilot
        self.model = question.other if isinstance(question.other, Model) else None
        self.plain_rows = all(each.is_plain for each in question.samples)
        space = rescaled(question.manifold, default_kernel(question.manifold, pilot.points, operator).scales)
        self.flat = Scoring(whitened(space, pilot.points) if calibration.draws else space)
        self.kernels = {
            stein: _Kernels.of(Scoring(space, operator, self.model) if stein else self.flat, question, pilot)
            for stein in {entry.stein for entry in table if isinstance(entry, KernelEntry)}
        }
        self.sources: dict[object, Source | None] = {}
        self.table = [(entry, source) for entry in table if (source := self._source(entry))]
        sources = [source for source in self.sources.values() if source]
        moments, statistics = calibration.measure(sources, covariances=True)
        resampled = calibration.resample(list(map(narrowed, moments)), statistics)
        self.moments = dict(zip(map(id, sources), moments, strict=True))
        self.resampled = dict(zip(map(id, sources), resampled, strict=True))

    def _can_whiten(self) -> bool:
        """Without draws the covariance is the data's own, which misses rare points unless n is large."""
        least = (500 if self.question.manifold.dim > 10 else 2000) * (4 if self.question.fit else 1)
        return bool(
            self.calibration.draws or not self.model or (self.plain_rows and self.question.n >= least)
        )

    def _source(self, entry: Entry) -> Source | None:
        pilot, partition = self.calibration.partition.pilot, self.calibration.partition
        if isinstance(entry, KernelEntry):
            if entry.metric and not self._can_whiten():
                return None
            kernels, small = self.kernels[entry.stein], partition.is_held and partition.rows <= ALWAYS_EXACT
            exact = small and not entry.metric and self.question.manifold.dim > 2
            if (key := (entry.stein, entry.bandwidth, exact)) not in self.sources:
                kernel = ExactKernel(kernels.scoring, kernels.kernel(entry.bandwidth))
                self.sources[key] = kernel if exact else kernels.landmarks(entry.bandwidth)
            return self.sources[key]
        if type(entry) not in self.sources:
            if isinstance(entry, PolynomialEntry):
                degree = 2 if not self.model else 6 if self.question.fit else 4
                self.sources[type(entry)] = Polynomials.of(self.flat, pilot, degree)
            elif self.model and self.model.has_log_density:
                self.sources[type(entry)] = Depth.of(Heights(self.model), pilot)
        return self.sources.get(type(entry))

    def _of_kernel(self, entry: KernelEntry, source: Landmarks | ExactKernel) -> Iterator[Probe]:
        resampled, basis = self.resampled[id(source)], None
        if entry.metric:
            if resampled.covariance is None:
                return
            basis = entry.metric(resampled.covariance, self.question.manifold.dim)
        statistic = Statistic(resampled.along(basis), whitened=bool(entry.metric))
        yield Probe(entry, statistic, source.scoring.degree, getattr(source.kernel, "bandwidth", None))

    @cached_property
    def _degrees_left(self) -> list[tuple[int, Array | None]]:
        source = self.sources[PolynomialEntry]
        assert isinstance(source, Polynomials)
        covariance = self.resampled[id(source)].covariance
        if source.degrees is None or covariance is None:
            return [] if self.question.fit else [(1, None)]
        # The differences of pairs may be small beside the rows' own spread.
        covariance = covariance / (np.diag(covariance).max() if self.question.paired else 1)
        bases = by_degree(covariance, source.degrees, 1e-4 if self.question.paired else LEFT)
        return [(degree, basis) for degree, basis in enumerate(bases, 1) if basis.size]

    def _of_polynomials(self, entry: PolynomialEntry, resampled: Resampled) -> Iterator[Probe]:
        if max(entry.degrees) >= len(self._degrees_left) or (entry.skewed and not self.plain_rows):
            return
        degrees, bases = zip(*(self._degrees_left[index] for index in entry.degrees), strict=True)
        statistic = Statistic(
            resampled.along(None if bases[0] is None else np.hstack(bases)), bases[0] is not None
        )
        name = f"polynomials of degree {' and '.join(map(str, degrees))}"
        kind = self._kind(statistic, degrees) if len(degrees) == 1 else None
        if (
            kind == "place"
            and self.question.fit
            and bases[0] is not None
            and np.sum(bases[0] ** 2, axis=0).min() > 1.25
        ):
            kind = "shape"  # the fit took up part of every direction, so it chose the place
        yield Probe(replace(entry, name=name, kind=kind), statistic)

    def _kind(self, statistic: Statistic, degrees: tuple[int, ...]) -> str:
        """A change of spread moves the low degrees too: on a curved space even the first."""
        if degrees[0] > 2:
            return "shape"
        own, depth = statistic.resampled, self.sources.get(DepthEntry)
        if depth:
            spread = self.resampled[id(depth)].totals[:, SPREAD]
        else:  # the mean squared distance from the centre, as far as these polynomials span it
            source, pilot = self.sources[PolynomialEntry], self.calibration.partition.pilot.take(slice(500))
            assert isinstance(source, Polynomials)
            offsets = self.flat(pilot).position - source.origin
            values, squares = source(pilot), row_dot(offsets, offsets)
            slopes = (squares - squares.mean()) @ values
            uneven = squares.std() > 0.2 * squares.mean()
            spread = self.resampled[id(source)].totals @ slopes if uneven else np.zeros(len(own.totals))
        share = spread[0] ** 2 / (spread[1:].var() + 1e-300) / (statistic.values[0] + 1e-300)
        return "spread" if 0.5 < share < 4 and statistic.whitened else ("place", "shape")[degrees[0] - 1]

    def _of_depth(self, entry: DepthEntry, source: Source) -> Iterator[Probe]:
        resampled, raw = self.resampled[id(source)], self.moments[id(source)].covariance
        assert resampled.covariance is not None and raw is not None
        if (variance := resampled.covariance[entry.column, entry.column]) > 1e-9:
            own = resampled.along(np.eye(3)[:, [entry.column]] / np.sqrt(variance))
            # What is left of a feature that the fit nearly took up depends on the draws that shaped it.
            entry = replace(
                entry, weight=entry.weight * min(1, variance / raw[entry.column, entry.column] / LEFT)
            )
            # In a few blocks, a chance lack of outliers would pass for a misfit.
            yield Probe(
                entry, Statistic(own, whitened=True, excess_only=entry.skewed and not self.plain_rows)
            )

    def __iter__(self) -> Iterator[Probe]:
        for entry, source in self.table:
            if isinstance(entry, KernelEntry) and isinstance(source, Landmarks | ExactKernel):
                yield from self._of_kernel(entry, source)
            elif isinstance(entry, PolynomialEntry):
                yield from self._of_polynomials(entry, self.resampled[id(source)])
            elif isinstance(entry, DepthEntry):
                yield from self._of_depth(entry, source)

    def at_median(self, stein: bool) -> tuple[GaussianKernel, Discrepancy] | None:
        """The kernel at the median distance and its discrepancy, if the test's own features give it."""
        source = self.sources.get((stein, 1, False)) or self.sources.get((stein, 1, True))
        if not isinstance(source, Landmarks | ExactKernel):
            return None
        moments, pilot = self.moments[id(source)], self.calibration.partition.pilot.take(slice(1000))
        if isinstance(source, Landmarks):
            source = replace(source, lost=float(source.losses(pilot).mean()))
        return self.kernels[stein].kernel(1), Discrepancy.of(source, moments, self.calibration.partition)

"""The pictures of the tests at locations: where the tested rows are too many or too few, at one bandwidth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, squared_distances
from manifoldstein.data.dependence import Dependence
from manifoldstein.data.observed import Observed
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import column_scales, rescaled
from manifoldstein.kernels import Kernel, distance_quantiles, kernel_length
from manifoldstein.locations.criteria import Criterion
from manifoldstein.locations.search import Training
from manifoldstein.nulls.choose import against_sample
from manifoldstein.nulls.counts import Counts, root_deviance
from manifoldstein.plots.panels import LEVEL, Panel
from manifoldstein.plots.views import View, nodes_of, singly
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.stein.operators import SteinOperator
from manifoldstein.threads import tiled_work

MOST_MAPPED = 15_000  # rows of each sample


def local_width(space: Manifold, points: Array, most: float) -> float:
    """A bandwidth, at most `most`, within which the excess of points tells of one neighbourhood."""
    return min(most, distance_quantiles(space.embed(singly(space, points)), [0.1])[0] / 1.5)


@dataclass(frozen=True)
class LocalMass(FeatureMap):
    """A Gaussian kernel at each node. A row may be several points."""

    space: Manifold
    nodes: Array  # embedded
    bandwidth: float

    @property
    def width(self) -> int:
        return len(self.nodes)

    def __call__(self, rows: Rows) -> Array:
        distances = squared_distances(self.space.embed(singly(self.space, rows.points)), self.nodes)
        values = np.exp(distances * (-0.5 / self.bandwidth**2)).reshape(len(rows), -1, len(self.nodes))
        return np.asarray(values.sum(axis=1))


@dataclass(frozen=True)
class _Given(FeatureMap):
    """A fit's statistics, which the rows of a map carry with them."""

    count: int

    @property
    def width(self) -> int:
        return self.count

    def __call__(self, rows: Rows) -> Array:
        assert rows.given is not None
        return rows.given


@dataclass(frozen=True)
class MappedRows:
    """One of the two sets of rows that a map compares."""

    count: int
    labels: Array | None = None  # of independent blocks, unless the rows are independent
    weights: Array | None = None
    statistics: Array | None = None  # of a fit

    def observed(self, space: Manifold, points: Array) -> Observed:
        dependence = Dependence() if self.labels is None else Dependence("groups", self.labels)
        return Observed(Sample(space, points, weights=self.weights, given=self.statistics), dependence)


@dataclass(frozen=True)
class TrainingRows:
    """What the picture of the training criterion needs."""

    points: Array
    scores: Array
    operator: SteinOperator
    n: int
    absorbed: Array
    paired: bool


@dataclass(frozen=True)
class Maps:
    """The arrays from which a result draws its pictures, when it is asked to."""

    locations: Array
    kernel: Kernel
    views: list[View]  # of the locations, the data and the reference, in that order; none in high dimensions
    data: MappedRows | None = None
    reference: MappedRows | None = None  # None if the model cannot be sampled
    reference_name: str = "model"
    paired: bool = False
    contours: Array | None = None  # the model's density at the nodes
    training: TrainingRows | None = None

    def nodes(self, view: View) -> tuple[Array, float]:
        return nodes_of(view.space, view.points[len(self.locations) :])

    @cached_property
    def misfit(self) -> list[Panel]:
        with tiled_work:
            return list(map(self._panel, self.views))

    def _panel(self, view: View) -> Panel:
        assert self.data
        (nodes, spacing), count = self.nodes(view), len(self.locations)
        locations, own, others = np.split(view.points, [count, count + self.data.count])
        shown = replace(view, points=own).drawn()
        places = singly(view.space, locations)[:: locations[0].size // nodes[0].size]
        panel = Panel(shown, places, nodes, self.reference_name, self.contours)
        if self.reference is None:
            return panel
        if self.reference_name != "model":
            panel = replace(panel, second=replace(view, points=others).drawn().points)
        scales = column_scales(view.space, singly(view.space, view.points))
        space = rescaled(view.space, scales)
        width = local_width(
            space, view.points[count:], kernel_length(self.kernel) if view.space.compact else np.inf
        )
        finest = (
            spacing
            if scales is None
            else float(np.max(np.ptp(nodes, axis=0) / scales)) / len(nodes) ** (1 / space.dim)
        )
        mass = LocalMass(space, space.embed(nodes), max(width * (2 if space.dim == 1 else 1), finest))
        x, y = self.data.observed(space, own), self.reference.observed(space, others)
        calibration = against_sample(x, y, self.paired, constants.RESAMPLES // 2, np.random.default_rng(0))
        if self.data.statistics is not None:
            count = self.data.statistics.shape[1]
            calibration = replace(calibration, statistics=_Given(count), parameters=count)
        narrow = replace(mass, bandwidth=mass.bandwidth / 2)
        (moments, close), statistics = calibration.measure([mass, narrow])
        (resampled,) = calibration.resample([moments], statistics)
        counts = Counts.of(calibration, moments, resampled, np.zeros(len(nodes), dtype=int))
        threshold, signs = counts.threshold(LEVEL / len(self.views)), np.sign(counts.scores)
        # A kernel reaches past the misfit that it sees, so the rows closest to a node must agree with it.
        own_sums = close.sums[: calibration.partition.firsts[1]].sum(axis=0)
        agreement = signs * root_deviance(own_sums, close.sums.sum(axis=0), counts.n, counts.m)
        values = signs * np.clip(threshold + 3 * agreement, 0, np.abs(counts.scores))
        density = counts.others if panel.density is None else panel.density
        return replace(panel, density=density, values=values, threshold=threshold)

    def criterion(self) -> Panel:
        """The training criterion for the first location together with each node."""
        if (rows := self.training) is None:
            raise ValueError(
                "The criterion is drawn for trained locations on a manifold of one or two dimensions."
            )
        data = ScoredPoints(
            rescaled(self.views[0].space, self.kernel.scales), rows.operator, rows.points, rows.scores
        )
        training = Training.of(data, Criterion(rows.n, rows.absorbed, rows.operator.degree == 0, rows.paired))
        panel, length = self.misfit[0], kernel_length(self.kernel)
        with tiled_work:
            pairs = (np.stack([self.locations[0], node]) for node in panel.nodes)
            values = [training.evaluate(pair, self.kernel, length)[0] for pair in pairs]
        return replace(panel, locations=panel.locations[:1], values=np.array(values), threshold=None)

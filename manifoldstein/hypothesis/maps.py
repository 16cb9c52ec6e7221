"""Signed maps of the misfit, from order-0 features at a grid of nodes."""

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
from manifoldstein.engine.moments import Moments
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import column_scales, rescaled
from manifoldstein.kernels import Kernel, distance_quantiles, kernel_length
from manifoldstein.locations.criteria import Criterion
from manifoldstein.locations.search import Training
from manifoldstein.nulls.choose import Calibration, against_sample
from manifoldstein.nulls.combine import z_scores
from manifoldstein.plots.panels import Panel
from manifoldstein.plots.views import View, nodes_of
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.stein.operators import SteinOperator
from manifoldstein.threads import tiled_work

MOST_DRAWN = 1500
MOST_MAPPED = 15_000  # rows of each sample


def _singly(space: Manifold, points: Array) -> Array:
    """One point a row, though a view may have several."""
    return points.reshape(-1, *space.shape)


def local_width(space: Manifold, points: Array, most: float) -> float:
    """A bandwidth, at most `most`, within which the excess of points tells of one neighbourhood."""
    return min(most, distance_quantiles(space.embed(_singly(space, points)), [0.1])[0] / 1.5)


@dataclass(frozen=True)
class LocalMass(FeatureMap):
    """A Gaussian kernel at each node, and then its square. A row may be several points."""

    space: Manifold
    nodes: Array  # embedded
    bandwidth: float

    @property
    def width(self) -> int:
        return 2 * len(self.nodes)

    def __call__(self, rows: Rows) -> Array:
        distances = squared_distances(self.space.embed(_singly(self.space, rows.points)), self.nodes)
        values = np.exp(distances * (-0.5 / self.bandwidth**2)).reshape(len(rows), -1, len(self.nodes))
        values = values.sum(axis=1)
        return np.hstack([values, values**2])

    def excess(
        self, calibration: Calibration, moments: Moments, statistics: Moments | None
    ) -> tuple[Array, ...]:
        """z-scores at each node, for the data (row 0) and each resample; and the means of both sides."""
        count, cut = len(self.nodes), calibration.partition.firsts[1]
        mean, square = np.split(moments.mean(), 2)
        products = None if moments.products is None else moments.products[:, :count]
        moments = replace(moments, sums=moments.sums[:, :count], products=products, covariance=None)
        data, reference = moments.mean(slice(cut)), moments.mean(slice(cut, None))
        (totals,) = calibration.resample([moments], statistics)
        # Half a point's worth, or less in high dimensions, where the kernel is small at every point.
        floor = (
            0.5
            if self.space.dim <= 3
            else np.minimum(0.5, 0.05 * totals.n * (data + reference) ** 2 + 1e-300)
        )
        return z_scores(totals, square - mean**2, floor), data, reference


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
        shown = replace(view, points=_singly(view.space, own[:: 1 + len(own) // MOST_DRAWN]))
        places = _singly(view.space, locations)[:: locations[0].size // nodes[0].size]
        panel = Panel(shown, places, nodes, self.reference_name, self.contours)
        if self.reference is None:
            return panel
        scales = column_scales(view.space, view.points)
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
        (moments,), statistics = calibration.measure([mass])
        scores, _, reference = mass.excess(calibration, moments, statistics)
        # The 5% are shared among the panels.
        threshold = np.quantile(np.abs(scores[1:]).max(axis=1), 1 - 0.05 / len(self.views))
        density = reference if panel.density is None else panel.density
        return replace(panel, density=density, values=scores[0].copy(), threshold=float(threshold))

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

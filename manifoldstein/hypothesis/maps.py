"""Signed maps of the misfit, from order-0 features at a grid of nodes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, squared_distances
from manifoldstein.calibration.design import Design
from manifoldstein.calibration.forms import z_scores
from manifoldstein.data.sample import MOST_HELD
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.hypothesis.comparison import Comparison
from manifoldstein.kernels import GaussianKernel, Kernel, distance_quantiles, kernel_length
from manifoldstein.locations.search import Training
from manifoldstein.models.model import Model
from manifoldstein.plots.panels import Panel
from manifoldstein.plots.views import View, nodes_of, views_of
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.stein.partition import Partition, ScoredRows
from manifoldstein.threads import tiled_work

MOST_DRAWN = 1500


def _singly(space: Manifold, points: Array) -> Array:
    """One point a row, though a view may have several."""
    return points.reshape(-1, *space.shape)


def local_width(space: Manifold, points: Array, most: float) -> float:
    """A bandwidth, at most `most`, within which the excess of points tells of one neighbourhood."""
    return min(most, distance_quantiles(space, _singly(space, points), [0.1])[0] / 1.5)


def local_excess(
    design: Design, space: Manifold, partition: Partition, nodes: Array, width: float
) -> tuple[Array, Array, Array]:
    """z-scores of the kernel's mean at each node, for the data (row 0) and each resample, and both means.

    `partition` is the design's own, or a view of it.
    """
    embedded, kernel = space.embed(nodes), GaussianKernel(width)

    def features(data: ScoredPoints) -> Array:
        values = kernel.profile(squared_distances(space.embed(_singly(space, data.points)), embedded), 0)
        if len(values) > len(data):
            values = values.reshape(len(data), -1, len(nodes)).sum(axis=1)
        return np.hstack([values, values**2])

    length = int(np.clip(50_000 // max(len(nodes), embedded.shape[1] // 4), 64, 4096))
    both = ScoredRows.bare(partition, space).sums(features, 2 * len(nodes), length)
    sums, (mean, square) = both[:, : len(nodes)], np.split(partition.mean(both), 2)
    data, reference = design.means(sums)
    # Half a point's worth, or less in high dimensions, where the kernel is small at every point.
    floor = 0.5 if space.dim <= 3 else np.minimum(0.5, 0.05 * design.n * (data + reference) ** 2 + 1e-300)
    return z_scores(design, design.terms(sums, False), square - mean**2, floor), data, reference


class Maps:
    """What a result needs to draw its pictures. It holds no model, and a bounded number of rows."""

    def __init__(
        self,
        comparison: Comparison,
        held_design: Callable[[], Design],
        locations: Array,
        kernel: Kernel,
        training: Training | None,
    ) -> None:
        sample, other = comparison.sample, comparison.other
        self.locations, self.kernel = locations, kernel
        self.views: list[View] = []
        self._design: Design | None = None
        self._training, self._model_contours = None, None
        if not views_of(sample.manifold, locations):
            return
        shown = sample.spread(MOST_DRAWN)
        self._counts = np.cumsum([len(locations), len(shown)])
        self._reference_name = "model" if isinstance(other, Model) else "second sample"
        self._design = held_design()
        self.views = views_of(
            sample.manifold, np.concatenate([locations, shown, self._design.partition.pilot]), sample.names
        )
        self._nodes = [
            nodes_of(view.space, view.points[self._counts[0] :][:MOST_HELD]) for view in self.views
        ]
        if self.views[0].space == sample.manifold:
            self._training = training and replace(training.thinned(MOST_DRAWN))  # without its caches
            if isinstance(other, Model) and other.has_log_density:
                with np.errstate(all="ignore"):
                    heights = np.nan_to_num(other.log_density_at(self._nodes[0][0]), nan=-np.inf)
                    self._model_contours = np.exp(heights - heights.max())

    def __getstate__(self) -> dict[str, Any]:
        """Maps take less room than many rows do."""
        if self._design is None or self._design.partition.rows <= MOST_HELD:
            return vars(self)
        views = [panel.data for panel in self.misfit]
        return vars(self) | {"views": views, "_design": None}

    @cached_property
    def misfit(self) -> list[Panel]:
        with tiled_work:
            return [self._panel(view, *nodes) for view, nodes in zip(self.views, self._nodes, strict=True)]

    def _panel(self, view: View, nodes: Array, spacing: float) -> Panel:
        assert self._design is not None
        locations, shown, points = np.split(view.points, self._counts)
        panel = Panel(
            replace(view, points=_singly(view.space, shown).copy()),
            _singly(view.space, locations)[:: locations[0].size // nodes[0].size].copy(),
            nodes,
            self._reference_name,
            self._model_contours,
        )
        if len(points) == self._design.data_rows:
            return panel
        in_degrees = bool(view.title) and not view.space.compact  # and not in the kernel's units
        width = local_width(view.space, points, np.inf if in_degrees else kernel_length(self.kernel))
        width = max(width * (1 + (view.space.dim == 1)), spacing)
        scores, _, reference = local_excess(
            self._design, view.space, self._design.partition.viewed_as(points), nodes, width
        )
        # The 5% are shared among the panels.
        threshold = np.quantile(np.abs(scores[1:]).max(axis=1), 1 - 0.05 / len(self.views))
        density = reference if panel.density is None else panel.density
        return replace(panel, density=density, values=scores[0].copy(), threshold=float(threshold))

    def criterion(self) -> Panel:
        """The training criterion for the first location together with each node."""
        if self._training is None:
            raise ValueError(
                "The criterion is drawn for trained locations on a manifold of one or two dimensions."
            )
        panel, training, length = self.misfit[0], self._training, kernel_length(self.kernel)
        with tiled_work:
            values = [
                training.evaluate(np.stack([self.locations[0], node]), self.kernel, length)[0]
                for node in panel.nodes
            ]
        return replace(panel, locations=panel.locations[:1], values=np.array(values), threshold=None)

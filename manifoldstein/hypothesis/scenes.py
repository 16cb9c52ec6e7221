"""Gathers what the picture of a map needs, as arrays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from manifoldstein.arrays import Array, spread_rows
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.features.depth import Heights
from manifoldstein.geometry.distances import Distance, distance_on
from manifoldstein.geometry.units import column_scales
from manifoldstein.hypothesis.misfit_result import MisfitRegion
from manifoldstein.hypothesis.question import Question
from manifoldstein.models.conditional.laws import RowLaws
from manifoldstein.models.model import Model
from manifoldstein.plots.panels import Panel
from manifoldstein.plots.scenes import Disc, Scene, smoothed
from manifoldstein.plots.views import View, nodes_of, singly, views_of

MOST_SEEN = 4000  # rows of each sample
MOST_SHADOWS = 3  # more would hide each other


def model_density(other: object, nodes: Array) -> Array | None:
    """At the nodes, up to a constant, if `other` is one law with a density."""
    if isinstance(other, RowLaws) or not (isinstance(other, Model) and other.has_log_density):
        return None
    heights = Heights(other)(Rows.of(nodes))
    return np.asarray(np.exp(heights - heights.max()), dtype=np.float32)


def _seen(sample: Sample) -> Array:
    """Rows in no order. Weighted ones are drawn by their weights."""
    rows = sample.rows
    if rows.weights is None:
        return np.asarray(rows.points[spread_rows(len(rows), MOST_SEEN)])
    shares = rows.weights / rows.weights.sum()
    return np.asarray(
        rows.points[np.random.default_rng(0).choice(len(rows), min(len(rows), MOST_SEEN), p=shares)]
    )


def _shadow(view: View, distance: Distance, centre: Array, members: Array) -> float:
    """How far from the image of a ball's centre the images of the points within the ball reach."""
    if not len(members):
        return 0.0
    return float(distance(singly(view.space, members), singly(view.space, centre)).min(axis=1).max())


def scenes_of(
    question: Question, reference: Sample, regions: Sequence[MisfitRegion], distance: Distance
) -> tuple[Scene, ...]:
    """One for each view. A view of a part of each point shows the shadows of the first few regions."""
    manifold, own, others = question.manifold, _seen(question.x.sample), _seen(reference)
    rows = np.concatenate([own, others])
    places = [manifold.pack(_as_sample(region.location)) for region in regions]
    scenes = []
    for view in views_of(manifold, np.concatenate([rows, *places]), question.x.sample.names):
        images, centres = np.split(view.points, [len(rows)])
        space, whole = view.space, view.space == manifold
        near = distance if whole else distance_on(space, column_scales(space, singly(space, images)))
        discs = []
        for index, region in enumerate(regions if whole else regions[:MOST_SHADOWS]):
            radius = region.radius
            if not whole:
                members = images[distance(rows, places[index])[:, 0] <= radius]
                radius = _shadow(view, near, centres[[index]], members)
            discs.append(Disc(singly(space, centres[[index]]), radius, region.excess))
        nodes = nodes_of(space, singly(space, view.points))[0]
        data = replace(view, points=images[: len(own)]).drawn()
        panel = Panel(data, data.points[:0], nodes, "model", None)
        if isinstance(question.other, Model):
            density = model_density(question.other, nodes) if whole else None
            if density is None:
                density = smoothed(singly(space, images[len(own) :]), nodes, near)
            panel = replace(panel, density=density)
        else:
            second = replace(view, points=images[len(own) :]).drawn().points
            panel = replace(panel, reference_name="second sample", second=second)
        scenes.append(Scene(panel, tuple(discs), near.scales))
    return tuple(scenes)


def _as_sample(point: object) -> object:
    return tuple(map(_as_sample, point)) if isinstance(point, tuple) else np.asarray(point)[None]

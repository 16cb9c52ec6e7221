"""Data beside a model's density, with no claim about where they differ."""

from dataclasses import replace

import numpy as np

from manifoldstein.arrays import Array, Function
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.plots.panels import Panel
from manifoldstein.plots.views import DRAWN_WHOLE, nodes_of, singly, views_of


def overview(
    manifold: Manifold, points: Array, names: tuple[str, ...], log_density: Function | None
) -> list[Panel]:
    """A panel for each view. The density is drawn where the view is the whole manifold."""
    panels = []
    for view in views_of(manifold, points, names):
        shown = replace(view, points=singly(view.space, view.points))
        nodes, density = nodes_of(shown.space, shown.points)[0], None
        if log_density and manifold in DRAWN_WHOLE:
            heights = log_density(nodes)
            density = np.exp(heights - heights.max())
        panels.append(Panel(shown, shown.points[:0], nodes, "the model", density))
    return panels

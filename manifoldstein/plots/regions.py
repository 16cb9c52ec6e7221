"""Confidence regions, drawn over the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from manifoldstein.arrays import Array, Function
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.plots import projections
from manifoldstein.plots.canvas import axes_or_new, without_tex
from manifoldstein.plots.views import View, nodes_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Outlined:
    """An estimate and the curves around it, as points of a view's space."""

    name: str
    centre: Array
    region: Array
    cone: Array | None = None


def _on_circle(angles: Array, radius: float) -> Array:
    return np.column_stack([radius * np.sin(angles), radius * np.cos(angles)])


def frame_for(ax: "Axes", view: View, stereonet: bool) -> Function:
    if isinstance(view.space, Projective):
        net = projections.stereonet(ax, down=True)
        return lambda points: net(np.where(points[:, 2:] < 0, -points, points))
    if not isinstance(view.space, Sphere):
        projections.compass(ax, 1)
        return lambda angles: _on_circle(angles, 0.85)
    if stereonet:
        return projections.stereonet(ax, down=bool(np.median(view.points[:, 2]) >= 0))
    nodes = nodes_of(view.space, view.points)[0]
    is_whole = np.linalg.norm(nodes.mean(axis=0)) < 0.1
    return projections.world_map(ax) if is_whole else projections.cap_map(ax, nodes)


def unbroken(curve: Array) -> Array:
    """A projected curve, with a gap wherever it jumps across the map."""
    steps = np.linalg.norm(np.diff(curve, axis=0), axis=1)
    return np.insert(curve, 1 + np.flatnonzero(steps > max(10 * np.median(steps), 0.3)), np.nan, axis=0)


def plot_regions(
    view: View, regions: Sequence[Outlined], title: str, stereonet: bool, ax: "Axes | None"
) -> "Axes":
    """Ellipses and arcs are drawn as solid lines, and cones dashed."""
    ax = axes_or_new(ax, 5.5, 5.5)
    project, points = frame_for(ax, view, stereonet), view.points
    places, colours = project(points), np.full(len(points), "0.35", dtype=object)
    if view.space.dim == 1:
        places = _on_circle(points, 0.95)
    elif stereonet and isinstance(view.space, Sphere):  # open symbols are in the other hemisphere
        colours[(points[:, 2] >= 0) != (np.median(points[:, 2]) >= 0)] = "none"
    size = float(np.clip(1500 / len(points), 2, 14))
    across, up = places.T
    for face in ("0.35", "none"):  # within a list of colours, alpha would turn "none" into black
        own = colours == face
        ax.scatter(across[own], up[own], size, facecolors=face, edgecolors="0.35", linewidths=0.5, alpha=0.6)
    colour_of = {name: f"C{index}" for index, name in enumerate(dict.fromkeys(each.name for each in regions))}
    handles = {}
    for each in regions:
        colour = colour_of[each.name]
        (handles[each.name],) = ax.plot(
            *unbroken(project(each.region)).T, color=colour, linewidth=1.8, zorder=5
        )
        ax.plot(*project(each.centre[None]).T, "+", color=colour, markersize=8, zorder=5)
        if each.cone is not None:
            ax.plot(*unbroken(project(each.cone)).T, "--", color=colour, linewidth=1, zorder=5)
    ax.legend(
        handles.values(),
        handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=3,
        frameon=False,
        fontsize=8,
    )
    ax.set_title(title)
    return without_tex(ax)

"""One or several samples, each in its own colour, with the confidence regions of their means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.plots import projections
from manifoldstein.plots.canvas import axes_or_new, without_tex
from manifoldstein.plots.regions import Outlined, frame_for, unbroken
from manifoldstein.plots.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SECTORS = 72


@dataclass(frozen=True)
class Cloud:
    name: str
    view: View
    outlines: Sequence[Outlined]


def _polar(angles: Array, radii: Array | float) -> Array:
    return np.array([radii * np.sin(angles), radii * np.cos(angles)])


def _dial(ax: "Axes", clouds: Sequence[Cloud], colours: Sequence[str], axial: bool) -> None:
    """Points are stacked inwards from the rim, and each mean is a spoke that ends in its arc."""
    projections.compass(ax, 1)
    folds = 2 if axial else 1  # undirected lines point both ways
    angles = np.concatenate([cloud.view.points for cloud in clouds])
    sectors = np.round(angles * SECTORS / (2 * np.pi)).astype(int) % SECTORS
    order = np.argsort(sectors, kind="stable")
    depths = np.empty(len(angles))
    depths[order] = np.arange(len(angles)) - np.searchsorted(sectors[order], sectors[order])
    radii = 0.96 - depths * min(0.04, 0.35 / (1 + depths.max()))
    owners = np.repeat(colours, [len(cloud.view.points) for cloud in clouds]).tolist()
    spokes = [
        (colour, each) for cloud, colour in zip(clouds, colours, strict=True) for each in cloud.outlines
    ]
    for turn in np.pi * np.arange(folds):
        across, up = _polar(angles / folds + turn, radii)
        ax.scatter(across, up, np.clip(3000 / len(angles), 3, 16), owners, alpha=0.7, linewidths=0)
        for index, (colour, each) in enumerate(spokes):
            reach = 0.55 - 0.3 * index / len(spokes)
            ax.plot(*_polar(each.region / folds + turn, reach), color=colour, linewidth=2.5)
            ax.plot(*_polar(np.full(2, each.centre / folds + turn), np.array([0, reach])), color=colour)


def _net(ax: "Axes", clouds: Sequence[Cloud], colours: Sequence[str], stereonet: bool) -> None:
    space, pooled = clouds[0].view.space, np.concatenate([cloud.view.points for cloud in clouds])
    if clouds[0].view.is_pole_figure:
        project = projections.upwards(projections.pole_figure(ax))
    else:
        project = frame_for(ax, View(space, pooled), stereonet)
    size = np.clip(2000 / len(pooled), 2, 14)
    for cloud, colour in zip(clouds, colours, strict=True):
        points, far = cloud.view.points, np.zeros(len(cloud.view.points), dtype=bool)
        if stereonet and isinstance(space, Sphere):
            far = (points[:, 2] >= 0) != (np.median(pooled[:, 2]) >= 0)
        for side, face in ((~far, colour), (far, "none")):
            across, up = project(points)[side].T
            ax.scatter(across, up, size, facecolors=face, edgecolors=colour, linewidths=0.5, alpha=0.5)
        line = colour if len(clouds) > 1 else "C3"
        for each in cloud.outlines:
            ax.plot(*unbroken(project(each.region)).T, color=line, linewidth=1.4, zorder=5)
            ax.plot(*project(each.centre[None]).T, "+", color=line, markersize=4, zorder=5)
            if each.cone is not None:
                ax.plot(*unbroken(project(each.cone)).T, "--", color=line, linewidth=0.9, zorder=5)


def plot_means(clouds: Sequence[Cloud], stereonet: bool, axial: bool, ax: "Axes | None") -> "Axes":
    from matplotlib.lines import Line2D

    ax = axes_or_new(ax, 5.5, 5.5)
    colours = [f"C{index}" for index in range(len(clouds))]
    if clouds[0].view.space.dim == 1:
        _dial(ax, clouds, colours, axial)
    else:
        _net(ax, clouds, colours, stereonet)
    if len(clouds) > 1:
        handles = [Line2D([], [], color=colour, marker="o", markersize=4) for colour in colours]
        names = [cloud.name for cloud in clouds]
        key = ax.legend(handles, names, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
        for text in key.get_texts():
            text.set_parse_math(False)
    return without_tex(ax)

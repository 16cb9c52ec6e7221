"""Draws data, a model's contours, a map of values and some locations, one panel a view."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle, Torus
from manifoldstein.plots import projections
from manifoldstein.plots.canvas import axes_or_new, without_tex
from manifoldstein.plots.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CONTOUR = "#1b7837"
LOCATION: dict[str, Any] = {
    "marker": "o",
    "markersize": 11,
    "markerfacecolor": "gold",
    "markeredgecolor": "black",
    "linestyle": "",
}


@dataclass(frozen=True)
class Panel:
    data: View
    locations: Array
    nodes: Array
    reference_name: str
    density: Array | None  # of the reference at the nodes, up to a constant
    values: Array | None = None  # at the nodes: z-scores, or with no threshold a criterion
    threshold: float | None = None  # |z| above which a region is significant over all the panels


def undoubled(panel: Panel) -> Panel:
    """A circle of doubled angles as undirected lines, each of which points both ways."""

    def both_ways(angles: Array) -> Array:
        return np.concatenate([angles / 2, angles / 2 + np.pi])

    density, values = (None if part is None else np.tile(part, 2) for part in (panel.density, panel.values))
    data = replace(panel.data, points=both_ways(panel.data.points))
    locations = panel.locations % (2 * np.pi) / 2
    return replace(
        panel, data=data, locations=locations, nodes=both_ways(panel.nodes), density=density, values=values
    )


def _mark_locations(ax: "Axes", places: Array) -> None:
    for number, place in reversed(list(enumerate(places, 1))):
        layer = 6 + 1 / number
        ax.plot(*place, zorder=layer, **LOCATION)
        ax.annotate(str(number), place, ha="center", va="center_baseline", fontsize=8, zorder=layer)


def _significant(panel: Panel) -> Array:
    if panel.values is None or panel.threshold is None:
        return np.zeros(len(panel.nodes), dtype=bool)
    return np.abs(panel.values) > panel.threshold


def _rose(ax: "Axes", panel: Panel, colours: dict[str, Any]) -> None:
    """Petals whose areas are counts, inside a ring of the values. Bearings run clockwise from north."""

    def polar(angle: Array, radius: Any) -> Array:
        return np.stack([radius * np.sin(angle), radius * np.cos(angle)])

    count = 36 if len(panel.data.points) > 150 else 18
    width = 2 * np.pi / count
    petals = np.floor(panel.data.points / width + 0.5 + 1e-9).astype(int) % count
    heights = np.bincount(petals, minlength=count) / len(petals) * count
    density = np.zeros(1) if panel.density is None else panel.density / panel.density.mean()
    scale = 0.95 / np.sqrt(max(heights.max(), density.max()))
    for index in np.flatnonzero(heights):
        arc = polar(width * (index + np.linspace(-0.5, 0.5, 5)), scale * np.sqrt(heights[index]))
        ax.fill(*np.column_stack([[0, 0], arc]), facecolor="0.75", edgecolor="white", linewidth=0.5)
    if panel.density is not None:
        ax.fill(*polar(panel.nodes, scale * np.sqrt(density)), fill=False, edgecolor=CONTOUR, linewidth=1.5)
    if panel.values is not None:
        edges = np.r_[panel.nodes, 2 * np.pi] - panel.nodes[1] / 2
        ax.pcolormesh(*polar(edges, np.array([[1.0], [1.15]])), panel.values[None], **colours)
    for radius in (1.0, 1.15):
        ax.plot(
            *polar(panel.nodes, np.where(_significant(panel), radius, np.nan)), color="black", linewidth=2.5
        )
    projections.compass(ax, 1.15)
    _mark_locations(ax, polar(panel.locations, 0.9).T)


def _line(ax: "Axes", panel: Panel, colours: dict[str, Any]) -> None:
    """A histogram over a band of the values."""
    nodes, points = panel.nodes[:, 0], panel.data.points[:, 0]
    bins = np.linspace(nodes[0], nodes[-1], 2 + int(np.sqrt(len(points))))
    ax.hist(points, bins.tolist(), density=True, color="0.75")
    if panel.density is not None:
        ax.plot(nodes, panel.density / panel.density.sum() / (nodes[1] - nodes[0]), color=CONTOUR)
    depth = -0.12 * ax.get_ylim()[1]
    if panel.values is not None:
        ax.pcolormesh(
            np.linspace(nodes[0], nodes[-1], len(nodes) + 1), [depth, 0], panel.values[None], **colours
        )
    for height in (depth, 0):
        ax.plot(
            nodes, np.where(_significant(panel), height, np.nan), color="black", linewidth=2.5, clip_on=False
        )
    ax.set(xlim=nodes[[0, -1]], ylim=(depth, None), yticks=[])
    ax.set_xlabel("".join(panel.data.labels), parse_math=False)
    _mark_locations(ax, np.column_stack([panel.locations, np.full(len(panel.locations), -depth / 2)]))


def _surface(ax: "Axes", panel: Panel, colours: dict[str, Any], stereonet: bool) -> None:
    from matplotlib.tri import Triangulation

    space, nodes, points, locations = panel.data.space, panel.nodes, panel.data.points, panel.locations
    shown, hidden = np.ones(len(nodes), dtype=bool), np.zeros(len(points), dtype=bool)
    if isinstance(space, Projective):
        points, locations = (np.where(part[:, 2:] < 0, -part, part) for part in (points, locations))
        project = projections.stereonet(ax, down=True)
    elif isinstance(space, Sphere) and stereonet:
        down = bool(np.median(points[:, 2]) >= 0)
        shown, hidden = (nodes[:, 2] >= 0) == down, (points[:, 2] >= 0) != down
        project = projections.stereonet(ax, down)
    elif isinstance(space, Sphere):
        whole = np.linalg.norm(nodes.mean(axis=0)) < 0.1
        project = projections.world_map(ax) if whole else projections.cap_map(ax, nodes)
    else:
        project = projections.square(ax, nodes, panel.data.labels, isinstance(space, Torus))
    mesh = Triangulation(*project(nodes)[shown].T)
    if panel.values is not None:
        ax.tripcolor(mesh, panel.values[shown], shading="gouraud", rasterized=True, **colours)
        if panel.threshold and _significant(panel)[shown].any():
            ax.tricontour(
                mesh, np.abs(panel.values[shown]), [panel.threshold], colors="black", linewidths=2, zorder=5
            )
    if panel.density is not None and np.ptp(panel.density) > 0.3 * panel.density.max():
        heights = np.sort(panel.density)
        levels = np.unique(heights[np.searchsorted(np.cumsum(heights), heights.sum() * np.array([0.1, 0.5]))])
        ax.tricontour(mesh, panel.density[shown], levels, colors=CONTOUR, linewidths=1.2, zorder=4)
    size = float(np.clip(1500 / len(points), 2, 14))
    across, up = project(points).T
    ax.scatter(across[~hidden], up[~hidden], s=size, color="0.15", alpha=0.6, linewidths=0, zorder=3)
    ax.scatter(
        across[hidden], up[hidden], s=size + 4, facecolors="none", edgecolors="0.15", linewidths=0.5, zorder=3
    )
    _mark_locations(ax, project(locations))


def _colours(panels: list[Panel]) -> dict[str, Any]:
    from matplotlib.colors import Normalize

    values = np.concatenate([np.zeros(1), *(panel.values for panel in panels if panel.values is not None)])
    if panels[0].threshold is None:
        return {"cmap": "Purples", "norm": Normalize(values[1:].min(initial=np.inf), values.max())}
    limit = max(np.abs(values).max(), 1.5 * panels[0].threshold)
    return {"cmap": "RdBu_r", "norm": Normalize(-limit, limit)}


def _key(ax: "Axes", panel: Panel, colours: dict[str, Any]) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.lines import Line2D

    entries = {"locations": Line2D([], [], **{**LOCATION, "markersize": 8})} if len(panel.locations) else {}
    if panel.density is not None:
        contours = " (50% and 90%)" * (panel.data.space.dim == 2)
        entries[panel.reference_name + contours] = Line2D([], [], color=CONTOUR)
    if panel.threshold is not None:
        entries["significant at 5% over the map"] = Line2D([], [], color="black", linewidth=2)
    ax.legend(
        entries.values(),
        entries,
        loc="lower center",
        ncols=3,
        frameon=False,
        fontsize=8,
        borderpad=0,
        borderaxespad=0,
        columnspacing=1,
    )
    if panel.values is not None:
        label = "criterion" if panel.threshold is None else "z: too few ← → too many"
        ax.figure.colorbar(ScalarMappable(**colours), cax=ax.inset_axes((0.9, 0.25, 0.025, 0.6)), label=label)


def plot_panels(panels: list[Panel], title: str, stereonet: bool, ax: "Axes | None") -> "Axes":
    """Lay the panels out inside one Axes, which is returned."""
    columns = min(len(panels), 2 if len(panels) <= 4 else 3)
    rows = -(-len(panels) // columns)
    ax = axes_or_new(ax, 3 + 3.6 * columns, 1.8 + 3.4 * rows)
    ax.set_axis_off()
    ax.set_title(title)
    colours, width, height = _colours(panels), 0.88 / columns, 0.94 / rows
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        # Panels with tick labels need a margin for them.
        pad = 0.02 if isinstance(panel.data.space, Circle | Sphere | Projective) else 0.12
        top = 0.08 * bool(panel.data.title)
        inner = ax.inset_axes(
            (
                (column + pad) * width,
                1 - (row + 1 - pad) * height,
                (0.98 - pad) * width,
                (1 - pad - top) * height,
            )
        )
        inner.set_title(panel.data.title, fontsize=10, pad=2)
        if panel.data.space.dim == 2:
            _surface(inner, panel, colours, stereonet)
        else:
            (_rose if isinstance(panel.data.space, Circle) else _line)(inner, panel, colours)
    _key(ax, panels[0], colours)
    return without_tex(ax)

"""Draws data, a model's contours, the significant regions and some locations, one panel a view."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.arrays import Array, Function
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle
from manifoldstein.plots import projections
from manifoldstein.plots.canvas import axes_or_new, without_tex
from manifoldstein.plots.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEVEL = 0.05  # over the whole picture
CONTOUR, MANY, FEW, SECOND = "#1b7837", "#d6604d", "#4393c3", "#5aae61"
LOCATION: dict[str, Any] = {
    "marker": "o",
    "markersize": 9,
    "markerfacecolor": "gold",
    "markeredgecolor": "black",
    "linestyle": "",
}


@dataclass(frozen=True)
class Marks:
    """Functions at some nodes that are positive where there are too many points, and too few."""

    nodes: Array
    many: Array
    few: Array

    def sides(self) -> list[tuple[Array, str]]:
        """Those that are positive somewhere, each with its colour."""
        return [(depth, colour) for depth, colour in ((self.few, FEW), (self.many, MANY)) if depth.max() > 0]


@dataclass(frozen=True)
class Panel:
    data: View
    locations: Array
    nodes: Array
    reference_name: str
    density: Array | None  # of the reference at the nodes, up to a constant
    values: Array | None = None  # at the nodes: z-scores, or with no threshold a criterion
    threshold: float | None = None  # |z| above which a region is significant over all the panels
    second: Array | None = None  # the points of a second sample
    marks: Marks | None = None  # in place of z-scores

    @property
    def marked(self) -> Marks:
        if self.marks:
            return self.marks
        if self.values is None or self.threshold is None:
            return Marks(self.nodes, *np.zeros((2, len(self.nodes))))
        return Marks(self.nodes, self.values - self.threshold, -self.values - self.threshold)

    @property
    def criterion(self) -> Array | None:
        return self.values if self.threshold is None else None


def undoubled(panel: Panel) -> Panel:
    """A circle of doubled angles as undirected lines, each of which points both ways. Others are left."""
    if not isinstance(panel.data.space, Circle):
        return panel

    def both_ways(angles: Array) -> Array:
        return np.concatenate([angles / 2, angles / 2 + np.pi])

    density, values = (None if part is None else np.tile(part, 2) for part in (panel.density, panel.values))
    marks = panel.marked
    return replace(
        panel,
        data=replace(panel.data, points=both_ways(panel.data.points)),
        locations=panel.locations % (2 * np.pi) / 2,
        nodes=both_ways(panel.nodes),
        density=density,
        values=values,
        second=None if panel.second is None else both_ways(panel.second),
        marks=Marks(both_ways(marks.nodes), np.tile(marks.many, 2), np.tile(marks.few, 2)),
    )


def _mark_locations(ax: "Axes", places: Array) -> None:
    for number, place in reversed(list(enumerate(places, 1))):
        layer = 6 + 1 / number
        ax.plot(*place, zorder=layer, **LOCATION)
        ax.annotate(str(number), place, ha="center", va="center_baseline", fontsize=7, zorder=layer)


def _polar(angle: Array, radius: Any) -> Array:
    return np.stack([radius * np.sin(angle), radius * np.cos(angle)])


def _petals(angles: Array, count: int) -> Array:
    """The density in each of `count` sectors, of which the first is centred on north."""
    sectors = np.floor(angles * count / (2 * np.pi) + 0.5 + 1e-9).astype(int) % count
    return np.bincount(sectors, minlength=count) / len(sectors) * count


def _rose(ax: "Axes", panel: Panel) -> None:
    """Petals whose areas are counts, inside a ring of the regions. Bearings run clockwise from north."""
    count = 36 if len(panel.data.points) > 150 else 18
    arcs = 2 * np.pi / count * (np.arange(count)[:, None] + np.linspace(-0.5, 0.5, 5))
    heights, outline = _petals(panel.data.points, count), None
    if panel.second is not None:
        outline = arcs.ravel(), np.repeat(_petals(panel.second, count), 5)
    elif panel.density is not None:
        outline = panel.nodes, panel.density / panel.density.mean()
    scale = 0.95 / np.sqrt(max(heights.max(), outline[1].max() if outline else 0))
    for index in np.flatnonzero(heights):
        arc = _polar(arcs[index], scale * np.sqrt(heights[index]))
        ax.fill(*np.column_stack([[0, 0], arc]), facecolor="0.7", edgecolor="white", linewidth=0.5)
    if outline:
        ax.fill(
            *_polar(outline[0], scale * np.sqrt(outline[1])), fill=False, edgecolor=CONTOUR, linewidth=1.5
        )
    if panel.criterion is not None:
        edges = np.r_[panel.nodes, 2 * np.pi] - panel.nodes[1] / 2
        ax.pcolormesh(*_polar(edges, np.array([[1.0], [1.15]])), panel.criterion[None], cmap="Purples")
    marks = panel.marked
    for depth, colour in marks.sides():
        radius = np.where(depth > 0, 1.15, 1.0)
        ring = np.hstack([_polar(marks.nodes, radius), _polar(marks.nodes[::-1], 1.0)])
        ax.fill(*ring, color=colour, alpha=0.8, linewidth=0)
    projections.compass(ax, 1.15)
    _mark_locations(ax, _polar(panel.locations, 1.075).T)


def _line(ax: "Axes", panel: Panel) -> None:
    """A histogram over a band of the regions."""
    nodes, points = panel.nodes[:, 0], panel.data.points[:, 0]
    bins = np.linspace(nodes[0], nodes[-1], 2 + int(np.sqrt(len(points)))).tolist()
    ax.hist(points, bins, density=True, color="0.7")
    if panel.second is not None:
        ax.hist(panel.second[:, 0], bins, density=True, histtype="step", color=CONTOUR, linewidth=1.5)
    elif panel.density is not None:
        ax.plot(nodes, panel.density / panel.density.sum() / (nodes[1] - nodes[0]), color=CONTOUR)
    floor, marks = -0.12 * ax.get_ylim()[1], panel.marked
    if panel.criterion is not None:
        edges = np.linspace(nodes[0], nodes[-1], len(nodes) + 1)
        ax.pcolormesh(edges, [floor, 0], panel.criterion[None], cmap="Purples")
    for depth, colour in marks.sides():
        ax.fill_between(marks.nodes[:, 0], floor, 0, where=(depth > 0).tolist(), color=colour, alpha=0.8)
    ax.set(xlim=nodes[[0, -1]], ylim=(floor, None), yticks=[])
    ax.set_xlabel("".join(panel.data.labels), parse_math=False)
    _mark_locations(ax, np.column_stack([panel.locations, np.full(len(panel.locations), floor / 2)]))


def _frame(ax: "Axes", panel: Panel, stereonet: bool) -> tuple[Function, Function]:
    """The map onto the page, and a test of which points lie on the side that faces the reader."""
    space = panel.data.space
    if isinstance(space, Sphere) and stereonet:
        down = bool(np.median(panel.data.points[:, 2]) >= 0)
        return projections.stereonet(ax, down), lambda points: (points[:, 2] >= 0) == down
    if panel.data.is_pole_figure:
        project = projections.upwards(projections.pole_figure(ax))
    elif isinstance(space, Projective):
        project = projections.upwards(projections.stereonet(ax, down=True))
    elif isinstance(space, Sphere):
        whole = np.linalg.norm(panel.nodes.mean(axis=0)) < 0.1
        project = projections.world_map(ax) if whole else projections.cap_map(ax, panel.nodes)
    else:
        project = projections.square(ax, panel.nodes, panel.data)
    return project, lambda points: np.ones(len(points), dtype=bool)


def _dots(ax: "Axes", places: Array, facing: Array, colour: str, marker: str) -> None:
    """Points on the far side of a net are open."""
    size, (across, up), far = float(np.clip(2500 / len(places), 3, 14)), places.T, ~facing
    style: dict[str, Any] = {"marker": marker, "zorder": 3}
    ax.scatter(across[facing], up[facing], size, color=colour, alpha=0.75, linewidths=0, **style)
    ax.scatter(across[far], up[far], size + 4, facecolors="none", edgecolors=colour, linewidths=0.5, **style)


def _regions(ax: "Axes", marks: Marks, project: Function, facing: Function) -> None:
    """Regions on the far side of a net are outlined, and not filled."""
    from matplotlib.tri import Triangulation

    if not marks.sides():
        return
    near = facing(marks.nodes)
    for side, style in ((near, "solid"), (~near, "dashed")):
        if side.sum() < 10:
            continue
        mesh = Triangulation(*project(marks.nodes[side]).T)
        for depth, colour in marks.sides():
            if (top := depth[side].max()) <= 0:
                continue
            if side is near:
                ax.tricontourf(mesh, depth[side], [0, 2 * top], colors=colour, alpha=0.4, zorder=1)
            ax.tricontour(mesh, depth[side], [0], colors=colour, linewidths=1.2, linestyles=style, zorder=5)


def _surface(ax: "Axes", panel: Panel, stereonet: bool) -> None:
    from matplotlib.tri import Triangulation

    project, facing = _frame(ax, panel, stereonet)
    shown = facing(panel.nodes)
    mesh = Triangulation(*project(panel.nodes)[shown].T)
    if panel.criterion is not None:
        ax.tripcolor(mesh, panel.criterion[shown], shading="gouraud", rasterized=True, cmap="Purples")
    _regions(ax, panel.marked, project, facing)
    if panel.second is not None:
        _dots(ax, project(panel.second), facing(panel.second), SECOND, "^")
    elif has_contours(panel):
        assert panel.density is not None
        heights = np.sort(panel.density)
        levels = np.unique(heights[np.searchsorted(np.cumsum(heights), heights.sum() * np.array([0.1, 0.5]))])
        ax.tricontour(mesh, panel.density[shown], levels, colors=CONTOUR, linewidths=1.2, zorder=4)
    _dots(ax, project(panel.data.points), facing(panel.data.points), "0.15", "o")
    _mark_locations(ax, project(panel.locations))


def has_contours(panel: Panel) -> bool:
    return panel.density is not None and bool(np.ptp(panel.density) > 0.3 * panel.density.max())


def _key(ax: "Axes", panels: list[Panel]) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    panel, entries = panels[0], dict[str, Any]()
    if panel.data.space.dim == 1 and (panel.second is not None or panel.density is not None):
        entries[panel.reference_name] = Line2D([], [], color=CONTOUR)
    elif panel.second is not None:
        entries["first sample"] = Line2D([], [], color="0.15", marker="o", markersize=4, linestyle="")
        entries[panel.reference_name] = Line2D([], [], color=SECOND, marker="^", markersize=4, linestyle="")
    elif any(map(has_contours, panels)):
        entries[f"{panel.reference_name} (50% and 90%)"] = Line2D([], [], color=CONTOUR)
    colours = {colour for each in panels for _, colour in each.marked.sides()}
    for colour, words in ((MANY, "too many"), (FEW, "too few")):
        if colour in colours:
            entries[words] = Patch(color=colour, alpha=0.6)
    if not colours and (panel.marks or panel.threshold is not None):
        entries[f"no region is significant at {LEVEL:.0%}"] = Patch(visible=False)
    if entries:
        spacing: dict[str, Any] = {"borderpad": 0, "borderaxespad": 0, "columnspacing": 1}
        ax.legend(
            entries.values(), entries, loc="lower center", ncols=4, frameon=False, fontsize=8, **spacing
        )
    if panel.criterion is not None:
        shades = ScalarMappable(Normalize(panel.criterion.min(), panel.criterion.max()), "Purples")
        ax.figure.colorbar(shades, cax=ax.inset_axes((0.9, 0.25, 0.025, 0.6)), label="criterion")


def plot_panels(panels: list[Panel], title: str, stereonet: bool, ax: "Axes | None") -> "Axes":
    """Lay the panels out inside one Axes, which is returned."""
    columns = min(len(panels), 2 if len(panels) <= 4 else 3)
    rows = -(-len(panels) // columns)
    ax = axes_or_new(ax, 2.6 + 3.6 * columns, 1.8 + 3.4 * rows)
    ax.set_axis_off()
    ax.set_title(title)
    width, height = (1 if panels[0].criterion is None else 0.88) / columns, 0.94 / rows
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        # Panels with tick labels need a margin for them.
        pad = 0.02 if isinstance(panel.data.space, Circle | Sphere | Projective) else 0.15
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
            _surface(inner, panel, stereonet)
        else:
            (_rose if isinstance(panel.data.space, Circle) else _line)(inner, panel)
    _key(ax, panels)
    return without_tex(ax)

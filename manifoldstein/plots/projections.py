"""Lays two-dimensional spaces out on the page. Each function draws a frame, and returns the map into it."""

from typing import TYPE_CHECKING

import numpy as np

from manifoldstein.arrays import Array, Function, normalize
from manifoldstein.geometry.torus import Torus, wrap
from manifoldstein.plots.dials import QUARTER, TORUS_AXIS
from manifoldstein.plots.views import View, frame_about

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RIM = np.linspace(0, 2 * np.pi, 181)


def _directions(longitude: Array | float, latitude: Array | float) -> Array:
    lon, lat = np.radians(np.broadcast_arrays(longitude, latitude))
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def _lambert(local: Array) -> Array:
    """The equal-area projection about the third axis."""
    return np.asarray(local[:, :2] * np.sqrt(2 / np.maximum(1 + local[:, 2:], 1e-12)))


def _grid_line(ax: "Axes", line: Array) -> None:
    ax.plot(*line.T, color="0.6", linewidth=0.4, zorder=2)


def _label(ax: "Axes", place: Array | tuple[float, float], text: str, gid: str | None = None) -> None:
    ax.text(place[0], place[1], text, ha="center", va="center", fontsize=8, color="0.3", gid=gid)


def bare_frame(ax: "Axes", outline: Array, margin: float = 1.12) -> None:
    ax.plot(*outline.T, color="0.2", linewidth=0.8, zorder=3)
    (left, bottom), (right, top) = margin * outline.min(axis=0), margin * outline.max(axis=0)
    ax.set(aspect="equal", xlim=(left, right), ylim=(bottom, top))
    ax.set_axis_off()


def compass(ax: "Axes", radius: float) -> None:
    bare_frame(ax, radius * np.column_stack([np.sin(RIM), np.cos(RIM)]), 1.17)
    for name, turn in zip(["N", "90°", "180°", "270°"], np.arange(4) * np.pi / 2, strict=True):
        _label(ax, 1.1 * radius * np.array([np.sin(turn), np.cos(turn)]), name, QUARTER)


def stereonet(ax: "Axes", down: bool) -> Function:
    """An equal-area net of one hemisphere, with x north, y east and z down. The other is folded onto it."""

    def project(points: Array) -> Array:
        return _lambert(np.column_stack([points[:, 1], points[:, 0], np.abs(points[:, 2])]))

    compass(ax, np.sqrt(2))
    for inclination in (30, 60):
        _grid_line(ax, project(_directions(np.degrees(RIM), inclination)))
    for declination in range(0, 360, 30):
        _grid_line(ax, project(_directions(declination, np.array([0, 90]))))
    ax.text(1.6, -1.55, f"{'lower' if down else 'upper'} hemisphere", ha="right", fontsize=8, color="0.3")
    return project


def pole_figure(ax: "Axes") -> Function:
    """An equal-area net of axes in the sample's frame, with X to the right, Y up and Z towards the reader."""
    bare_frame(ax, np.sqrt(2) * np.column_stack([np.sin(RIM), np.cos(RIM)]), 1.17)
    _grid_line(ax, np.sqrt(2) * np.array([[-1, 0], [1, 0]]))
    _grid_line(ax, np.sqrt(2) * np.array([[0, -1], [0, 1]]))
    for name, place in {"X": (1.55, 0), "Y": (0, 1.55), "Z": (0.09, 0.09)}.items():
        _label(ax, place, name)
    return _lambert


def upwards(net: Function) -> Function:
    """A net for axes, each of which is drawn by its end with z ≥ 0."""
    return lambda points: net(np.where(points[:, 2:] < 0, -points, points))


def world_map(ax: "Axes") -> Function:
    """Hammer's equal-area map of the whole sphere."""

    def project(points: Array) -> Array:
        half = np.degrees(np.arctan2(points[:, 1], points[:, 0])) / 2
        halved = _directions(half, np.degrees(np.arcsin(np.clip(points[:, 2], -1, 1))))
        return np.asarray(_lambert(halved[:, [1, 2, 0]]) * [2, 1])

    bare_frame(ax, np.sqrt(2) * np.column_stack([2 * np.sin(RIM), np.cos(RIM)]), 1.03)
    for longitude in range(-120, 121, 60):
        _grid_line(ax, project(_directions(longitude, np.linspace(-90, 90, 60))))
        _label(ax, project(_directions(longitude, -5))[0], f"{longitude}°")
    for latitude in range(-60, 61, 30):
        _grid_line(ax, project(_directions(np.linspace(-179.9, 179.9, 60), latitude)))
    return project


def cap_map(ax: "Axes", nodes: Array) -> Function:
    """An equal-area map of the cap that the nodes fill, with rings of distance from its centre."""
    from matplotlib.ticker import MaxNLocator

    centre = normalize(nodes.mean(axis=0))
    frame, reach = frame_about(centre), float(np.arccos(np.clip(nodes @ centre, -1, 1)).max())
    circle = np.column_stack([np.sin(RIM), np.cos(RIM)])
    bare_frame(ax, 2 * np.sin(reach / 2) * circle, 1.15)
    for degrees in MaxNLocator(3).tick_values(0, np.degrees(reach))[1:-1]:
        _grid_line(ax, ring := 2 * np.sin(np.radians(degrees) / 2) * circle)
        _label(ax, ring[70], f"{degrees:g}°")
    longitude, latitude = np.degrees([np.arctan2(centre[1], centre[0]), np.arcsin(centre[2])])
    _label(ax, (0, -2.2 * np.sin(reach / 2)), f"centre: lon {longitude:.1f}°, lat {latitude:.1f}°")
    return lambda points: _lambert(points @ frame.T)


def square(ax: "Axes", nodes: Array, data: View) -> Function:
    """The plane, or the torus in degrees, over the range of the nodes."""
    from matplotlib.ticker import MultipleLocator

    angles = isinstance(data.space, Torus)
    middle = (nodes[0] + nodes[-1]) / 2
    unit, names = (180 / np.pi, ("angle 1", "angle 2")) if angles else (1, ("x[0]", "x[1]"))
    ax.set(xlim=unit * nodes[[0, -1], 0], ylim=unit * nodes[[0, -1], 1], box_aspect=1)
    across, up = (name + " (°)" * angles for name in data.labels or names)
    ax.set_xlabel(across, parse_math=False)
    ax.set_ylabel(up, parse_math=False)
    if not angles:
        return lambda points: points
    first = -180 if data.points.min() < 0 else 0  # ticks are written as the data are
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_gid(TORUS_AXIS)
        axis.set_major_formatter(lambda degrees, _: f"{first + (degrees - first) % 360:.6g}")
        if np.ptp(nodes[:, 0]) > 6:
            axis.set_major_locator(MultipleLocator(90))
    # Nodes on opposite edges stay there.
    return lambda points: np.degrees(
        np.where(np.abs(points - middle) <= np.pi + 1e-9, points, middle + wrap(points - middle))
    )

"""The low-dimensional views in which a manifold is drawn, and the nodes on which they are mapped."""

from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array, normalize
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.region import Region
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import OrthonormalMatrices, SpecialOrthogonal
from manifoldstein.geometry.torus import Circle, Torus, wrap

SPHERE_NODES = 2000
GRID_SIDE = 44
LINE_NODES = 180
FINER = 3  # along each axis, for the outlines of small regions
MOST_DRAWN = 1500
DRAWN_WHOLE = (Circle(), Torus(2), Sphere(2), Projective(2), Euclidean(1), Euclidean(2))


def singly(space: Manifold, points: Array) -> Array:
    """One point a row, though a view may have several."""
    return points.reshape(-1, *space.shape)


@dataclass(frozen=True)
class View:
    """Rows of a sample as points of one of the spaces in DRAWN_WHOLE."""

    space: Manifold
    points: Array  # in a pole figure (n, m, 3): a crystal has m equivalent poles
    title: str = ""
    labels: tuple[str, ...] = ()
    is_pole_figure: bool = False

    def drawn(self) -> "View":
        """No more points than can be told apart, one a row."""
        most = MOST_DRAWN * 2 // (1 + self.points[0].size // int(np.prod(self.space.shape)))
        return replace(self, points=singly(self.space, self.points[:: 1 + len(self.points) // most]))


def _pole_figures(manifold: Orientations, points: Array) -> list[View]:
    """Where each of the crystal's axes points, unless the symmetry turns it into an earlier one."""
    views, seen = [], np.empty((0, 3))
    for name, orbit in zip("zxy", manifold.group.transpose(2, 0, 1)[[2, 0, 1]], strict=True):
        poles = orbit[~np.tril(np.abs(orbit @ orbit.T) > 0.999, -1).any(axis=1)]
        if not (np.abs(seen @ poles[0]) > 0.999).any():
            title = f"poles of the crystal's {name} axis"
            views.append(View(Projective(2), poles @ points.swapaxes(1, 2), title, is_pole_figure=True))
        seen = np.vstack([seen, poles])
    return views


def views_of(manifold: Manifold, points: Array, names: tuple[str, ...] | None = None) -> list[View]:
    """The views of packed points. There are none in high dimensions."""
    if manifold in DRAWN_WHOLE:
        return [View(manifold, points, labels=names or ())]
    if isinstance(manifold, Orientations):
        return _pole_figures(manifold, points)
    if isinstance(manifold, Product):
        nested, start = [], 0
        for factor, part in manifold.parts(points):
            own = names and names[start : start + part[0].size]
            nested.append(views_of(factor.base if isinstance(factor, Region) else factor, part, own))
            start += part[0].size
        return [view for some in nested for view in some] if all(nested) else []
    if manifold.dim == 1 and isinstance(manifold, Torus):
        return [View(Circle(), points[:, 0])]
    if manifold.dim == 1 and isinstance(manifold, Sphere | Projective | OrthonormalMatrices):
        angles = np.arctan2(*points.reshape(len(points), 2, -1)[:, ::-1, 0].T)
        return [
            View(Circle(), 2 * angles, "doubled angle")
            if isinstance(manifold, Projective)
            else View(Circle(), angles)
        ]
    if isinstance(manifold, OrthonormalMatrices) and manifold.d == 3:
        views = [View(Sphere(2), points[:, :, j], f"axis {j + 1}") for j in range(manifold.k)]
        if manifold.k > 1:
            full = np.dstack([points[:, :, :2], np.cross(points[:, :, 0], points[:, :, 1])])
            mean = SpecialOrthogonal(3).project(full.mean(axis=0)[None])
            angles = np.degrees(np.arccos(np.clip((np.sum(full * mean, axis=(1, 2)) - 1) / 2, -1, 1)))
            views.append(
                View(Euclidean(1), angles[:, None], "rotation angle", ("degrees from the mean rotation",))
            )
        return views
    return []


def frame_about(centre: Array) -> Array:
    """Rows east, north and up at a point of the sphere."""
    east = np.cross([0, 0, 1], centre) if abs(centre[2]) < 0.9999 else np.cross(centre, [-1, 0, 0])
    east = normalize(east)
    return np.array([east, np.cross(centre, east), centre])


def _cap(centre: Array, radius: float, count: int = SPHERE_NODES) -> tuple[Array, float]:
    """A Fibonacci lattice on a cap, and its spacing."""
    depth, index = 1 - np.cos(radius), np.arange(count) + 0.5
    height, turn = 1 - depth * index / count, np.pi * (3 - np.sqrt(5)) * index
    ring = np.sqrt(1 - height**2)
    local = np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height])
    return local @ frame_about(centre), float(np.sqrt(2 * np.pi * depth / count))


def _seams(angles: Array) -> Array:
    """Where to cut each axis of a torus: at the multiple of 15° with the fewest points about it."""
    cuts = np.radians(np.arange(-180, 180, 15))
    crowding = np.exp(6 * np.cos(angles[:2000, :, None] - cuts)).sum(axis=0)
    return np.asarray(cuts[crowding.argmin(axis=1)])


def _grid(low: Array, high: Array, count: int) -> Array:
    return np.stack(np.meshgrid(*np.linspace(low, high, count).T), axis=-1).reshape(-1, len(low))


def nodes_of(space: Manifold, points: Array) -> tuple[Array, float]:
    """Evenly spread nodes over the region that the points fill, and their spacing in the embedding."""
    if isinstance(space, Projective):
        nodes, spacing = _cap(np.array([0.0, 0, 1]), np.pi / 2)
        return nodes, np.sqrt(2) * spacing
    if isinstance(space, Sphere):
        mean = points.mean(axis=0)
        centre = normalize(mean) if mean.any() else points[0]
        radius = 1.15 * np.arccos(np.clip(points @ centre, -1, 1)).max()
        # A stray point does not turn a cluster's cap into a map of the world. It is drawn past the rim.
        return _cap(centre, min(radius, 2.2) if radius < 2.2 or mean @ centre > 0.7 else np.pi)
    if isinstance(space, Circle):
        return np.linspace(0, 2 * np.pi, 2 * LINE_NODES, endpoint=False), np.pi / LINE_NODES
    low, high = np.quantile(points, [0.001, 0.999], axis=0)
    margin = 0.1 * np.where(high > low, high - low, 1)
    low, high = low - margin, high + margin
    if isinstance(space, Torus):
        centre = np.angle(np.exp(1j * points).mean(axis=0))
        reach = 1.15 * np.abs(wrap(points - centre)).max() + 1e-3
        seams = _seams(points)
        low, high = (centre - reach, centre + reach) if reach < 1.6 else (seams, seams + 2 * np.pi)
    count = GRID_SIDE if space.dim == 2 else LINE_NODES
    return _grid(low, high, count), float((high - low).max() / count)


def finer(space: Manifold, nodes: Array) -> Array:
    """More nodes over the same region."""
    if isinstance(space, Circle):
        return np.linspace(0, 2 * np.pi, FINER * len(nodes), endpoint=False)
    if isinstance(space, Sphere | Projective):
        centre = normalize(nodes.mean(axis=0))
        return _cap(centre, np.arccos(np.clip(nodes @ centre, -1, 1)).max(), FINER**2 * len(nodes))[0]
    return _grid(nodes[0], nodes[-1], FINER * (GRID_SIDE if space.dim == 2 else LINE_NODES))

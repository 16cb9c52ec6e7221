"""Offsets from many different places, in coordinates that mean the same at each.

An error of 5° clockwise is another vector of the embedding at every place, but always the same turn.
Arrays here have their coordinates first.
"""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.region import Region
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.geometry.torus import Torus


def _cross(left: Array, right: Array) -> Array:
    return np.array([left[a] * right[b] - left[b] * right[a] for a, b in ((1, 2), (2, 0), (0, 1))])


@dataclass(frozen=True)
class Part:
    """Coordinates of the embedding that share one unit: a Euclidean column, an angle, or another factor."""

    columns: slice
    dim: int
    kind: str  # "line", "circle", "sphere" (S²), "rotation" (SO(3)) or "other"

    def turns(self, place: Array, offsets: Array) -> Array:
        """The offsets, (D, copies, n), as rotations where the factor has such: for SO(3), in both frames."""
        if self.kind in ("line", "other"):
            return offsets
        place = (place / (np.sqrt(np.sum(place**2, axis=0)) + 1e-30))[:, None]
        if self.kind == "circle":
            return np.asarray(place[0] * offsets[1] - place[1] * offsets[0])[None]
        if self.kind == "sphere":
            return _cross(place, offsets)
        place, offsets = place.reshape(3, 3, 1, -1), offsets.reshape(3, 3, *offsets.shape[1:])
        body = -_cross(place.swapaxes(0, 1), offsets.swapaxes(0, 1)).sum(axis=1)
        return np.asarray(np.concatenate([body, _cross(place, offsets).sum(axis=1)]) * 0.75**0.5)

    def own_frame(self, place: Array, turns: Array) -> dict[str, Array]:
        """Named coordinates of about unit variance, in each law's own frame and for SO(3) a fixed one."""
        if self.kind == "sphere":
            east = np.array([-place[1], place[0], 0 * place[0]]) / (np.hypot(place[0], place[1]) + 1e-30)
            north = _cross(place, east) / (np.linalg.norm(place, axis=0) + 1e-30)
            return {
                "east": np.sum(turns * north[:, None], axis=0),
                "north": -np.sum(turns * east[:, None], axis=0),
            }
        if self.kind == "rotation":
            names = [f"turn about {frame} {axis}" for frame in ("own", "fixed") for axis in "xyz"]
            return dict(zip(names, np.sqrt(2) * turns, strict=True))
        if self.kind == "circle":
            return {"angle": turns[0]}
        if self.kind == "line":
            return {"coordinate": turns[0]}
        size = np.sqrt(len(turns) / self.dim)
        return {"offset": size * turns[0]} | {
            f"offset {i}": size * turns[i] for i in range(1, min(len(turns), 3))
        }


def _kinds(manifold: Manifold, point: Array) -> list[tuple[int, int, str]]:
    if isinstance(manifold, Product):
        return [kind for factor, part in manifold.parts(point) for kind in _kinds(factor, part)]
    if isinstance(manifold, Region):
        return _kinds(manifold.base, point)
    if isinstance(manifold, Euclidean):
        return [(1, 1, "line")] * manifold.dim
    if isinstance(manifold, Torus) or manifold == Sphere(1):
        return [(2, 1, "circle")] * manifold.dim
    named: dict[Manifold, str] = {Sphere(2): "sphere", SpecialOrthogonal(3): "rotation"}
    kind = named.get(manifold, "other")
    return [(manifold.embed(point).size, manifold.dim, kind)]


def parts_of(manifold: Manifold, points: Array) -> tuple[Part, ...]:
    kinds = _kinds(manifold, points[:1])
    ends = np.cumsum([width for width, _, _ in kinds]).tolist()
    return tuple(
        Part(slice(end - width, end), dim, kind) for (width, dim, kind), end in zip(kinds, ends, strict=True)
    )

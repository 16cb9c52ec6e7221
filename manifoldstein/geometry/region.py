"""Regions with a boundary: any that a function marks out, and caps, bands, arcs and boxes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import betainc, betaincinv

from manifoldstein.arrays import Array, Function, Seed, flatten, normalize, parameter, require_finite
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.boundary import confined, edge_weight, log_weight_gradient
from manifoldstein.geometry.coefficients import Coefficients, sphere_tangent
from manifoldstein.geometry.derived import Derived
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle

BATCH = 20_000
ROUNDING_STEPS = 3  # about 10⁻³ on a sphere
LEAST_SHARE = 1e-4  # of a manifold's volume, for a region to be sampled by rejection


class Region(Derived):
    """The part of a manifold where `edge` is positive. It serves wherever a manifold does.

    `Region.cap`, `Region.band`, `Region.arc` and `Region.box` make the usual ones. Stein operators are
    weighted by w = 1/Σⱼ(1/edgeⱼ), which vanishes on the edge, so that Stein's identity holds for a density
    that is cut off there.

    Parameters
    ----------
    manifold : Manifold
    edge : callable
        Maps a sample of n points to shape (n,), or to (n, k) for k conditions that must all hold.
        It is smooth, of size about 1 inside, zero on the edge and negative outside.

    References
    ----------
    Xu (2022). Standardisation-function kernel Stein discrepancy: a unifying view on kernel Stein discrepancy
    tests for goodness-of-fit. AISTATS.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> north = ms.Region.cap([0, 0, 1], np.pi / 2)
    >>> north.contains([[0.6, 0, 0.8], [0.6, 0, -0.8]]).tolist()
    [True, False]
    >>> disc = ms.Region(ms.Euclidean(2), lambda x: 1 - np.sum(x**2, axis=1))
    >>> disc.contains([[0.5, 0.5], [1, 1]]).tolist()
    [True, False]
    """

    def __init__(self, manifold: Any, edge: Callable[[Any], Any]) -> None:
        if not callable(edge):
            raise ValueError(f"edge must be a function that is positive inside the region, not {edge!r}.")
        super().__init__(as_manifold(manifold))
        self.edge = edge

    def __repr__(self) -> str:
        return f"Region({self.base}, {getattr(self.edge, '__name__', 'edge')})"

    def _identity(self) -> object:
        return self.base, self.edge

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._identity() == self._identity()

    __hash__ = Derived.__hash__

    @staticmethod
    def cap(centre: Any, radius: float) -> "Region":
        """The directions within `radius`, in radians, of the unit vector `centre`."""
        return _Band(centre, 0, radius)

    @staticmethod
    def band(axis: Any, low: float, high: float) -> "Region":
        """The directions whose angle from the unit vector `axis` lies between `low` and `high` radians."""
        return _Band(axis, low, high)

    @staticmethod
    def arc(start: float, end: float) -> "Region":
        """The angles met on the way from `start` up to `end`, in radians."""
        return _Arc(start, end)

    @staticmethod
    def box(low: Any, high: Any) -> "Region":
        """The points of Euclidean space between two corners, whose entries may be infinite."""
        return _Box(low, high)

    def edges(self, points: Array) -> Array:
        values = np.asarray(self.edge(self.unpack(points.copy())))
        if values.shape[:1] != (len(points),) or values.dtype == bool:
            raise ValueError(
                f"edge must return numbers of shape ({len(points)},) or ({len(points)}, k), not "
                f"{values.dtype} of shape {values.shape}. For the region x > a, return x - a."
            )
        return np.hstack([self.base.edges(points), flatten(values)])

    def _steps_to_edge(self, points: Array) -> Array:
        """How many of the base's difference steps each point lies inside the nearest edge."""
        steps = self.base.difference_steps(points)
        slopes = self.base.coordinate_derivatives(self.edges, points, steps)[0]
        change = np.sum(np.abs(slopes) * steps[..., None], axis=1)
        return np.asarray(np.min(self.edges(points) / (change + 1e-100), axis=1))

    def _room(self, points: Array) -> Array:
        # A density need not be defined beyond the edge, so differences stay inside.
        return np.asarray(np.clip(self._steps_to_edge(points) / 30, 1e-6, 1))

    def difference_steps(self, points: Array) -> Array:
        return np.asarray(self._room(points)[:, None] * self.base.difference_steps(points))

    def refuse_strays(self, points: Array) -> None:
        self.base.refuse_strays(points)
        points = self.project(points)
        edges = self.edges(points)
        require_finite(edges, "The region's edge function", "It must be smooth on the whole manifold.")
        outside = np.flatnonzero((edges < 0).any(axis=1))
        if len(outside):  # rounding may have put a point just beyond the edge
            outside = outside[self._steps_to_edge(points)[outside] < -ROUNDING_STEPS]
        for row in outside[:1]:
            raise ValueError(
                f"Row {row} lies outside {self}: an edge function is {edges[row].min():.3g} there. "
                "Leave out the rows outside the region, or widen it."
            )

    def retract(self, x: Array, step: Array) -> Array:
        moved = self.base.retract(x, step)
        return np.where(self.contains(moved).reshape(-1, *[1] * len(self.shape)), moved, self.pack(x))

    def uphill(self, points: Array, gradients: Array) -> Array:
        return self.base.uphill(points, gradients)

    def random_uniform(self, n: int, rng: Seed = None) -> Any:
        generator, found = np.random.default_rng(rng), 0
        parts: list[Array] = []
        while found < n or not parts:
            if found < LEAST_SHARE * BATCH * (len(parts) - 20):
                raise ValueError(
                    f"{self} holds under {LEAST_SHARE:g} of the volume, too little to draw from."
                )
            batch = self.pack(self.base.random_uniform(BATCH, generator))
            parts.append(batch[self.contains(batch)])
            found += len(parts[-1])
        return self.unpack(np.concatenate(parts)[:n])

    def calculus(self, function: Function, points: Array, room: Array | float = 1.0) -> tuple[Array, Array]:
        """√w·∇f and div(w∇f). With these, score matching has no term from the boundary."""
        gradient, laplacian = self.base.calculus(function, points, room * self._room(points))
        edges = self.edges(points)
        tilt = log_weight_gradient(edges, self.base.calculus(self.edges, points)[0])
        weight = edge_weight(edges)[:, None]
        laplacian = weight * (laplacian + np.einsum("nr,nrq->nq", tilt, gradient))
        return np.sqrt(weight)[:, :, None] * gradient, laplacian

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        return confined(self, self.base.coefficients, points, scores, self.base.difference_steps(points))


class _Shape(Region):
    """A region that a few numbers describe."""

    arguments: tuple[Any, ...]
    kind: str

    def __repr__(self) -> str:
        return f"Region.{self.kind}({', '.join(map(_short, self.arguments))})"

    def _identity(self) -> object:
        return [np.asarray(value).tolist() for value in self.arguments]


def _short(value: Any) -> str:
    return f"[{', '.join(map(_short, value))}]" if np.ndim(value) else f"{value:.4g}"


class _Band(_Shape):
    def __init__(self, axis: Any, low: float, high: float) -> None:
        axis = parameter(axis, "The axis", (None,))
        super().__init__(Sphere(len(axis) - 1), self._edge)
        self.axis = self.base.check(axis[None])[0]
        self.angles = parameter([low, high], "The angles", (2,))
        if not 0 <= low < high <= np.pi or high - low == np.pi:
            raise ValueError(
                f"The angles from the axis must rise within 0 to π and leave some out, not run from "
                f"{low:g} to {high:g}. They are in radians."
            )
        self.kind, self.arguments = ("band", (self.axis, low, high)) if low else ("cap", (self.axis, high))

    def _edge(self, x: Array) -> Array:
        top, bottom = np.cos(self.angles)
        share = (x @ self.axis - bottom) / (top - bottom)
        return np.column_stack([1 - share, share])[:, [self.angles[0] > 0, self.angles[1] < np.pi]]

    def random_uniform(self, n: int, rng: Seed = None) -> Array:
        # On the whole sphere, sin²(angle/2) has a beta law.
        generator, half = np.random.default_rng(rng), self.dim / 2
        low, high = betainc(half, half, np.sin(self.angles / 2) ** 2)
        depth = betaincinv(half, half, generator.uniform(low, high, (n, 1)))
        sideways = normalize(sphere_tangent(self.axis, generator.standard_normal((n, self.dim + 1))))
        return np.asarray((1 - 2 * depth) * self.axis + 2 * np.sqrt(depth * (1 - depth)) * sideways)


class _Arc(_Shape):
    kind = "arc"

    def __init__(self, start: float, end: float) -> None:
        super().__init__(Circle(), self._edge)
        self.arguments = tuple(self.base.check([start, end]))
        self.half = (end - start) % (2 * np.pi) / 2
        self.middle = start + self.half
        if not 1e-6 < self.half < np.pi - 1e-9:
            raise ValueError(f"An arc needs two different ends, but {start:g} and {end:g} are one angle.")

    def _edge(self, x: Array) -> Array:
        return np.asarray(1 - (np.sin((x - self.middle) / 2) / np.sin(self.half / 2)) ** 2)

    def random_uniform(self, n: int, rng: Seed = None) -> Array:
        return np.asarray(self.middle + np.random.default_rng(rng).uniform(-self.half, self.half, n))


class _Box(_Shape):
    kind = "box"

    def __init__(self, low: Any, high: Any) -> None:
        corners = np.array(np.broadcast_arrays(np.atleast_1d(low), high), dtype=float)
        self.low, self.high = self.arguments = tuple(corners)
        if corners.ndim != 2 or not (self.low < self.high).all() or not np.isfinite(corners).any():
            raise ValueError(
                f"A box needs low < high in every coordinate, and a finite bound, not {low!r} and {high!r}."
            )
        super().__init__(Euclidean(len(self.low)), self._edge)
        self._bounded, self.compact = np.isfinite(corners).ravel(), bool(np.isfinite(corners).all())
        self._widths = np.nan_to_num(self.high - self.low, posinf=1)

    def _edge(self, x: Array) -> Array:
        return np.hstack([(x - self.low) / self._widths, (self.high - x) / self._widths])[:, self._bounded]

    def random_uniform(self, n: int, rng: Seed = None) -> Array:
        if not self.compact:
            raise ValueError(f"{self} is unbounded, so it has no uniform distribution to draw from.")
        return np.random.default_rng(rng).uniform(self.low, self.high, (n, self.dim))

    def random_move(self, points: Array, size: Array, rng: np.random.Generator) -> Array:
        return np.asarray(points + size[:, None] * self._widths / 3 * rng.standard_normal(points.shape))

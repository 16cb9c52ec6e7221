"""Symmetries that a law may have, as finite groups of maps of a manifold onto itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from manifoldstein.arrays import Array, normalize, parameter
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.frames import Frames
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.sphere import Sphere, UnitVectors
from manifoldstein.geometry.stiefel import SpecialOrthogonal, Stiefel
from manifoldstein.geometry.torus import Torus, wrap

KINDS = ("rotational", "reflective", "antipodal")
TURNS = 11  # stand in for all turns about an axis. No crystal or likely pattern has this order
TWISTS = 16
SEARCHED_AXES, SEARCHED_ANGLES = 120, 24  # over a hemisphere, and over half a turn


class Symmetry(ABC):
    """A cyclic group of `order` maps, placed by an axis that has `freedom` degrees of freedom."""

    order = 2
    freedom = 0

    @property
    def axis(self) -> Array | None:
        return None

    @abstractmethod
    def copy(self, points: Array, index: int) -> Array:
        """The points under one of the maps. Number 0 leaves them as they are."""

    def nudged(self, points: Array, step: Array) -> Array:
        """The points under a small motion, which carries the axis along by `step`."""
        return points

    def moved(self, step: Array) -> Self:
        """The symmetry whose axis that motion has carried along."""
        return self

    def varied(self, rng: np.random.Generator) -> Self:
        """For independent rows, which need not all have the same group."""
        return self


@dataclass(frozen=True)
class Opposite(Symmetry):
    """x and -x, or angles half a turn apart."""

    manifold: Manifold

    def copy(self, points: Array, index: int) -> Array:
        if index == 0:
            return points
        return wrap(points + np.pi) if isinstance(self.manifold, Torus) else -points


@dataclass(frozen=True)
class AboutCentre(Symmetry):
    """Every angle or Euclidean coordinate, reflected about that of a centre."""

    centre: Array
    units: Array  # of a step in each coordinate

    @property
    def freedom(self) -> int:  # type: ignore[override]
        return self.centre.size

    @property
    def axis(self) -> Array:
        return self.centre

    def copy(self, points: Array, index: int) -> Array:
        return 2 * self.centre - points if index else points

    def nudged(self, points: Array, step: Array) -> Array:
        return np.asarray(points + self.units * step.reshape(self.centre.shape))

    def moved(self, step: Array) -> Self:
        return replace(self, centre=self.nudged(self.centre, step))


def _times(matrix: Array, points: Array) -> Array:
    """The matrix times each vector or frame."""
    return np.asarray(points @ matrix.T if points.ndim == 2 else matrix @ points)


@dataclass(frozen=True)
class AboutAxis(Symmetry):
    """The powers of an orthogonal matrix, which is `generator` in a frame that starts with the axis."""

    frame: Array
    generator: Array
    order: int
    twists: Array | None = None  # turns of the frame about the axis, which the rows take in rotation

    @classmethod
    def of(cls, kind: str, axis: Array, rng: np.random.Generator) -> "AboutAxis":
        size = len(axis)
        frame = np.linalg.qr(np.column_stack([axis, rng.standard_normal((size, size - 1))]))[0]
        frame[:, 0] = axis
        if kind == "reflective":
            return cls(frame, np.diag(np.r_[-1.0, np.ones(size - 1)]), 2)
        # Each plane across the axis turns at its own rate. A direction that is left over is mirrored.
        order = TURNS if size % 2 else TURNS + 1
        angles = 2 * np.pi / order * (1 + np.arange((size - 1) // 2) % (TURNS // 2))
        planes = [[[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]] for t in angles]
        return cls(frame, block_diag(1.0, *planes, -np.eye(1 - size % 2)), order)

    @property
    def freedom(self) -> int:  # type: ignore[override]
        return len(self.frame) - 1

    @property
    def axis(self) -> Array:
        return self.frame[:, 0]

    @cached_property
    def _matrices(self) -> list[Array]:
        """For each map, its matrix in each of the frames."""
        frames = self.frame[None] if self.twists is None else self.frame @ self.twists
        first = frames @ self.generator @ frames.swapaxes(1, 2)
        return [np.linalg.matrix_power(first, index) for index in range(self.order)]

    def copy(self, points: Array, index: int) -> Array:
        if index == 0:
            return points
        matrices, copies = self._matrices[index], np.empty(points.shape)
        for start, matrix in enumerate(matrices):
            copies[start :: len(matrices)] = _times(matrix, points[start :: len(matrices)])
        return copies

    def varied(self, rng: np.random.Generator) -> Self:
        # Above three dimensions the powers of one turn leave some ovals as they are.
        if self.order == 2 or self.freedom < 3:
            return self
        turns = SpecialOrthogonal(self.freedom).random_uniform(TWISTS, rng)
        return replace(self, twists=np.array([block_diag(1.0, turn) for turn in turns]))

    def _motion(self, step: Array) -> Array:
        half, identity = np.outer(self.frame[:, 1:] @ step, self.axis) / 2, np.eye(len(self.frame))
        return np.asarray(np.linalg.solve(identity - half + half.T, identity + half - half.T))

    def nudged(self, points: Array, step: Array) -> Array:
        return _times(self._motion(step), points)

    def moved(self, step: Array) -> Self:
        return replace(self, frame=self._motion(step) @ self.frame)


def _likely_axes(manifold: Manifold, points: Array) -> Array:
    """An axis of symmetry is a principal axis of the points' scatter, and lies along or across their mean."""
    columns = points.reshape(len(points), manifold.shape[0], -1)
    parts = [columns.transpose(0, 2, 1).reshape(-1, manifold.shape[0]), *columns.transpose(2, 0, 1)[1:]]
    axes = [np.linalg.eigh(part.T @ part)[1].T for part in parts]
    means = np.linalg.svd(columns.mean(axis=0), full_matrices=False)[0].T
    found = np.vstack([means, *axes])
    return np.where(found @ columns.mean(axis=0)[:, :1] < 0, -found, found)


def _spread_axes() -> Array:
    index = np.arange(SEARCHED_AXES) + 0.5
    height, turn = index / SEARCHED_AXES, np.pi * (3 - np.sqrt(5)) * index
    ring = np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height])


def other_symmetries(kind: str, manifold: Manifold, rng: np.random.Generator) -> list[Symmetry]:
    """Those about axes all over, where low moments may not point to the axis, as for three equal modes."""
    if isinstance(manifold, Torus) and manifold.dim == 1:
        angles, units = np.linspace(0, np.pi, SEARCHED_ANGLES, endpoint=False), np.ones(manifold.shape)
        return [AboutCentre(np.asarray(angle * units), units) for angle in angles]
    if isinstance(manifold, Orientations) or (
        kind == "reflective" and manifold.shape[:1] == (3,) and _has_axis(kind, manifold)
    ):
        return [AboutAxis.of(kind, axis, rng) for axis in _spread_axes()]
    return []


def _about_centre(manifold: Manifold, axis: Any, points: Array) -> list[Symmetry]:
    units = np.ones(manifold.shape) if isinstance(manifold, Torus) else points.std(axis=0)
    if axis is not None:
        centre = parameter(
            np.reshape(axis, manifold.shape) if np.size(axis) == manifold.dim else axis,
            "axis",
            manifold.shape,
        )
        return [AboutCentre(manifold.check(centre[None])[0], units)]
    if isinstance(manifold, Euclidean):
        return [AboutCentre(np.median(points, axis=0), units), AboutCentre(points.mean(axis=0), units)]
    # Two opposite modes have no mean direction, and are mirrored in a line through them or between them.
    first, second = (np.angle(np.exp(1j * order * points).mean(axis=0)) / order for order in (1, 2))
    return [AboutCentre(np.asarray(centre), units) for centre in (first, second, second + np.pi / 2)]


def _has_axis(kind: str, manifold: Manifold) -> bool:
    if not isinstance(manifold, Frames | Orientations):
        return False
    if kind == "reflective":
        return not isinstance(manifold, SpecialOrthogonal | Orientations)
    return manifold.shape[0] == 3 or (isinstance(manifold, UnitVectors) and manifold.dim > 1)


def symmetries(
    kind: str, manifold: Manifold, axis: Any, points: Array, rng: np.random.Generator
) -> list[Symmetry]:
    """The symmetry about the given axis or, if there is none, those about the axes that suit the points."""
    if kind not in KINDS:
        raise ValueError(f"The symmetry must be 'rotational', 'reflective' or 'antipodal', not {kind!r}.")
    is_euclidean = isinstance(manifold, Euclidean)
    if kind == "antipodal" and is_euclidean:
        return _about_centre(manifold, axis, points)
    if kind == "antipodal" and isinstance(manifold, Sphere | Stiefel | Torus):
        if axis is not None:
            raise ValueError("Antipodal symmetry has no axis.")
        return [Opposite(manifold)]
    if kind == "reflective" and (isinstance(manifold, Torus) or (is_euclidean and manifold.dim == 1)):
        return _about_centre(manifold, axis, points)
    if kind == "antipodal" or not _has_axis(kind, manifold):
        advice = "The manual's page on symmetry lists those that each space has."
        if kind == "rotational" and manifold.compact and manifold.dim == 1:
            advice = "There it is uniformity: use ksd_test(x, Uniform(manifold))."
        raise ValueError(f"There is no test of {kind} symmetry on {manifold}. {advice}")
    if axis is None:
        return [AboutAxis.of(kind, each, rng) for each in _likely_axes(manifold, points)]
    vector = parameter(axis, "axis", (manifold.shape[0],))
    if not vector.any():
        raise ValueError("axis must not be the zero vector.")
    return [AboutAxis.of(kind, normalize(vector), rng)]

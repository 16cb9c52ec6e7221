"""How true points became the recorded ones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, Function, squared_distances
from manifoldstein.geometry.manifold import Manifold


@dataclass(frozen=True)
class Recording(ABC):
    manifold: Manifold
    bias: float  # about how many standard errors the rounding moves a variance

    @abstractmethod
    def apply(self, points: Array, rng: np.random.Generator) -> Array:
        """True points, such as a model's draws, as they would have been recorded."""

    @abstractmethod
    def blur(self, points: Array, rng: np.random.Generator) -> Array:
        """Each point moved at random within one cell."""

    @property
    def is_exact(self) -> bool:
        """Whether `apply` gives the very values that the data take, and not only their error."""
        return False

    def tidy(self, points: Array) -> Array:
        """Recorded points, made to tie with what `apply` gives."""
        return points

    def centred(self, points: Array) -> Array:
        """Recorded points, at the middles of their cells."""
        return points

    def finest(self, points: Array, embed: Function) -> float:
        """The finest bandwidth that means anything near the points, in some coordinates."""
        moves = embed(self.blur(points, np.random.default_rng(0))) - embed(points)
        cell = 2 * np.quantile(np.linalg.norm(moves, axis=1), 0.95)
        return float(cell * constants.FINEST_BANDWIDTH[not self.is_exact])


@dataclass(frozen=True)
class Chart:
    """A manifold's chart, as the form of points that came with none."""

    manifold: Manifold
    first_angles: Array  # where the data's turn starts: a step need not divide 2π

    def write(self, points: Array) -> Array:
        theta = self.manifold.to_chart(points)
        turned = self.first_angles + (theta - self.first_angles + 1e-9) % (2 * np.pi) - 1e-9
        return np.where(self.manifold.chart_angles, turned, theta)

    def to_points(self, values: Array) -> Array:
        return self.manifold.pack(self.manifold.from_chart(values))


@dataclass(frozen=True)
class Steps:
    """How one column was rounded."""

    size: float = 0.0  # 0 if it was not
    offset: float | None = None  # of an exact lattice; None if the values are only about `size` apart
    share: float = 1.0  # of the rows that were rounded
    untidy: bool = False  # whether some values are off the lattice


@dataclass(frozen=True)
class Grid(Recording):
    """Each column of a form was rounded by itself."""

    form: Any  # a Form or a Chart
    columns: tuple[Steps, ...]
    rounding: str  # "nearest" or "floor"
    description: str

    def __str__(self) -> str:
        return self.description

    @property
    def is_exact(self) -> bool:
        return all(steps.offset is not None for steps in self.columns if steps.size)

    def _changed(self, points: Array, change: Any) -> Array:
        values = np.array(self.form.write(points))
        for index, steps in enumerate(self.columns):
            if steps.size:
                values[:, index] = change(values[:, index], steps)
        return np.asarray(self.form.to_points(values))

    @staticmethod
    def _nearest(values: Array, steps: Steps) -> Array:
        if steps.offset is None:
            return values
        return np.asarray(steps.offset + steps.size * np.round((values - steps.offset) / steps.size))

    def apply(self, points: Array, rng: np.random.Generator) -> Array:
        def recorded(values: Array, steps: Steps) -> Array:
            moved = values - steps.size / 2 if self.rounding == "floor" else values
            if steps.offset is not None:
                return self._nearest(moved, steps)
            # To all but the finest features, rounding is the same as an error of up to half a cell.
            moved = moved + steps.size * rng.uniform(-0.5, 0.5, len(values))
            return np.where(rng.random(len(values)) < steps.share, moved, values)

        return self._changed(points, recorded)

    def blur(self, points: Array, rng: np.random.Generator) -> Array:
        return self._changed(
            points, lambda values, steps: values + steps.size * rng.uniform(-0.5, 0.5, len(values))
        )

    def centred(self, points: Array) -> Array:
        if self.rounding != "floor":
            return points
        return self._changed(points, lambda values, steps: values + steps.size / 2)

    def tidy(self, points: Array) -> Array:
        return self._changed(points, self._nearest) if any(steps.untidy for steps in self.columns) else points


@dataclass(frozen=True)
class Cells(Recording):
    """The points were rounded in a frame that is not known, and only the cells' shapes are."""

    anchors: Array  # (k, D): much repeated points, embedded
    edges: Array  # (k, dim, D): of the cell at each

    def __str__(self) -> str:
        size = np.median(np.linalg.norm(self.edges, axis=2))
        return f"cells about {size:.2g} wide, in a frame that is not known"

    def apply(self, points: Array, rng: np.random.Generator) -> Array:
        manifold = self.manifold
        nearest = squared_distances(manifold.embed(points), self.anchors).argmin(axis=1)
        shares = rng.uniform(-0.5, 0.5, (len(points), self.edges.shape[1]))
        moves = np.einsum("ne,ned->nd", shares, self.edges[nearest])
        return manifold.retract(points, manifold.uphill(points, moves) / getattr(manifold, "metric_scale", 1))

    blur = apply

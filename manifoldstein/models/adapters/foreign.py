"""What the distributions of all libraries have in common: a batch of laws, with draws and a log density."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.hyperbolic import SPDMatrices
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.region import Region
from manifoldstein.models.conditional.laws import RowLaws
from manifoldstein.models.model import Model
from manifoldstein.models.sampling.chart import with_angles_wrapped


def between(low: Any, high: Any, size: int = 1) -> Manifold:
    """The smallest box that holds the supports of a batch of laws, or the whole space."""
    low, high = float(np.min(low)), float(np.max(high))
    if np.isinf([low, high]).all():
        return Euclidean(size)
    return Region.box(np.full(size, low), np.full(size, high))


def discrete(name: str) -> ValueError:
    return ValueError(f"{name} is a discrete distribution, and these tests are for continuous ones.")


def unknown_support(name: str) -> ValueError:
    return ValueError(f"The support of {name} is not known. Name its manifold: Model.of(law, manifold).")


class Foreign(ABC):
    """One distribution object. `shape` is that of one draw: its batch, and then its event."""

    name: str
    shape: tuple[int, ...]

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """(count, *shape)."""

    @abstractmethod
    def log_densities(self, values: Array) -> Array:
        """At values of shape (count, *shape), with the count and the batch as its first axes."""

    def function(self, manifold: Manifold) -> Any:
        """The log density of a single law, as `Model` takes it."""
        return _OnPoints(self, manifold)

    def model(self, manifold: Manifold) -> Model:
        """One law if a draw is one point, and otherwise a law for each entry of the first axis."""
        size = np.prod(manifold.shape)
        if np.prod(self.shape) == size:
            return ForeignLaw(self, manifold)
        if self.shape and np.prod(self.shape[1:]) == size:
            return ForeignLaws(self, manifold)
        raise ValueError(
            f"A draw of {self.name} has shape {self.shape}, which is neither a point of {manifold} nor one "
            "point for each row."
        )


def volume_term(manifold: Manifold, points: Array) -> Array | float:
    """What turns a log density over a point's entries into one over Riemannian volume."""
    if isinstance(manifold, SPDMatrices):
        return np.asarray((manifold.d + 1) / 2 * np.linalg.slogdet(points)[1])
    return 0.0


class _OnPoints:
    def __init__(self, law: Foreign, manifold: Manifold) -> None:
        self.law, self.manifold = law, manifold

    def __call__(self, x: Any) -> Array:
        points = with_angles_wrapped(self.manifold, self.manifold.pack(x))
        values = self.law.log_densities(points.reshape(len(points), *self.law.shape))
        return np.asarray(values.reshape(len(points), -1).sum(axis=1) + volume_term(self.manifold, points))


class ForeignLaw(Model):
    def __init__(self, law: Foreign, manifold: Manifold) -> None:
        self.law, function = law, law.function(manifold)
        super().__init__(manifold, function, score=getattr(function, "score", None), sampler=self._draws)

    def __repr__(self) -> str:
        return self.law.name

    def _draws(self, n: int, rng: np.random.Generator) -> Array:
        return self.law.draws(n, rng).reshape(n, *self.manifold.shape)


class ForeignLaws(RowLaws):
    """A batch cannot in general be cut, so every call serves all of its rows."""

    def __init__(self, law: Foreign, manifold: Manifold) -> None:
        self.law, self.manifold, self.n_rows = law, manifold, law.shape[0]

    def __repr__(self) -> str:
        return f"{self.law.name} for {self.n_rows} rows"

    def _all_draws(self, copies: int, rng: np.random.Generator) -> Array:
        return self.law.draws(copies, rng).reshape(copies, -1, *self.manifold.shape)

    def draw_like(self, rows: Rows, copies: int, rng: np.random.Generator) -> Array:
        turns = _occurrences(rows.numbers)
        draws = self._all_draws(copies * (turns.max() + 1), rng)
        chosen = draws[copies * turns + np.arange(copies)[:, None], rows.numbers]
        return self.manifold.project(chosen.reshape(-1, *self.manifold.shape))

    def log_density_of(self, rows: Rows) -> Array:
        turns = _occurrences(rows.numbers)
        # The other rows are filled with a draw, which lies in their support.
        grid = np.repeat(self._all_draws(1, np.random.default_rng(0)), turns.max() + 1, axis=0)
        grid[turns, rows.numbers] = with_angles_wrapped(self.manifold, rows.points)
        values = self.law.log_densities(grid.reshape(len(grid), *self.law.shape))
        values = values.reshape(*grid.shape[:2], -1).sum(axis=2)
        return np.asarray(values[turns, rows.numbers] + volume_term(self.manifold, rows.points))


def _occurrences(numbers: Array) -> Array:
    """How often each entry has occurred before."""
    order = np.argsort(numbers, kind="stable")
    turns = np.empty(len(numbers), dtype=int)
    turns[order] = np.arange(len(numbers)) - np.searchsorted(numbers[order], numbers[order])
    return turns

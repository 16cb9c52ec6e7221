"""Rows under a Stein operator."""

from dataclasses import dataclass

from manifoldstein.arrays import Array, renumbered
from manifoldstein.data.rows import Rows
from manifoldstein.geometry.coefficients import Coefficients
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import rescaled
from manifoldstein.kernels import Kernel
from manifoldstein.models.model import Model
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.stein.operators import Order, SteinOperator


@dataclass(frozen=True, eq=False)
class Scoring:
    """Maps rows to the operator's coefficients at them. Order 0 needs no model."""

    space: Manifold  # whose embedding the kernels act on
    operator: SteinOperator = Order(0)  # noqa: RUF009, as it is frozen
    model: Model | None = None

    @classmethod
    def of(cls, model: Model, operator: SteinOperator, kernel: Kernel | None = None) -> "Scoring":
        return cls(rescaled(model.manifold, kernel.scales if kernel else None), operator, model)

    @property
    def degree(self) -> int:
        return self.operator.degree

    def scored(self, rows: Rows) -> ScoredPoints:
        scores = rows.points
        if self.model and self.degree:
            with renumbered(lambda row: rows.numbers[row]):
                scores = self.model.finite_scores(rows.points)
        return ScoredPoints(self.space, self.operator, rows.points, scores)

    def fields(self, rows: Rows) -> int:
        """How many features one test function gives."""
        return int(self(rows.take(slice(1))).drift.shape[1]) if self.degree == 1 else 1

    def __call__(self, rows: Rows) -> Coefficients:
        return self.scored(rows).at()


def scored(
    model: Model, operator: SteinOperator, points: Array, kernel: Kernel | None = None
) -> ScoredPoints:
    return Scoring.of(model, operator, kernel).scored(Rows.of(points))

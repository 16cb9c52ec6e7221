"""What all forms share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.manifold import Manifold

TURNS = {"degrees": 360.0, "radians": 2 * np.pi, "hours": 24.0}
SLACK = 0.02  # off unit length, which allows for entries with two decimals


class RowError(ValueError):
    """Rows that are no points, with the fault of the first. A reader puts the file's line in its place."""

    def __init__(self, stray: Array, fault: str) -> None:
        super().__init__(stray, fault)
        self.stray, self.row, self.fault = stray, int(np.argmax(stray)), fault

    def __str__(self) -> str:
        return f"Row {self.row} {self.fault}"


@dataclass(frozen=True)
class Form(ABC):
    name: str
    convention: str
    roles: tuple[str, ...] = ()  # what each column is; empty if their number is free
    angular: bool = False
    units: str | None = None
    signed: bool = False  # whether angles are written about 0, and not from 0
    symmetry: str | None = None
    period: float | None = None  # a full turn, where the units do not say what it is
    inverse: bool = False  # whether a row is the rotation from sample to crystal

    @abstractmethod
    def read(self, values: Array) -> tuple[Manifold, Array]:
        """The manifold and the points for rows of values."""

    def to_points(self, values: Array) -> Array:
        """The points of `read`. A row that is out of range or off length is projected, and not refused."""
        return self.read(values)[1]

    @abstractmethod
    def write(self, points: Array) -> Array:
        """The rows of values for points."""

    @property
    def turn(self) -> float:
        if self.period:
            return self.period
        if self.units not in TURNS:
            raise ValueError(f"The units of {self.name} must be 'degrees' or 'radians', not {self.units!r}.")
        return TURNS[self.units]

    @property
    def measure(self) -> str:
        """The units and the period, in words."""
        if self.period is None:
            return f"in {self.units}"
        return (
            f"in {self.units}, with a period of {self.period:g}"
            if self.units
            else f"with a period of {self.period:g}"
        )

    @property
    def radians(self) -> float:
        """The radians on the manifold in one unit."""
        return 2 * np.pi / self.turn

    def in_range(self, angles: Array) -> Array:
        """Radians as the user's angles."""
        start = -np.pi if self.signed else 0.0
        return np.asarray(((angles - start + 1e-12) % (2 * np.pi) + start - 1e-12).clip(start) / self.radians)


@dataclass(frozen=True)
class Notation:
    """How a file wrote its points, from which a test knows how they were rounded."""

    form: Form
    steps: Array  # each column's last digit or stated resolution, in its own units; 0 if unknown
    stated: bool = False  # whether the steps are the user's word, and not only what the digits show
    rounding: str = "nearest"  # or "floor", for values that were cut off, as clock times are

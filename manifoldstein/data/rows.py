"""Some rows of a sample, with all that is known of each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from manifoldstein.arrays import Array

Value = TypeVar("Value")


@dataclass(frozen=True)
class Rows:
    """What every internal callback gets in place of bare points, so that a law may differ by row."""

    points: Array
    numbers: Array  # each row's place in the data; for a model's draw, that of the row it stands for
    weights: Array | None = None  # with mean 1 over the whole sample
    given: Array | None = None  # (rows, columns): what each row's law may depend on
    _known: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, points: Array) -> "Rows":
        return cls(points, np.arange(len(points)))

    @classmethod
    def joined(cls, parts: "list[Rows]") -> "Rows":
        """The parts one after another, each row counting once."""
        if len(parts) == 1:
            return parts[0]
        given = [part.given for part in parts if part.given is not None]
        points = np.concatenate([part.points for part in parts])
        numbers = np.concatenate([part.numbers for part in parts])
        return cls(points, numbers, None, np.concatenate(given) if len(given) == len(parts) else None)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, index: Array | slice) -> "Rows":
        weights = None if self.weights is None else self.weights[index]
        given = None if self.given is None else self.given[index]
        return Rows(self.points[index], self.numbers[index], weights, given)

    def once(self, function: "Callable[[Rows], Value]") -> Value:
        """function(rows), computed for the first feature map that asks and kept for the others."""
        if function not in self._known:
            self._known[function] = function(self)
        value: Value = self._known[function]
        return value

    def weighted(self, values: Array) -> Array:
        """The values, one for each row along the first axis, times the rows' weights."""
        return values if self.weights is None else np.asarray((values.T * self.weights).T)

    def total(self, values: Array) -> Array:
        """The weighted sum of values, one for each row along the first axis."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return np.tensordot(weights, values, 1)

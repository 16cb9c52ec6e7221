"""What a fit responds to."""

from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array, whitener
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.models.family import ModelFamily
from manifoldstein.models.model import Model


@dataclass(frozen=True)
class FitStatistics(FeatureMap):
    """T = ∂log p/∂θ, whitened, and then the fit's estimating function g if it is wanted and is not T."""

    family: ModelFamily
    model: Model
    with_equations: bool
    centres: tuple[Array, ...] = ()
    units: tuple[Array, ...] = ()

    @classmethod
    def of(cls, family: ModelFamily, model: Model, pilot: Rows, with_equations: bool) -> "FitStatistics":
        raw = cls(family, model, with_equations)
        parts = raw._raw(pilot)
        units = tuple(whitener(part, family.rank_tolerance) for part in parts)
        return replace(raw, centres=tuple(part.mean(axis=0) for part in parts), units=units)

    @property
    def count(self) -> int:
        """Of the parameters, without spare ones."""
        return int(self.units[0].shape[1])

    @property
    def width(self) -> int:
        return sum(each.shape[1] for each in self.units)

    def _raw(self, rows: Rows) -> list[Array]:
        equations = self.family.estimating_function(self.model, rows.points) if self.with_equations else None
        return [self.family.sensitivity(self.model, rows.points), *([] if equations is None else [equations])]

    def __call__(self, rows: Rows) -> Array:
        parts = zip(self._raw(rows), self.centres, self.units, strict=True)
        return np.hstack([(part - centre) @ units for part, centre, units in parts])

"""How deep each row lies in the model. It pools rows in all directions, which a kernel weighs one by one."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.repeats import point_keys
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.models.model import Model
from manifoldstein.threads import holds_users_code

SPREAD, TAIL, EXTREMES = range(3)  # the columns


@dataclass(frozen=True)
class Heights:
    """Maps rows to the model's log density."""

    model: Model

    def __call__(self, rows: Rows) -> Array:
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.model.log_density_at(rows.points), nan=-1e300, neginf=-1e300)


@dataclass(frozen=True, eq=False)
class Remembered:
    """The same, without asking a costly density again at the points of the pilot."""

    heights: Heights
    keys: Array  # rising
    values: Array

    @classmethod
    def of(cls, heights: Heights, pilot: Rows) -> "Remembered":
        keys, firsts = np.unique(point_keys(pilot.points), return_index=True)
        return cls(heights, keys, pilot.once(heights)[firsts])

    def __call__(self, rows: Rows) -> Array:
        keys = point_keys(rows.points)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        values, new = self.values[places], self.keys[places] != keys
        if new.any():
            values[new] = self.heights(rows.take(new))
        return np.asarray(values)


@dataclass(frozen=True)
class Depth(FeatureMap):
    """Stand-ins for a row's rank u by density: u, log²u and (2u - 1)².

    They are smooth in the point, which ranks are not, so that rounding does not disturb them.
    """

    heights: Heights | Remembered
    mean: float  # of the log density under the model
    spread: float
    skew: float  # 0 if the log density is normal, as in high dimensions, and 1 if it is exponential

    width = 3

    @classmethod
    def of(cls, heights: Heights, pilot: Rows) -> "Depth | None":
        """None for a uniform model."""
        values = pilot.once(heights)
        values = values[values > np.quantile(values, 0.01) - 50]
        mean, spread = float(values.mean()), float(values.std())
        if not spread > 1e-6:
            return None
        known = Remembered.of(heights, pilot) if holds_users_code(heights) else heights
        return cls(known, mean, spread, float(np.clip(spread / (values.max() - mean), 0.01, 1)))

    def __call__(self, rows: Rows) -> Array:
        drop = ((self.mean - rows.once(self.heights)) / self.spread).clip(-10, 30).astype(np.float32)
        # In a normal law on the plane, -log u is exactly 1 + drop. In more dimensions it bends upwards.
        power = min(1 / self.skew, 3)
        surprise = np.maximum(1 + drop / power, 0) ** power
        rank = np.exp(-surprise)
        return np.stack([rank, np.minimum(surprise, 30) ** 2, (2 * rank - 1) ** 2]).T

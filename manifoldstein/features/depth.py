"""How deep each row lies in the model. It pools rows in all directions, which a kernel weighs one by one."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.models.model import Model

SPREAD, TAIL, EXTREMES = range(3)  # the columns


@dataclass(frozen=True, eq=False)
class Heights:
    """Maps rows to the model's log density."""

    model: Model

    def __call__(self, rows: Rows) -> Array:
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.model.log_density_at(rows.points), nan=-1e300, neginf=-1e300)


@dataclass(frozen=True)
class Depth(FeatureMap):
    """Stand-ins for a row's rank u by density: u, log²u and (2u - 1)².

    They are smooth in the point, which ranks are not, so that rounding does not disturb them.
    """

    heights: Heights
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
        return cls(heights, mean, spread, float(np.clip(spread / (values.max() - mean), 0.01, 1)))

    def __call__(self, rows: Rows) -> Array:
        drop = ((self.mean - rows.once(self.heights)) / self.spread).clip(-10, 30).astype(np.float32)
        # In a normal law on the plane, -log u is exactly 1 + drop. In more dimensions it bends upwards.
        power = min(1 / self.skew, 3)
        surprise = np.maximum(1 + drop / power, 0) ** power
        rank = np.exp(-surprise)
        return np.stack([rank, np.minimum(surprise, 30) ** 2, (2 * rank - 1) ** 2]).T
